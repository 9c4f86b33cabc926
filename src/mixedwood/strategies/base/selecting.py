"""A restriction's `select`: Rosa's feature selection in each split, before its method."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.splits import Split
from mixedwood.data.validation import Count, validate
from mixedwood.errors import check_known
from mixedwood.forest.task import Task
from mixedwood.kernel.draws import generator
from mixedwood.parallel.effort import Effort
from mixedwood.selection.costs import rosa_seconds
from mixedwood.selection.multiclass import select_features
from mixedwood.selection.options import VERSION as SELECTION_VERSION
from mixedwood.selection.options import Boosting
from mixedwood.strategies.base.arrays import Arrays
from mixedwood.strategies.base.method import FitTo, Method, Model, Prediction
from mixedwood.strategies.base.sharing import share_splits
from mixedwood.strategies.base.wrapper import Wrapper

VERSIONS_APART = 1000  # one number holds the version of the selection and that of the method after it


@dataclass(frozen=True, kw_only=True)
class SelectOptions(Boosting):
    fit_to: FitTo = "subject"


def read_selection(given: object) -> SelectOptions:
    """From a number of features, or from the options in full."""
    if not isinstance(given, Mapping):
        count: int = validate(Count, given, "select")
        given = {"n_features_to_select": count, "n_rounds": max(count, Boosting.n_rounds)}
    check_known("key", given, [option.name for option in fields(SelectOptions)], "select")
    return validate(SelectOptions, given, "select")


class Selecting(Wrapper):
    """Splits keep different features, so they share no forests and no priors."""

    def __init__(self, inner: Method, selection: SelectOptions) -> None:
        super().__init__(inner)
        self.selection = selection
        if selection.fit_to == "subject":
            self.needs_own_cases = True
        self.version = inner.version + VERSIONS_APART * SELECTION_VERSION

    def upgrade(self, arrays: Arrays, version: int) -> Arrays:
        return self.inner.upgrade(arrays, version % VERSIONS_APART)

    def check_features(self, names: Sequence[str]) -> None:
        self.inner.check_features(())

    def _columns(self, cohort: Cohort, cases: np.ndarray, seed: int, *key: object) -> np.ndarray:
        """All of them where there is nothing to go by."""
        rng = generator(seed if self.uses_seed else 0, "select", *key)
        kept = select_features(cohort.features[cases], cohort.labels[cases], self.selection, rng)
        return np.sort(kept) if len(kept) else np.arange(cohort.features.shape[1])

    def _narrow(self, task: Task, columns: np.ndarray) -> Task:
        # Without their names, since some entries of a covariance matrix do not make a smaller one.
        cohort = replace(task.cohort, features=task.cohort.features.take(columns, axis=1), feature_names=())
        return Task(cohort, task.forest_size, task.seed)

    def _columns_for(self, task: Task, split: Split) -> np.ndarray:
        cohort = task.cohort
        cases = split.training_cases(cohort, cohort.everyone if self.selection.fit_to == "everyone" else None)
        return self._columns(cohort, cases, task.seed, cohort.subjects[split.subject], split.unseen.tolist())

    def _predict_some(self, task: Task, splits: list[Split]) -> list[Prediction]:
        return [self.inner.predict(self._narrow(task, self._columns_for(task, split)), [split])[0] for split in splits]

    def predict(self, task: Task, splits: Sequence[Split]) -> list[Prediction]:
        without_workers = Task(task.cohort, task.forest_size, task.seed)
        subjects = [split.subject for split in splits]
        return share_splits(task.workers, self._predict_some, without_workers, splits, subjects)

    def fit(self, task: Task, splits: Sequence[Split]) -> list[Model]:
        models = []
        for split in splits:
            columns = self._columns_for(task, split)
            [model] = self.inner.fit(self._narrow(task, columns), [split])
            models.append(replace(model, columns=columns))
        return models

    def fit_newcomer(self, task: Task) -> Model | None:
        if self.needs_own_cases:
            return None
        columns = self._columns(task.cohort, task.cohort.cases(task.cohort.everyone), task.seed)
        model = self.inner.fit_newcomer(self._narrow(task, columns))
        return model and replace(model, columns=columns)

    def effort(self, cohort: Cohort, splits: Sequence[Split]) -> Effort:
        narrow = replace(cohort, features=cohort.features[:, : self.selection.n_features_to_select], feature_names=())
        # What one more split adds, without the costs of starting.
        nothing, one = self.inner.effort(narrow, []), self.inner.effort(narrow, splits[:1])
        cases = len(cohort.labels) if self.selection.fit_to == "everyone" else cohort.sizes.mean()
        selecting = len(cohort.classes) * rosa_seconds(cases, cohort.features.shape[1], self.selection)
        return Effort(
            seconds=nothing.seconds + len(splits) * (5e-3 + selecting + one.seconds - nothing.seconds),
            bytes=one.bytes + 100 * cohort.features.size,
            seconds_per_tree=len(splits) * one.seconds_per_tree,
            bytes_per_tree=one.bytes_per_tree,
        )

    def options(self) -> dict[str, Any]:
        return self.inner.options() | {"select": asdict(self.selection)}

    def limits(self) -> list[str]:
        return [*self.inner.limits(), f"≤ {self.selection.n_features_to_select} features"]
