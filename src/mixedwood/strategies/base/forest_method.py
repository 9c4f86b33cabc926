"""The base of the methods that mix a subject's own forest with forests of donors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.splits import Split
from mixedwood.forest.costs import own_forests_effort
from mixedwood.forest.identity import ForestId, LeftOut
from mixedwood.forest.mixture import Mixture
from mixedwood.forest.own_forests import OwnForest, grow_own_forests
from mixedwood.forest.task import Task
from mixedwood.kernel.aligning import Scale
from mixedwood.kernel.deciding import decide
from mixedwood.parallel.effort import Effort
from mixedwood.parallel.workers import Workers
from mixedwood.strategies.base.method import Choice, Method, Model, Prediction


class Mix(NamedTuple):
    """One split's votes are `own_share` parts of its own forest's and `donor_share` parts of its donors'."""

    choice: Choice
    own_share: int
    donor_share: int
    donor_forests: dict[ForestId, int]  # with their weights among themselves
    own_votes: np.ndarray  # (classes, held-out cases)
    donor_votes: np.ndarray  # likewise, summed with those weights
    scale: Scale | None = None  # if the donors' forests see aligned features

    @property
    def own_weight(self) -> np.int64:
        return np.int64(self.own_share * sum(self.donor_forests.values()) if self.donor_share else 1)

    def held_out_votes(self) -> np.ndarray:
        """(held-out cases, classes), as whole numbers."""
        if not self.donor_share:
            return self.own_votes.T
        return (self.own_weight * self.own_votes + np.int64(self.donor_share) * self.donor_votes).T


def own_forest_alone(own: OwnForest, labels: np.ndarray, tie_order: np.ndarray) -> Mix:
    """`labels` and `tie_order` are those of the subject's cases."""
    out_of_bag, held_out = own.votes()
    predicted = decide(out_of_bag, tie_order)
    inner_cases = int(np.count_nonzero(predicted >= 0))
    inner_errors = inner_cases - int(np.count_nonzero(predicted == labels))
    return Mix(Choice((), 0.0, inner_errors, inner_cases, ties=1), 1, 0, {}, held_out, held_out)


def truth_by_subject(task: Task) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each subject's labels and tie order, laid out for the kernel."""
    spans = map(task.cohort.span, task.cohort.everyone)
    return [(task.cohort.labels[span], task.tie_order[:, span].copy()) for span in spans]


@dataclass(frozen=True, kw_only=True)
class ForestMethod(Method):
    """As it stands it borrows nothing. A subclass overrides `mix`.

    Attributes
    ----------
    pooled : bool
        Whether the "own" forest is grown on every subject's cases.
    needs_scores : bool
        Whether the method ranks the donors by Klaschka's score.
    """

    uses_trees = True
    uses_seed = True
    pooled: ClassVar[bool] = False
    needs_scores: ClassVar[bool] = False

    def mix(self, task: Task, own_forests: Sequence[OwnForest]) -> list[Mix]:
        truth = truth_by_subject(task)
        return [own_forest_alone(own, *truth[own.split.subject]) for own in own_forests]

    def _own_forest(self, task: Task, split: Split) -> ForestId:
        subjects = task.cohort.everyone if self.pooled else (split.subject,)
        return task.forest_of(subjects, LeftOut.of(task.cohort, split))

    def _mixes(self, task: Task, splits: Sequence[Split]) -> list[Mix]:
        forests = [self._own_forest(task, split) for split in splits]
        return self.mix(task, grow_own_forests(task, splits, forests, self.needs_scores))

    def predict(self, task: Task, splits: Sequence[Split]) -> list[Prediction]:
        return [Prediction(mix.held_out_votes(), mix.choice) for mix in self._mixes(task, splits)]

    def fit(self, task: Task, splits: Sequence[Split]) -> list[Model]:
        if any(split.is_leave_one_out for split in splits):
            raise ValueError("The trees of a pool cannot be kept. Give each split a name.")
        own_forests = [self._own_forest(task, split) for split in splits]
        task.forests.keep(own_forests, task.workers)
        mixes = self._mixes(task, splits)
        task.forests.keep([forest for mix in mixes for forest in mix.donor_forests], task.workers)
        return [self._model(task, own, mix) for own, mix in zip(own_forests, mixes, strict=True)]

    def _model(self, task: Task, own: ForestId, mix: Mix) -> Model:
        weights = {forest: mix.donor_share * weight for forest, weight in mix.donor_forests.items()}
        weights[own] = int(mix.own_weight)
        voters = [forest for forest, weight in weights.items() if weight]
        mixture = Mixture(
            forests={forest.name: list(task.forests.trees(forest)) for forest in voters},
            weights={forest.name: weights[forest] for forest in voters},
            classes=len(task.cohort.classes),
            scale=mix.scale,
        )
        return Model(mixture=mixture, donors=task.cohort.names(mix.choice.donors), alpha=mix.choice.alpha)

    def votes(self, model: Model, features: np.ndarray, workers: Workers) -> np.ndarray:
        if model.mixture is None:
            raise ValueError("the model has no forest")
        return model.mixture.votes(features, workers)

    def effort(self, cohort: Cohort, splits: Sequence[Split]) -> Effort:
        return own_forests_effort(cohort, splits, self.pooled, self.needs_scores)
