"""A method with its model for each subject."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from mixedwood.data.splits import Split
from mixedwood.errors import InputError, listing
from mixedwood.forest.task import Task
from mixedwood.parallel.workers import Workers
from mixedwood.strategies.base.method import Method, Model


@dataclass
class FittedMethod:
    method: Method
    classes: int
    seed: int
    models: dict[str, Model] = field(default_factory=dict)  # by subject

    def enrol(self, task: Task, subjects: Sequence[int]) -> None:
        """Fit these subjects' models as a jackknife's split would, with nothing held out."""
        models = self.method.fit(task, [Split.with_all_cases(subject) for subject in subjects])
        self.models.update(zip(task.cohort.names(tuple(subjects)), models, strict=True))

    def votes(self, features: np.ndarray, subjects: np.ndarray, workers: Workers) -> np.ndarray:
        """(rows, classes). `subjects` has each row's."""
        names = np.unique(subjects).tolist()
        unknown = [name for name in names if name not in self.models]
        if unknown:
            raise InputError(f"The model does not know the subject {listing(unknown)}. It has {listing(self.models)}.")
        # Whole numbers of votes stay below 2**53, so these floats are exact.
        votes = np.empty((len(features), self.classes))
        for name in names:
            rows = np.flatnonzero(subjects == name)
            votes[rows] = self.method.votes(self.models[name], features[rows], workers)
        return votes
