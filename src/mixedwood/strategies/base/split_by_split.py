"""The bases of methods that fit a model for each split. The splits are shared out among the workers in batches."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.splits import MOST_PRIORS, NO_CASES, Split, other_groups
from mixedwood.data.views import Views
from mixedwood.forest.task import Task
from mixedwood.parallel.workers import Workers, serial, share_batches
from mixedwood.strategies.base.arrays import Arrays
from mixedwood.strategies.base.method import Method, Model, Prediction


class InBatches(ABC):
    """It gives `predict` and `fit` to a method, or to a part of the ensemble, that has `models` and `votes`."""

    @abstractmethod
    def models(self, cohort: Cohort, prepared: Any, splits: Sequence[Split]) -> Iterator[Model]:
        """One for each split of a batch."""

    @abstractmethod
    def votes(self, model: Model, cases: Views, workers: Workers) -> Any: ...

    def prepare(self, cohort: Cohort) -> Any:
        """Work that serves all batches. It must take each subject alone, and serve only other subjects' splits."""
        return None

    def batch_of(self, subject: int) -> int:
        return subject

    def _run_batch(self, shared: tuple[Cohort, Any, bool], splits: Sequence[Split]) -> list:
        cohort, prepared, keeps_models = shared
        return [
            model if keeps_models else self.votes(model, cohort.views.take(split.held_out_cases(cohort)), serial)
            for split, model in zip(splits, self.models(cohort, prepared, splits), strict=True)
        ]

    def _run(self, task: Task, splits: Sequence[Split], keeps_models: bool) -> list:
        shared = task.cohort, self.prepare(task.cohort), keeps_models
        return share_batches(
            task.workers, self._run_batch, shared, splits, [self.batch_of(one.subject) for one in splits]
        )

    def predict(self, task: Task, splits: Sequence[Split]) -> list[Any]:
        return list(map(Prediction, self._run(task, splits, keeps_models=False)))

    def fit(self, task: Task, splits: Sequence[Split]) -> list[Model]:
        return self._run(task, splits, keeps_models=True)


@dataclass(frozen=True, kw_only=True)
class SplitBySplit(InBatches, Method):
    """A subclass has a `name`, `learn` and `apply`. CONTRIBUTING.md has an example."""

    @abstractmethod
    def learn(self, cohort: Cohort, split: Split) -> Arrays:
        """Fit to `split.training_cases`. It must not read the split's unseen cases."""

    @abstractmethod
    def apply(self, arrays: Arrays, values: np.ndarray, /) -> np.ndarray:
        """Votes of shape (cases, classes), none below 0, from those cases in the first of its `views`."""

    def models(self, cohort: Cohort, prepared: None, splits: Sequence[Split]) -> Iterator[Model]:
        return (Model(self.learn(cohort, split)) for split in splits)

    def votes(self, model: Model, cases: Views, workers: Workers) -> np.ndarray:
        return self.apply(model.arrays, cases.read(self.views[0]))


class PartialPooling(InBatches):
    """It learns once from the other subjects, the lenders, and is then adapted to each split's own cases."""

    @abstractmethod
    def learn_from(self, cohort: Cohort, prepared: Any, cases: np.ndarray) -> Any:
        """What all the cases of some lenders say of the population."""

    @abstractmethod
    def adapt(self, cohort: Cohort, population: Any, cases: np.ndarray) -> Arrays:
        """Fit to one subject's training cases, if they have any. With no lenders, `population` is None."""

    def batch_of(self, subject: int) -> int:
        return subject % MOST_PRIORS

    def models(self, cohort: Cohort, prepared: Any, splits: Sequence[Split]) -> Iterator[Model]:
        lenders = other_groups(cohort, splits[0].subject, MOST_PRIORS)
        population = self.learn_from(cohort, prepared, cohort.cases(lenders)) if lenders else None
        return (Model(self.adapt(cohort, population, split.training_cases(cohort))) for split in splits)

    def fit_newcomer(self, task: Task) -> Model:
        cohort = task.cohort
        population = self.learn_from(cohort, self.prepare(cohort), cohort.cases(cohort.everyone))
        return Model(self.adapt(cohort, population, NO_CASES))
