"""The base of a method that learns a few arrays from each split."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.splits import Split
from mixedwood.forest.task import Task
from mixedwood.parallel.effort import Effort
from mixedwood.parallel.workers import Workers
from mixedwood.strategies.base.arrays import Arrays
from mixedwood.strategies.base.method import Method, Model, Prediction
from mixedwood.strategies.base.sharing import share_splits


@dataclass(frozen=True, kw_only=True)
class SplitBySplit(Method):
    """A subclass has a `name`, `learn` and `apply`. CONTRIBUTING.md has an example."""

    @abstractmethod
    def learn(self, cohort: Cohort, split: Split) -> Arrays:
        """It must not read the split's unseen cases. `split.training_cases` gives the others."""

    @abstractmethod
    def apply(self, arrays: Arrays, features: np.ndarray) -> np.ndarray:
        """Votes of shape (rows, classes), none below 0, from features of shape (rows, features)."""

    def team_of(self, subject: int) -> int:
        """The splits of one team go to one worker."""
        return subject

    def learn_for_team(self, cohort: Cohort, splits: Sequence[Split]) -> Iterator[Arrays]:
        """Override this to share work between a team's splits."""
        return (self.learn(cohort, split) for split in splits)

    def _fit_team(self, cohort: Cohort, splits: Sequence[Split]) -> list[Model]:
        return [Model(arrays) for arrays in self.learn_for_team(cohort, splits)]

    def _predict_team(self, cohort: Cohort, splits: Sequence[Split]) -> list[Prediction]:
        return [
            Prediction(self.apply(arrays, cohort.features[split.held_out_cases(cohort)]))
            for split, arrays in zip(splits, self.learn_for_team(cohort, splits), strict=True)
        ]

    def predict(self, task: Task, splits: Sequence[Split]) -> list[Prediction]:
        teams = [self.team_of(split.subject) for split in splits]
        return share_splits(task.workers, self._predict_team, task.cohort, splits, teams)

    def fit(self, task: Task, splits: Sequence[Split]) -> list[Model]:
        teams = [self.team_of(split.subject) for split in splits]
        return share_splits(task.workers, self._fit_team, task.cohort, splits, teams)

    def votes(self, model: Model, features: np.ndarray, workers: Workers) -> np.ndarray:
        return self.apply(model.arrays, features)

    def effort(self, cohort: Cohort, splits: Sequence[Split]) -> Effort:
        """A guess, for a method that goes over the subject's cases a few dozen times in each split."""
        values = cohort.features.size / len(cohort.subjects)
        return Effort(seconds=len(splits) * (1e-3 + 1e-7 * values), bytes=50 * cohort.features.size)
