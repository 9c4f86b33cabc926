"""A restriction's `features`: its method sees only some of the study's feature sets."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.splits import Split
from mixedwood.data.views import ViewName, Views
from mixedwood.errors import InputError, check_known, listing
from mixedwood.forest.task import Task
from mixedwood.parallel.costs import Effort
from mixedwood.strategies.base.arrays import Arrays
from mixedwood.strategies.base.method import Labelling, Method, Model, Prediction, Wrapper


class Limited(Wrapper):
    def __init__(self, inner: Method, sets: object) -> None:
        super().__init__(inner)
        names = [sets] if isinstance(sets, str) else sets
        if not isinstance(names, list | tuple) or not names or not all(isinstance(name, str) for name in names):
            raise InputError(f"features: name one feature set or a list of them, as in [covariance]; got {sets!r}.")
        if inner.reads_epochs:
            raise InputError("`features` picks among feature sets, and the method reads epochs. Leave it out.")
        self.sets = sorted(set(names))
        self.takes_newcomers = inner.takes_newcomers

    def _columns(self, views: Views) -> np.ndarray:
        if not views.layout:
            raise InputError(f"features: the data's names show no feature set, so none can be {listing(self.sets)}.")
        check_known("feature set", self.sets, views.layout, "features")
        return np.unique(np.concatenate([views.layout[name].ravel() for name in self.sets]))

    def _seen(self, views: Views) -> Views:
        """What the method sees, without any cases."""
        return views.take(slice(0)).with_columns(self._columns(views))

    def _narrow(self, task: Task) -> Task:
        return task.seeing(self._columns(task.cohort.views))

    def _widened(self, model: Model, task: Task) -> Model:
        """A model of the narrow task, as one that is given all the features."""
        columns = self._columns(task.cohort.views)
        return replace(model, columns=columns if model.columns is None else columns[model.columns])

    def predict(self, task: Task, splits: Sequence[Split]) -> list[Prediction]:
        return self.inner.predict(self._narrow(task), splits)

    def predict_labellings(self, task: Task, labellings: Sequence[Labelling]) -> Iterator[list[Prediction]]:
        narrow = self._narrow(task)
        relabelled = [Labelling(replace(narrow.cohort, labels=one.cohort.labels), one.splits) for one in labellings]
        return self.inner.predict_labellings(narrow, relabelled)

    def fit(self, task: Task, splits: Sequence[Split]) -> list[Model]:
        return [self._widened(model, task) for model in self.inner.fit(self._narrow(task), splits)]

    def fit_newcomer(self, task: Task) -> Model | None:
        model = self.inner.fit_newcomer(self._narrow(task))
        return model and self._widened(model, task)

    def learn_population(self, task: Task) -> Arrays:
        return self.inner.learn_population(self._narrow(task))

    def fit_from(self, population: Arrays, task: Task) -> Model:
        return self._widened(self.inner.fit_from(population, self._narrow(task)), task)

    def views_read(self, available: Views) -> list[ViewName]:
        return self.inner.views_read(self._seen(available))

    def on(self, views: Views) -> Method:
        return Limited(self.inner.on(self._seen(views)), self.sets)

    def versions(self) -> dict[str, int]:
        return self.inner.versions()

    def effort(self, cohort: Cohort, splits: Sequence[Split]) -> Effort:
        copy = Effort(bytes=8 * cohort.features.size)
        return self.inner.effort(cohort.with_columns(self._columns(cohort.views)), splits) + copy

    def vote_seconds(self, cohort: Cohort) -> float:
        return self.inner.vote_seconds(cohort.with_columns(self._columns(cohort.views)))

    def options(self) -> dict[str, Any]:
        return self.inner.options() | {"features": self.sets}

    def limits(self) -> list[str]:
        return [*self.inner.limits(), *self.sets]
