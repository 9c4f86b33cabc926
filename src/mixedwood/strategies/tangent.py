"""`tangent`: logistic regression on covariances, in the tangent space at their mean."""

from dataclasses import dataclass, replace

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.views import Views
from mixedwood.parallel.workers import Workers
from mixedwood.strategies.base.arrays import Arrays
from mixedwood.strategies.base.costs import decomposing_seconds
from mixedwood.strategies.base.method import Model
from mixedwood.strategies.base.pipeline import WHOSE_CASES, Pipeline, StepCosts
from mixedwood.strategies.common.riemann import MEAN_PASSES
from mixedwood.strategies.common.tangent_space import (
    TANGENT_IN_WORDS,
    learn_tangent_space,
    regression_seconds,
    regression_votes,
    to_tangent_space,
    train_regression,
)


def _entries(cases: Views) -> np.ndarray:
    """The column of the features for each entry of a tangent vector."""
    columns = cases.layout["covariance"]
    return columns[:, *np.triu_indices(columns.shape[-1])].ravel()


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

    def details(self, views: Views) -> list[str]:
        return [TANGENT_IN_WORDS]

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

    def for_exchange(self, model: Model, cases: Views) -> tuple[Model, Views]:
        """The features move from the tangent space at the identity to the model's, where a vote is a weighted sum."""
        if "space.reference" not in model.arrays:
            return model, cases
        features = cases.features.copy()
        features[:, _entries(cases)] = to_tangent_space(model.arrays, cases.read("covariances"))
        return Model(model.arrays | {"entries": _entries(cases)}), replace(cases, features=features)

    def votes(self, model: Model, cases: Views, workers: Workers) -> np.ndarray:
        if "entries" in model.arrays:
            return self.classify(model.arrays, cases.features.take(model.arrays["entries"], axis=1))
        return super().votes(model, cases, workers)

    def step_costs(self, cohort: Cohort) -> StepCosts:
        matrices, rows, _ = cohort.views.layout["covariance"].shape
        once, size = decomposing_seconds(matrices, rows), matrices * rows**2
        fitting = MEAN_PASSES * once + regression_seconds(size // 2, len(cohort.classes))
        return StepCosts(
            preparing=once, fitting=fitting, fixed=1e-3 * (1 + matrices), kept=size, working=7 * rows**2 + 2 * size
        )

    def vote_seconds(self, cohort: Cohort) -> float:
        return 2e-9 * cohort.views.sizes["covariances"]
