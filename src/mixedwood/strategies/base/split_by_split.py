"""The base of a method that learns a few arrays from each split."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.splits import Split
from mixedwood.data.views import Views
from mixedwood.forest.task import Task
from mixedwood.parallel.workers import Workers, share_batches
from mixedwood.strategies.base.arrays import Arrays
from mixedwood.strategies.base.method import Method, Model, Prediction


@dataclass(frozen=True, kw_only=True)
class SplitBySplit(Method):
    """A subclass has a `name`, `learn` and `apply`. CONTRIBUTING.md has an example."""

    @abstractmethod
    def learn(self, cohort: Cohort, split: Split) -> Arrays:
        """Fit to `split.training_cases`. It must not read the split's unseen cases."""

    @abstractmethod
    def apply(self, arrays: Arrays, values: np.ndarray, /) -> np.ndarray:
        """Votes of shape (cases, classes), none below 0, from those cases in the first of its `views`."""

    def batch_of(self, subject: int) -> int:
        """The splits of one batch go to one worker."""
        return subject

    def learn_batch(self, cohort: Cohort, splits: Sequence[Split]) -> Iterator[Arrays]:
        """Override this to share work between a batch's splits."""
        return (self.learn(cohort, split) for split in splits)

    def _fit_batch(self, cohort: Cohort, splits: Sequence[Split]) -> list[Model]:
        return [Model(arrays) for arrays in self.learn_batch(cohort, splits)]

    def _predict_batch(self, cohort: Cohort, splits: Sequence[Split]) -> list[Prediction]:
        return [
            Prediction(self.apply(arrays, cohort.view(self.views[0], split.held_out_cases(cohort))))
            for split, arrays in zip(splits, self.learn_batch(cohort, splits), strict=True)
        ]

    def predict(self, task: Task, splits: Sequence[Split]) -> list[Prediction]:
        batches = [self.batch_of(split.subject) for split in splits]
        return share_batches(task.workers, self._predict_batch, task.cohort, splits, batches)

    def fit(self, task: Task, splits: Sequence[Split]) -> list[Model]:
        batches = [self.batch_of(split.subject) for split in splits]
        return share_batches(task.workers, self._fit_batch, task.cohort, splits, batches)

    def votes(self, model: Model, cases: Views, workers: Workers) -> np.ndarray:
        return self.apply(model.arrays, cases.read(self.views[0]))
