"""The base of the field's usual pipelines. Each of their steps is done as seldom as what it depends on allows."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.splits import Split
from mixedwood.data.views import Views
from mixedwood.forest.task import Task
from mixedwood.parallel.costs import Effort
from mixedwood.parallel.workers import Workers, share_batches, stop_if_abandoned
from mixedwood.strategies.base.arrays import Arrays
from mixedwood.strategies.base.costs import Work, fitting_effort
from mixedwood.strategies.base.method import Labelling, Method, Model, Prediction

# The end of every pipeline's explanation.
WHOSE_CASES = (
    "all fitted to the subject's own cases, or to the other subjects' pooled where a whole subject is held out"
)


class _Fold(NamedTuple):
    """A split, with the labels that it is to learn. These are of the whole cohort."""

    split: Split
    labels: np.ndarray


class _Shared(NamedTuple):
    cohort: Cohort
    everyones: np.ndarray | None  # all the cases as `prepare` gives them, if any fold pools them
    keeps_models: bool


def _batch_of(cohort: Cohort, split: Split) -> int | bytes:
    """A subject's folds go together. A fit to everyone else is large enough to be a batch of its own."""
    return split.unseen_cases(cohort).tobytes() if split.holds_out_subject(cohort) else split.subject


def _alike(folds: Sequence[_Fold]) -> list[list[int]]:
    """The positions of the folds of one batch, grouped so that those of a group differ in their labels alone."""
    groups = defaultdict(list)
    for position, fold in enumerate(folds):
        groups[fold.split.key].append(position)
    return list(groups.values())


@dataclass(frozen=True, kw_only=True)
class Pipeline(Method):
    """It learns from the subject's own cases, or from everyone else's pooled if the whole subject is held out.

    1. `prepare` takes each case alone, so its result serves all folds.
    2. `learn_space` sees a fold's training cases without their labels, so its result serves all shuffles of those.
    3. `train` sees the labels too.
    """

    needs_own_cases = False
    takes_newcomers = True

    def settings(self, views: Views) -> Arrays:
        """What `prepare` has to know of the options and of the data's shape."""
        return {}

    @abstractmethod
    def prepare(self, arrays: Arrays, cases: Views) -> np.ndarray:
        """An array with the cases along its first axis, in which none depends on another."""

    def learn_space(self, prepared: np.ndarray) -> tuple[Arrays, np.ndarray]:
        """What `to_space` and `train` need, and these training cases as `to_space` would give them."""
        return {}, prepared

    def to_space(self, arrays: Arrays, prepared: np.ndarray) -> np.ndarray:
        return prepared

    @abstractmethod
    def train(self, space: Arrays, values: np.ndarray, labels: np.ndarray, cohort: Cohort) -> Arrays:
        """Fit the classifier to cases in that space. They may be of one class, or there may be none."""

    @abstractmethod
    def classify(self, arrays: Arrays, values: np.ndarray) -> np.ndarray:
        """Votes of shape (cases, classes), from cases in that space."""

    def votes(self, model: Model, cases: Views, workers: Workers) -> np.ndarray:
        return self.classify(model.arrays, self.to_space(model.arrays, self.prepare(model.arrays, cases)))

    def _prepare_subjects(self, cohort: Cohort, subjects: Sequence[int]) -> list[np.ndarray]:
        settings = self.settings(cohort.views)
        return [self.prepare(settings, cohort.views.take(cohort.span(subject))) for subject in subjects]

    def _prepare_everyone(self, task: Task) -> np.ndarray:
        everyone = task.cohort.everyone
        return np.concatenate(share_batches(task.workers, self._prepare_subjects, task.cohort, everyone, everyone))

    def _run_batch(self, shared: _Shared, folds: Sequence[_Fold]) -> list[Model | Prediction]:
        cohort, first = shared.cohort, folds[0].split
        if shared.everyones is not None and first.holds_out_subject(cohort):
            prepared, lenders, start = shared.everyones, cohort.everyone, 0
        else:
            [prepared] = self._prepare_subjects(cohort, [first.subject])
            lenders, start = (first.subject,), cohort.starts[first.subject]
        settings = self.settings(cohort.views)
        results: dict[int, Model | Prediction] = {}
        for positions in _alike(folds):
            split = folds[positions[0]].split
            cases = split.training_cases(cohort, lenders)
            space, training = self.learn_space(prepared[cases - start])
            held_out = self.to_space(space, prepared[split.held_out_cases(cohort) - start])
            for position in positions:
                stop_if_abandoned()
                arrays = settings | space | self.train(space, training, folds[position].labels[cases], cohort)
                results[position] = (
                    Model(arrays) if shared.keeps_models else Prediction(self.classify(arrays, held_out))
                )
        return [results[position] for position in range(len(folds))]

    def _run(self, task: Task, labellings: Sequence[Labelling], keeps_models: bool) -> list:
        cohort = task.cohort
        folds = [_Fold(split, one.cohort.labels) for one in labellings for split in one.splits]
        pools = any(fold.split.holds_out_subject(cohort) for fold in folds)
        shared = _Shared(cohort, self._prepare_everyone(task) if pools else None, keeps_models)
        batches = [_batch_of(cohort, fold.split) for fold in folds]
        return share_batches(task.workers, self._run_batch, shared, folds, batches)

    def predict_labellings(self, task: Task, labellings: Sequence[Labelling]) -> Iterator[list[Prediction]]:
        predictions = iter(self._run(task, labellings, keeps_models=False))
        return ([next(predictions) for _ in one.splits] for one in labellings)

    def predict(self, task: Task, splits: Sequence[Split]) -> list[Prediction]:
        return self._run(task, [Labelling(task.cohort, splits)], keeps_models=False)

    def fit(self, task: Task, splits: Sequence[Split]) -> list[Model]:
        return self._run(task, [Labelling(task.cohort, splits)], keeps_models=True)

    def fit_newcomer(self, task: Task) -> Model:
        space, training = self.learn_space(self._prepare_everyone(task))
        return Model(
            self.settings(task.cohort.views) | space | self.train(space, training, task.cohort.labels, task.cohort)
        )

    def effort(self, cohort: Cohort, splits: Sequence[Split]) -> Effort:
        pooling = [split for split in splits if split.holds_out_subject(cohort)]
        own = [split for split in splits if not split.holds_out_subject(cohort)]
        effort = fitting_effort(cohort, own, self.views[0], self.work)
        return effort + fitting_effort(cohort, pooling, self.views[0], Work(everyone=self.work.own))
