"""`ensemble`, the method to recommend: a few parts, whose evidence is weighed in one place."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.splits import MOST_PRIORS, Split, other_groups
from mixedwood.data.views import Views
from mixedwood.forest.task import Task
from mixedwood.parallel.costs import Effort
from mixedwood.parallel.workers import Workers
from mixedwood.strategies.base.arrays import Arrays
from mixedwood.strategies.base.method import Method, Model, Prediction
from mixedwood.strategies.ensemble.parts import Discriminants, OwnForest, Part, TangentSpace, joined
from mixedwood.strategies.ensemble.weighing import learn_weights, probabilities

PARTS = [Discriminants(), OwnForest(), TangentSpace()]


def _parts_for(views: Views) -> list[Part]:
    return [part for part in PARTS if part.view in views.sizes]


def _weights_for(task: Task, splits: Sequence[Split]) -> list[np.ndarray]:
    lenders = {
        subject: other_groups(task.cohort, subject, MOST_PRIORS) for subject in {split.subject for split in splits}
    }
    weights = learn_weights(task, _parts_for(task.cohort.views), sorted(set(lenders.values())))
    return [weights[lenders[split.subject]] for split in splits]


def _whole_model(of_parts: Iterable[Model], weights: np.ndarray) -> Model:
    arrays, mixture = {"weights": weights}, None
    for model in of_parts:
        arrays, mixture = arrays | model.arrays, mixture or model.mixture
    return Model(arrays, mixture)


@dataclass(frozen=True, kw_only=True)
class Ensemble(Method):
    """A weighted product of what its parts say:

        log p(class) = w₁ linear evidence + w₂ quadratic evidence + w₃ forest evidence + w₄ log share + a constant.

    Where the cases have covariances, that evidence is blended with that of logistic regressions in tangent space.
    docs/method.md has the rest.
    """

    name = "ensemble"
    title = "partial pooling with a forest"
    explanation = (
        "a weighted combination of the subject's own random forest with linear and quadratic discriminants that are "
        "drawn towards those of the other subjects"
    )
    references = ("breiman2001", "ledoit2004")
    version = 2
    optional_views = tuple(part.view for part in PARTS if part.view != "features")
    uses_trees = True
    uses_seed = True
    needs_own_cases = False
    borrows = True

    def predict(self, task: Task, splits: Sequence[Split]) -> list[Prediction]:
        by_part = [part.predict(task, splits) for part in _parts_for(task.cohort.views)]
        return [
            Prediction(probabilities(joined(of_part[at] for of_part in by_part), weights))
            for at, weights in enumerate(_weights_for(task, splits))
        ]

    def fit(self, task: Task, splits: Sequence[Split]) -> list[Model]:
        by_part = [part.fit(task, splits) for part in _parts_for(task.cohort.views)]
        return [
            _whole_model([of_part[at] for of_part in by_part], weights)
            for at, weights in enumerate(_weights_for(task, splits))
        ]

    def fit_newcomer(self, task: Task) -> Model:
        parts, everyone = _parts_for(task.cohort.views), task.cohort.everyone
        weights = learn_weights(task, parts, [everyone])[everyone]
        return _whole_model([part.fit_newcomer(task) for part in parts], weights)

    def votes(self, model: Model, cases: Views, workers: Workers) -> np.ndarray:
        # Every part is asked, so that one that was fitted refuses cases that lack its view.
        evidence = joined(part.votes(model, cases, workers) for part in PARTS)
        return probabilities(evidence, model.arrays["weights"])

    def upgrade(self, arrays: Arrays, version: int) -> Arrays:
        if version == 1:  # the classes' shares had no weight of their own
            return arrays | {"weights": np.append(arrays["weights"], 1.0)}
        return arrays

    def effort(self, cohort: Cohort, splits: Sequence[Split]) -> Effort:
        return sum((part.effort(cohort, splits) for part in _parts_for(cohort.views)), Effort())
