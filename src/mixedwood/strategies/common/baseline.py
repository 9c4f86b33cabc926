"""What the usual classifiers share: logs, scaling and class weights, all fitted inside the split.

Where scikit-learn fits one, it is imported only then. A fitted one is applied from its arrays.
"""

from abc import abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from mixedwood.data.cohort import Cohort
from mixedwood.data.splits import Split
from mixedwood.data.views import Views
from mixedwood.strategies.base.arrays import Arrays
from mixedwood.strategies.base.costs import Work
from mixedwood.strategies.base.split_by_split import SplitBySplit
from mixedwood.strategies.common.logs import LOGS_IN_WORDS, Logs, choose_logs
from mixedwood.strategies.common.shares import decision_shares


class Scaling(NamedTuple):
    """Logs of the skewed features, and then a mean of 0 and a variance of 1."""

    logs: Logs
    centre: np.ndarray  # (features,)
    spread: np.ndarray  # (features,) infinite for a constant feature

    @classmethod
    def of(cls, logs: Logs, values: np.ndarray) -> Scaling:
        """`values` are logged already."""
        return cls(logs, values.mean(axis=0), np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), np.inf))

    def arrays(self) -> Arrays:
        return self.logs.arrays() | {"centre": self.centre, "spread": self.spread}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Scaling:
        return cls(Logs.from_arrays(arrays), arrays["centre"], arrays["spread"])

    def apply(self, features: np.ndarray) -> np.ndarray:
        return (self.logs.apply(features) - self.centre) / self.spread


def weights_for_shares(labels: np.ndarray, shares: np.ndarray) -> dict[int, float]:
    """scikit-learn's `class_weight`, with which the classes count in these shares."""
    return dict(enumerate(shares * len(labels) / np.bincount(labels)))


@dataclass(frozen=True, kw_only=True)
class Baseline(SplitBySplit):
    """A subclass fits its classifier in `train`, and overrides `scores` unless that is linear."""

    work = Work(own=2)

    @abstractmethod
    def train(self, values: np.ndarray, labels: np.ndarray, shares: np.ndarray) -> Arrays:
        """`values` are scaled, `labels` have every number from 0 to at least 1, and `shares` are their priors."""

    def details(self, views: Views) -> list[str]:
        return [LOGS_IN_WORDS, "features were standardised on the training cases"]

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
        return self.apply_to_scaled(
            arrays, Scaling.from_arrays(arrays).apply(features) if "centre" in arrays else features
        )

    def apply_to_scaled(self, arrays: Arrays, values: np.ndarray) -> np.ndarray:
        """The votes of what `train_on` gave."""
        is_present = arrays["is_present"]
        votes = np.zeros((len(values), len(is_present)))
        if is_present.sum() > 1:
            votes[:, is_present] = softmax(self.scores(arrays, values), axis=1)
        elif is_present.any():
            votes[:, is_present] = 1
        else:  # with no cases, it guesses
            votes[:] = 1
        return votes
