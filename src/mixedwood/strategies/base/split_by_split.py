"""The base of a method that learns a few arrays from each split."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from mixedwood.data.cohort import Cohort
from mixedwood.data.splits import Split, by_subject
from mixedwood.forest.task import Task
from mixedwood.parallel.effort import Effort
from mixedwood.parallel.workers import Workers
from mixedwood.strategies.base.method import Method, Model, Prediction

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True, kw_only=True)
class SplitBySplit(Method):
    """A subclass has a `name`, `learn` and `apply`. CONTRIBUTING.md has an example."""

    @abstractmethod
    def learn(self, cohort: Cohort, split: Split) -> Arrays:
        """It must not read the split's unseen cases. `split.training_cases` gives the others."""

    @abstractmethod
    def apply(self, arrays: Arrays, features: np.ndarray) -> np.ndarray:
        """Votes of shape (rows, classes), none below 0, from features of shape (rows, features)."""

    def learn_for_subject(self, cohort: Cohort, splits: Sequence[Split]) -> Iterator[Arrays]:
        """The splits of one subject. Override this to share work between them."""
        return (self.learn(cohort, split) for split in splits)

    def _fit_subject(self, cohort: Cohort, splits: Sequence[Split]) -> list[Model]:
        return [Model(arrays) for arrays in self.learn_for_subject(cohort, splits)]

    def _predict_subject(self, cohort: Cohort, splits: Sequence[Split]) -> list[Prediction]:
        return [
            Prediction(self.apply(arrays, cohort.features[split.held_out_cases(cohort)]))
            for split, arrays in zip(splits, self.learn_for_subject(cohort, splits), strict=True)
        ]

    def _for_each_subject(self, work: Callable[..., list], task: Task, splits: Sequence[Split]) -> list:
        groups = list(by_subject(splits).values())
        jobs = [([splits[position] for position in positions],) for positions in groups]
        results: dict[int, Any] = {}
        # BLAS sums in another order on more threads, and would compete with the workers for the cores.
        with threadpool_limits(1, "blas"):
            for positions, part in zip(groups, task.workers(work, task.cohort, jobs), strict=True):
                results.update(zip(positions, part, strict=True))
        return [results[position] for position in range(len(splits))]

    def predict(self, task: Task, splits: Sequence[Split]) -> list[Prediction]:
        return self._for_each_subject(self._predict_subject, task, splits)

    def fit(self, task: Task, splits: Sequence[Split]) -> list[Model]:
        return self._for_each_subject(self._fit_subject, task, splits)

    def votes(self, model: Model, features: np.ndarray, workers: Workers) -> np.ndarray:
        return self.apply(model.arrays, features)

    def effort(self, cohort: Cohort, splits: Sequence[Split]) -> Effort:
        """A guess, for a method that goes over the subject's cases a few dozen times in each split."""
        values = cohort.features.size / len(cohort.subjects)
        return Effort(seconds=len(splits) * (1e-3 + 1e-7 * values), bytes=50 * cohort.features.size)
