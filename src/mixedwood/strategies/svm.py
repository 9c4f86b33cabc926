"""`svm`: a support vector machine with a Gaussian kernel, on the subject's own cases."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from mixedwood.strategies.base.arrays import Arrays
from mixedwood.strategies.common.baseline import Baseline, weights_for_shares

# A broad kernel suits few cases better than the usual one, and a split has too few blocks to tune it.
COST, BREADTH = 10, 10


def _gamma(values: np.ndarray) -> float:
    return 1 / (BREADTH * values.shape[1])


def _margins(arrays: Arrays, values: np.ndarray) -> Iterator[tuple[int, int, np.ndarray]]:
    """For each pair of classes, how far each row lies on the side of the first, from libsvm's coefficients."""
    vectors = arrays["vectors"]
    distances = (values**2).sum(axis=1, keepdims=True) - 2 * values @ vectors.T + (vectors**2).sum(axis=1)
    kernel = np.exp(-_gamma(values) * distances)
    of_class = np.split(np.arange(len(vectors)), np.cumsum(arrays["vector_counts"])[:-1])
    # What each class's vectors add to its contests with each of the other classes.
    sums = [kernel[:, own] @ arrays["coefficients"][:, own].T for own in of_class]
    for (first, second), offset in zip(combinations(range(len(sums)), 2), arrays["offsets"], strict=True):
        yield first, second, sums[first][:, second - 1] + sums[second][:, first] + offset


@dataclass(frozen=True, kw_only=True)
class Svm(Baseline):
    name = "svm"
    title = "support vector machine"
    explanation = (
        f"a support vector machine with a Gaussian kernel (C = {COST}, gamma = {1 / BREADTH:g} over the number of "
        "features), fitted to the subject's own cases"
    )
    references = ("cortes1995", "pedregosa2011")
    version = 2
    cases_note = "An SVM's support vectors are training cases, so the file holds the features of those."

    def train(self, values: np.ndarray, labels: np.ndarray, shares: np.ndarray) -> Arrays:
        from sklearn.svm import SVC

        machine = SVC(C=COST, gamma=_gamma(values), class_weight=weights_for_shares(labels, shares)).fit(values, labels)
        sign = -1 if len(shares) == 2 else 1  # with two classes, scikit-learn turns libsvm's signs round
        return {
            "vectors": machine.support_vectors_,
            "vector_counts": machine.n_support_,
            "coefficients": sign * machine.dual_coef_,
            "offsets": sign * machine.intercept_,
        }

    def scores(self, arrays: Arrays, values: np.ndarray) -> np.ndarray:
        """The scores of scikit-learn's `decision_function`. So few cases cannot support Platt's probabilities."""
        classes = len(arrays["vector_counts"])
        wins, leads = np.zeros((2, len(values), classes))
        for first, second, margin in _margins(arrays, values):
            wins[:, first] += margin >= 0
            wins[:, second] += margin < 0
            leads[:, first] += margin
            leads[:, second] -= margin
        if classes == 2:
            return leads
        # The leads only settle ties of wins.
        return 2 * (wins + leads / (3 * (np.abs(leads) + 1)))
