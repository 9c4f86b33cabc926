"""How many labels does a person need? A cell has the whole curve, so the others' forests and priors are made once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.splits import Split
from mixedwood.errors import InputError
from mixedwood.evaluation.analyses import Analysis
from mixedwood.evaluation.cross_validation import Outcome, cross_validate, effort_of
from mixedwood.evaluation.metrics import METRICS, HeldOut
from mixedwood.evaluation.splitters import Splitter, within_subjects
from mixedwood.evaluation.splitters.calibration import FewLabels
from mixedwood.forest.task import Task
from mixedwood.parallel.effort import Effort
from mixedwood.strategies.base.method import Method


def _rows_of(outcome: Outcome, rows: np.ndarray) -> HeldOut:
    return HeldOut(
        outcome.fold[rows], outcome.predicted[None, rows], outcome.votes[None, rows], outcome.inner_errors[None, rows]
    )


@dataclass(frozen=True, kw_only=True)
class Calibration(Analysis):
    name = "calibration"
    explanation = (
        "To find how many labels a person needs, each method was also given only a few of the subject's cases of each "
        "class, the same ones for every method."
    )
    version = 2
    gives_own_cases = True
    cases_per_class: Sequence[int]

    def _splits(self, cohort: Cohort, method: Method, splitter: Splitter, seed: int) -> dict[str, list[Split]]:
        """By the number of cases of each class. The baseline is also given "all", for the others to be set against."""
        base = splitter if splitter.leaves_own_cases else within_subjects(cohort)
        can_do_without = not method.needs_own_cases and len(cohort.subjects) > 1
        counts = [count for count in self.cases_per_class if count or can_do_without]
        splits = {str(count): FewLabels(base, count, seed).splits(cohort) for count in counts}
        if method.is_baseline:
            splits["all"] = base.folds(cohort)
        return splits

    def check(self, cohort: Cohort, splitter: Splitter) -> None:
        if cohort.is_between_subjects:
            raise InputError(
                "the class goes with the person here, so one label of theirs would give it away. Leave it out."
            )
        if not splitter.leaves_own_cases:
            within_subjects(cohort).check(cohort)

    def run(self, task: Task, method: Method, splitter: Splitter) -> dict[str, Any]:
        cohort = task.cohort
        by_count = self._splits(cohort, method, splitter, task.seed)
        splits = [split for some in by_count.values() for split in some]
        held_out = []
        if splits:
            outcome = cross_validate(task, method, splits)
            point_of_split = np.repeat(np.arange(len(by_count)), [len(some) for some in by_count.values()])
            held_out = [_rows_of(outcome, point_of_split[outcome.fold] == point) for point in range(len(by_count))]
        metric = METRICS[self.metric]
        scores = [metric.scores(cohort, one).mean() for one in held_out]
        wrong = [one.predicted[0] != cohort.labels for one in held_out]
        return {
            "cases_per_class": list(by_count),
            "subjects": cohort.subjects,
            "cases": [cohort.sizes.tolist()] * len(by_count),
            "errors": [np.bincount(cohort.subject_of_case, one).astype(int).tolist() for one in wrong],
            "scores": [one.totals.round(10).tolist() for one in scores],
            "weights": [one.weights.tolist() for one in scores],
        }

    def effort(self, cohort: Cohort, method: Method, splitter: Splitter) -> Effort:
        splits = [split for some in self._splits(cohort, method, splitter, 0).values() for split in some]
        return effort_of(method, cohort, splits)
