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
from mixedwood.strategies.base.costs import IMPORT_BYTES, IMPORT_SECONDS
from mixedwood.strategies.base.method import Labelling, Method, Model, Prediction

CASES_AT_A_TIME = 64  # more epochs would not stay in the CPU's cache
# The end of every pipeline's explanation.
WHOSE_CASES = (
    "all fitted to the subject's own cases, or to the other subjects' pooled where a whole subject is held out"
)


class StepCosts(NamedTuple):
    """What a pipeline takes on data of some shape. benchmarks/estimates.py checks this against real jobs."""

    preparing: float  # seconds for each case
    fitting: float  # seconds for each training case of each fold
    fixed: float  # seconds for each fold
    kept: int  # the values of a prepared case
    working: int  # the further values that a fit holds for each case
    voting: float = 0  # seconds for each prepared case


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

    def _votes_on_some(self, shared: tuple[Arrays, Views], first: int) -> np.ndarray:
        arrays, cases = shared
        prepared = self.prepare(arrays, cases.take(slice(first, first + CASES_AT_A_TIME)))
        return self.classify(arrays, self.to_space(arrays, prepared))

    def votes(self, model: Model, cases: Views, workers: Workers) -> np.ndarray:
        jobs = [(first,) for first in range(0, len(cases.features), CASES_AT_A_TIME)]
        return np.concatenate(list(workers(self._votes_on_some, (model.arrays, cases), jobs)))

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

    @abstractmethod
    def step_costs(self, cohort: Cohort) -> StepCosts: ...

    def effort(self, cohort: Cohort, splits: Sequence[Split]) -> Effort:
        costs, everyone, largest = self.step_costs(cohort), len(cohort.labels), int(cohort.sizes.max())
        lent = [everyone if one.holds_out_subject(cohort) else int(cohort.sizes[one.subject]) for one in splits]
        seconds = everyone * costs.preparing + len(splits) * costs.fixed + sum(lent) * costs.fitting
        # One subject at a time is prepared, from a few copies of their cases.
        preparing = 6 * largest * cohort.views.sizes[self.views[0]]
        values = cohort.features.size + preparing + max(lent, default=0) * (costs.kept + costs.working)
        return Effort(seconds, IMPORT_BYTES + 8 * values, import_seconds=IMPORT_SECONDS)

    def vote_seconds(self, cohort: Cohort) -> float:
        costs = self.step_costs(cohort)
        return costs.preparing + costs.voting
