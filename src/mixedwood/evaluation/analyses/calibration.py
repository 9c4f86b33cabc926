"""How many labels does a person need? A cell has the whole curve, so the others' forests and priors are made once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.splits import Split
from mixedwood.evaluation.analyses import Analysis
from mixedwood.evaluation.cross_validation import cross_validate
from mixedwood.evaluation.splitters import Splitter, choose_splitter
from mixedwood.evaluation.splitters.calibration import FewLabels
from mixedwood.forest.task import Task
from mixedwood.parallel.effort import Effort
from mixedwood.strategies.base.method import Method


@dataclass(frozen=True, kw_only=True)
class Calibration(Analysis):
    name = "calibration"
    explanation = (
        "To find how many labels a person needs, each method was also given only a few of the subject's cases of each "
        "class, the same ones for every method."
    )
    version = 1
    gives_own_cases = True
    cases_per_class: Sequence[int]

    def _splits(self, cohort: Cohort, method: Method, splitter: Splitter, seed: int) -> dict[str, list[Split]]:
        """By the number of cases of each class. The baseline is also given "all", for the others to be set against."""
        base = splitter if splitter.leaves_own_cases else choose_splitter(None, cohort.has_blocks)
        can_do_without = not method.needs_own_cases and len(cohort.subjects) > 1
        counts = [count for count in self.cases_per_class if count or can_do_without]
        splits = {str(count): FewLabels(base, count, seed).splits(cohort) for count in counts}
        if method.is_baseline:
            splits["all"] = base.folds(cohort)
        return splits

    def check(self, cohort: Cohort, splitter: Splitter) -> None:
        if not splitter.leaves_own_cases:
            choose_splitter(None, cohort.has_blocks).folds(cohort)

    def run(self, task: Task, method: Method, splitter: Splitter) -> dict[str, Any]:
        cohort = task.cohort
        by_count = self._splits(cohort, method, splitter, task.seed)
        splits = [split for some in by_count.values() for split in some]
        cases, errors = np.zeros((2, len(by_count), len(cohort.subjects)), int)
        if splits:
            outcome = cross_validate(task, method, splits)
            point_of_split = np.repeat(np.arange(len(by_count)), [len(some) for some in by_count.values()])
            places = point_of_split[outcome.fold], cohort.subject_of_case[outcome.case]
            np.add.at(cases, places, 1)
            np.add.at(errors, places, outcome.predicted != cohort.labels[outcome.case])
        return {
            "cases_per_class": list(by_count),
            "subjects": cohort.subjects,
            "cases": cases.tolist(),
            "errors": errors.tolist(),
        }

    def effort(self, cohort: Cohort, method: Method, splitter: Splitter) -> Effort:
        splits = [split for some in self._splits(cohort, method, splitter, 0).values() for split in some]
        return method.effort(cohort, splits)
