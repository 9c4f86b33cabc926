"""`tangent`: logistic regression on covariances, in the tangent space at their mean."""

from dataclasses import dataclass

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.views import Views
from mixedwood.strategies.base.arrays import Arrays
from mixedwood.strategies.base.pipeline import WHOSE_CASES, Pipeline
from mixedwood.strategies.common.tangent_space import (
    learn_tangent_space,
    regression_votes,
    to_tangent_space,
    train_regression,
)


@dataclass(frozen=True, kw_only=True)
class Tangent(Pipeline):
    """The usual pipeline of pyRiemann (Barachant et al., IEEE TBME 59(4), 2012)."""

    name = "tangent"
    title = "tangent space"
    explanation = f"logistic regression on covariance matrices in the tangent space at their mean, {WHOSE_CASES}"
    references = ("barachant2012",)
    version = 2
    views = ("covariances",)
    can_adapt = True

    def prepare(self, arrays: Arrays, cases: Views) -> np.ndarray:
        return cases.read("covariances")

    def learn_space(self, prepared: np.ndarray) -> tuple[Arrays, np.ndarray]:
        return learn_tangent_space(prepared)

    def to_space(self, arrays: Arrays, prepared: np.ndarray) -> np.ndarray:
        return to_tangent_space(arrays, prepared)

    def train(self, space: Arrays, values: np.ndarray, labels: np.ndarray, cohort: Cohort) -> Arrays:
        return train_regression(values, labels, cohort)

    def classify(self, arrays: Arrays, values: np.ndarray) -> np.ndarray:
        return regression_votes(arrays, values)
