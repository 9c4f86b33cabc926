"""The base of a method that stands for another."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.splits import Split
from mixedwood.data.views import Views
from mixedwood.forest.task import Task
from mixedwood.parallel.costs import Effort
from mixedwood.parallel.workers import Workers
from mixedwood.strategies.base.arrays import Arrays
from mixedwood.strategies.base.method import Method, Model, Prediction


class Wrapper(Method):
    """As it stands, it passes everything on."""

    def __init__(self, inner: Method) -> None:
        self.inner = inner
        self.version = inner.version
        self.uses_trees, self.uses_seed = inner.uses_trees, inner.uses_seed
        self.views, self.optional_views = inner.views, inner.optional_views
        self.needs_own_cases, self.borrows = inner.needs_own_cases, inner.borrows
        self.donors_note = inner.donors_note

    def predict(self, task: Task, splits: Sequence[Split]) -> list[Prediction]:
        return self.inner.predict(task, splits)

    def fit(self, task: Task, splits: Sequence[Split]) -> list[Model]:
        return self.inner.fit(task, splits)

    def fit_newcomer(self, task: Task) -> Model | None:
        return self.inner.fit_newcomer(task)

    def votes(self, model: Model, cases: Views, workers: Workers) -> np.ndarray:
        return self.inner.votes(model, cases, workers)

    def upgrade(self, arrays: Arrays, version: int) -> Arrays:
        return self.inner.upgrade(arrays, version)

    def effort(self, cohort: Cohort, splits: Sequence[Split]) -> Effort:
        return self.inner.effort(cohort, splits)

    def check(self, subjects: list[str], place: str = "") -> None:
        self.inner.check(subjects, place)

    def input_files(self) -> list[Path]:
        return self.inner.input_files()

    def limits(self) -> list[str]:
        return self.inner.limits()
