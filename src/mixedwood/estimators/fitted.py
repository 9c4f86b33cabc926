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
    newcomer: Model | None = None  # for anyone else

    def enrol(self, task: Task, subjects: Sequence[int]) -> None:
        """Fit these subjects' models as a jackknife's split would, with nothing held out."""
        models = self.method.fit(task, [Split.with_all_cases(subject) for subject in subjects])
        self.models.update(zip(task.cohort.names(tuple(subjects)), models, strict=True))

    def strangers(self, subjects: np.ndarray) -> list[str]:
        return [name for name in np.unique(subjects).tolist() if name not in self.models]

    def votes_of(self, model: Model, features: np.ndarray, workers: Workers) -> np.ndarray:
        if model.columns is not None:
            features = features.take(model.columns, axis=1)
        return self.method.votes(model, features, workers)

    def votes(self, features: np.ndarray, subjects: np.ndarray, workers: Workers) -> np.ndarray:
        """(rows, classes). `subjects` has each row's."""
        # Whole numbers of votes stay below 2**53, so these floats are exact.
        votes = np.empty((len(features), self.classes))
        for name in np.unique(subjects).tolist():
            model = self.models.get(name, self.newcomer)
            if model is None:
                unknown = listing(self.strangers(subjects))
                raise InputError(f"The model does not know the subject {unknown}. It has {listing(self.models)}.")
            rows = np.flatnonzero(subjects == name)
            votes[rows] = self.votes_of(model, features[rows], workers)
        return votes
