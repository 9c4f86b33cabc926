"""Logistic regression on covariances, in the tangent space at the mean of those that it learns from.

pyRiemann and scikit-learn fit it. They are imported only then, and a fitted one is applied from its arrays.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.matrices import from_features, log_eigenvalues, map_eigenvalues, to_vectors
from mixedwood.data.splits import Split
from mixedwood.parallel.effort import Effort
from mixedwood.strategies.base.arrays import Arrays
from mixedwood.strategies.base.baseline import linear_arrays


def riemannian_mean(covariances: np.ndarray) -> np.ndarray:
    """(matrices, rows, rows), from (cases, matrices, rows, rows)."""
    from pyriemann.geometry.mean import mean_riemann

    return np.array([mean_riemann(cases) for cases in covariances.swapaxes(0, 1)])


class TangentSpace(NamedTuple):
    columns: np.ndarray  # (matrices, rows, rows) where each entry lies among the features
    reference: np.ndarray  # (matrices, rows, rows)

    @classmethod
    def at_mean_of(cls, features: np.ndarray, columns: np.ndarray) -> "TangentSpace":
        """`features` are training cases only, and at least one."""
        return cls(columns, riemannian_mean(from_features(features, columns)))

    def vectors(self, features: np.ndarray) -> np.ndarray:
        """(cases, entries). Whitening by the reference takes out what a head and a cap do to all cases."""
        whitener = map_eigenvalues(self.reference, lambda values: values**-0.5)
        whitened = whitener @ from_features(features, self.columns) @ whitener
        return to_vectors(map_eigenvalues(whitened, log_eigenvalues)).reshape(len(features), -1)


class Regression(NamedTuple):
    weights: np.ndarray  # (classes, entries)
    offsets: np.ndarray  # (classes,)

    @classmethod
    def knowing_nothing(cls, classes: int, entries: int) -> "Regression":
        return cls(np.zeros((classes, entries)), np.zeros(classes))

    @classmethod
    def of(cls, vectors: np.ndarray, labels: np.ndarray, classes: int) -> "Regression":
        """Every class that is present counts alike. About the others it says nothing."""
        from sklearn.linear_model import LogisticRegression

        regression, present = cls.knowing_nothing(classes, vectors.shape[1]), np.unique(labels)
        if len(present) > 1:
            fitted = linear_arrays(LogisticRegression(class_weight="balanced", max_iter=1000).fit(vectors, labels))
            regression.weights[present] = fitted["weights"] - fitted["weights"].mean(axis=0)
            regression.offsets[present] = fitted["offsets"] - fitted["offsets"].mean()
        return regression

    def evidence(self, vectors: np.ndarray) -> np.ndarray:
        """(cases, classes): log likelihoods, up to a constant for each case."""
        return vectors @ self.weights.T + self.offsets


class TangentModel(NamedTuple):
    space: TangentSpace
    regression: Regression

    @classmethod
    def of(cls, cohort: Cohort, cases: np.ndarray) -> "TangentModel":
        """From these cases of one subject, of which there is at least one."""
        features = cohort.features[cases]
        space = TangentSpace.at_mean_of(features, cohort.matrix_columns)
        return cls(space, Regression.of(space.vectors(features), cohort.labels[cases], len(cohort.classes)))

    def arrays(self) -> Arrays:
        return {
            "space.columns": self.space.columns,
            "space.reference": self.space.reference,
            "regression.weights": self.regression.weights,
            "regression.offsets": self.regression.offsets,
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "TangentModel":
        space = TangentSpace(arrays["space.columns"], arrays["space.reference"])
        return cls(space, Regression(arrays["regression.weights"], arrays["regression.offsets"]))

    def evidence(self, features: np.ndarray) -> np.ndarray:
        return self.regression.evidence(self.space.vectors(features))


def tangent_effort(cohort: Cohort, splits: Sequence[Split]) -> Effort:
    """Most of it goes on the mean, which decomposes every matrix a dozen times or more."""
    matrices, rows, _ = cohort.matrix_columns.shape
    cases = cohort.sizes.mean()
    fit = 0.02 + cases * matrices * (5e-5 + 2e-6 * rows**2)
    # Loading pyRiemann comes first.
    return Effort(
        seconds=2 + len(splits) * fit, bytes=2e8 + 30 * cohort.features.size + 80 * cases * matrices * rows**2
    )
