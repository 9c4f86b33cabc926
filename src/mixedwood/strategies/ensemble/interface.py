"""What the ensemble asks of each of its parts."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from mixedwood.data.cohort import Cohort, Group
from mixedwood.data.splits import NO_CASES, Split, other_groups
from mixedwood.data.views import ViewName, Views
from mixedwood.forest.task import Task
from mixedwood.parallel.costs import Effort
from mixedwood.parallel.workers import Workers, serial, share_batches
from mixedwood.strategies.base.arrays import Arrays
from mixedwood.strategies.base.costs import MOST_PRIORS, Work, fitting_effort
from mixedwood.strategies.base.method import Model

# By the name of a term in weighing.py, log likelihoods of shape (cases, classes), up to a constant for each case.
Evidence = dict[str, np.ndarray]


def joined(of_parts: Iterable[Evidence]) -> Evidence:
    return {term: values for evidence in of_parts for term, values in evidence.items()}


def lenders_to(cohort: Cohort, subject: int) -> Group:
    return other_groups(cohort, subject, MOST_PRIORS)


class InnerFold(NamedTuple):
    """Some subjects, who stand in for the one to be predicted while the weights are learnt."""

    subjects: Group
    lenders: Group  # neither they nor the one to be predicted


class Part(ABC):
    """It is like a method, but gives evidence in place of votes. Where it has nothing to go by, it gives no term."""

    view: ClassVar[ViewName] = "features"

    @abstractmethod
    def predict(self, task: Task, splits: Sequence[Split]) -> list[Evidence]: ...

    @abstractmethod
    def fit(self, task: Task, splits: Sequence[Split]) -> list[Model]:
        """No two parts may give their arrays the same name."""

    @abstractmethod
    def fit_newcomer(self, task: Task) -> Model: ...

    @abstractmethod
    def evidence(self, model: Model, cases: Views, workers: Workers) -> Evidence:
        """`model` may have the other parts' arrays too."""

    def cross_validate(self, task: Task, folds: Sequence[InnerFold]) -> list[list[Evidence]]:
        """By fold and subject, the held-out evidence on all of their cases. A term with a fixed weight needs none."""
        return [[{} for _ in fold.subjects] for fold in folds]

    @abstractmethod
    def effort(self, cohort: Cohort, splits: Sequence[Split]) -> Effort: ...


class PooledPart(Part):
    """It learns once from the lenders, and is then adapted to each split's own cases. It draws nothing at random."""

    work: ClassVar[Work]

    def prepare(self, cohort: Cohort) -> Any:
        """What can be done for each subject alone, once, whoever they lend to."""
        return None

    @abstractmethod
    def learn_from(self, cohort: Cohort, prepared: Any, cases: np.ndarray) -> Any:
        """What all the cases of some lenders say of the population."""

    @abstractmethod
    def adapt(self, cohort: Cohort, population: Any, cases: np.ndarray) -> Arrays:
        """To one subject's training cases, if they have any. With no lenders, `population` is None."""

    def _fit_batch(self, shared: tuple[Cohort, Any], splits: Sequence[Split]) -> Iterator[Model]:
        cohort, prepared = shared
        lenders = lenders_to(cohort, splits[0].subject)
        population = self.learn_from(cohort, prepared, cohort.cases(lenders)) if lenders else None
        return (Model(self.adapt(cohort, population, split.training_cases(cohort))) for split in splits)

    def _models(self, shared: tuple[Cohort, Any], splits: Sequence[Split]) -> list[Model]:
        return list(self._fit_batch(shared, splits))

    def _predictions(self, shared: tuple[Cohort, Any], splits: Sequence[Split]) -> list[Evidence]:
        cohort, _ = shared
        return [
            self.evidence(model, cohort.views.take(split.held_out_cases(cohort)), serial)
            for split, model in zip(splits, self._fit_batch(shared, splits), strict=True)
        ]

    def _by_lenders(self, task: Task, work: Callable[..., list], splits: Sequence[Split]) -> list:
        batches = [split.subject % MOST_PRIORS for split in splits]
        return share_batches(task.workers, work, (task.cohort, self.prepare(task.cohort)), splits, batches)

    def predict(self, task: Task, splits: Sequence[Split]) -> list[Evidence]:
        key = self, *(split.key for split in splits)
        return task.cached(key, lambda: self._by_lenders(task, self._predictions, splits))

    def fit(self, task: Task, splits: Sequence[Split]) -> list[Model]:
        return self._by_lenders(task, self._models, splits)

    def fit_newcomer(self, task: Task) -> Model:
        cohort = task.cohort
        population = self.learn_from(cohort, self.prepare(cohort), cohort.cases(cohort.everyone))
        return Model(self.adapt(cohort, population, NO_CASES))

    def effort(self, cohort: Cohort, splits: Sequence[Split]) -> Effort:
        return fitting_effort(cohort, splits, self.view, self.work)
