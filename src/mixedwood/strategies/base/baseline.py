"""What the usual classifiers share: logs, scaling and class weights, all fitted inside the split.

scikit-learn fits them. It is imported only then, and a fitted one is applied from its arrays.
"""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.splits import Split
from mixedwood.parallel.effort import Effort
from mixedwood.strategies.base.arrays import Arrays
from mixedwood.strategies.base.split_by_split import SplitBySplit
from mixedwood.strategies.gaussian.linear import softmax
from mixedwood.strategies.gaussian.logs import Logs, choose_logs
from mixedwood.strategies.gaussian.shares import decision_shares


class Scaling(NamedTuple):
    """Logs of the skewed features, and then a mean of 0 and a variance of 1."""

    logs: Logs
    centre: np.ndarray  # (features,)
    spread: np.ndarray  # (features,) infinite for a constant feature

    @classmethod
    def of(cls, logs: Logs, values: np.ndarray) -> "Scaling":
        """`values` are logged already."""
        return cls(logs, values.mean(axis=0), np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), np.inf))

    def arrays(self) -> Arrays:
        return self.logs.arrays() | {"centre": self.centre, "spread": self.spread}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Scaling":
        return cls(Logs.from_arrays(arrays), arrays["centre"], arrays["spread"])

    def apply(self, features: np.ndarray) -> np.ndarray:
        return (self.logs.apply(features) - self.centre) / self.spread


def class_weights(labels: np.ndarray, shares: np.ndarray) -> dict[int, float]:
    """With which the classes count in these shares."""
    return dict(enumerate(shares * len(labels) / np.bincount(labels)))


def linear_arrays(classifier: Any) -> Arrays:
    """Of scikit-learn's linear classifiers, which give two classes a single row."""
    weights, offsets = classifier.coef_, classifier.intercept_
    if len(weights) == 1:
        weights, offsets = np.vstack([np.zeros_like(weights), weights]), np.append(0, offsets)
    return {"weights": weights, "offsets": offsets}


@dataclass(frozen=True, kw_only=True)
class Baseline(SplitBySplit):
    """A subclass fits its classifier in `train`, and overrides `scores` unless that is linear."""

    @abstractmethod
    def train(self, values: np.ndarray, labels: np.ndarray, shares: np.ndarray) -> Arrays:
        """`values` are scaled, `labels` have every number from 0 to at least 1, and `shares` are their priors."""

    def scores(self, arrays: Arrays, values: np.ndarray) -> np.ndarray:
        """(rows, trained classes): log probabilities, up to a constant for each row."""
        return values @ arrays["weights"].T + arrays["offsets"]

    def train_on(self, values: np.ndarray, labels: np.ndarray, cohort: Cohort) -> Arrays:
        """`train`, for any classes that these cases happen to have."""
        present, labels, counts = np.unique(labels, return_inverse=True, return_counts=True)
        arrays = {"is_present": np.isin(np.arange(len(cohort.classes)), present)}
        if len(present) > 1:
            arrays |= self.train(values, labels, decision_shares(counts, cohort.balanced))
        return arrays

    def learn(self, cohort: Cohort, split: Split) -> Arrays:
        cases = split.training_cases(cohort)
        if not len(cases):
            return {"is_present": np.zeros(len(cohort.classes), bool)}
        features = cohort.features[cases]
        logs = choose_logs(features)
        scaling = Scaling.of(logs, logs.apply(features))
        return scaling.arrays() | self.train_on(scaling.apply(features), cohort.labels[cases], cohort)

    def apply(self, arrays: Arrays, features: np.ndarray) -> np.ndarray:
        is_present = arrays["is_present"]
        votes = np.zeros((len(features), len(is_present)))
        if is_present.sum() > 1:
            votes[:, is_present] = softmax(self.scores(arrays, Scaling.from_arrays(arrays).apply(features)))
        elif is_present.any():
            votes[:, is_present] = 1
        else:  # with no cases, it guesses
            votes[:] = 1
        return votes

    def effort(self, cohort: Cohort, splits: Sequence[Split]) -> Effort:
        cases, features = cohort.sizes.mean(), cohort.features.shape[1]
        fit = 4e-3 + cases * features * (6e-8 + 1e-9 * min(cases, 1000))
        # Loading scikit-learn comes first.
        return Effort(seconds=1 + len(splits) * fit, bytes=1.2e8 + 30 * cohort.features.size + 80 * cases * features)
