"""Is it above chance? The whole method is run again on shuffled labels."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.splits import predicted_part
from mixedwood.evaluation.analyses import Analysis
from mixedwood.evaluation.cross_validation import cross_validate_each, effort_of
from mixedwood.evaluation.metrics import METRICS, HeldOut
from mixedwood.evaluation.shuffles import Shuffler
from mixedwood.evaluation.splitters import Splitter
from mixedwood.forest.task import Task
from mixedwood.kernel.draws import generator
from mixedwood.parallel.costs import Effort
from mixedwood.strategies.base.method import Labelling, Method

SHUFFLES_A_CELL = 20


@dataclass(frozen=True, kw_only=True)
class Permutation(Analysis):
    """A cell's own seed draws its shuffles. The method always has this `seed`, as in the cell with the real labels."""

    name = "permutation"
    explanation = (
        "For a permutation test, each method was run again, whole, with its folds made anew and the first seed, on "
        "labels that were shuffled in that way."
    )
    references = ("ojala2010",)
    version = 2
    has_figure = False
    seed: int

    @staticmethod
    def cells_for(shuffles: int) -> list[int]:
        return list(range(1, 1 + math.ceil(shuffles / SHUFFLES_A_CELL)))

    def results_of(self, subjects: list[str], runs: Iterable[tuple[Cohort, HeldOut]]) -> dict[str, Any]:
        """The errors of the cohort and of each of these subjects, from each labelling's predicted cases."""
        metrics, errors = [METRICS[name] for name in ("error", "balanced_error", self.metric)], []
        for cohort, held_out in runs:
            # Under a shuffle, a splitter may predict nothing of some subject, who then gets a NaN from the end.
            places = [0, *(1 + cohort.subjects.index(name) if name in cohort.subjects else -1 for name in subjects)]
            by_metric = [metric.scores(cohort, held_out).mean().with_cohort() for metric in metrics]
            errors.append([np.append(one, np.nan)[places] for one in by_metric])
        # JSON has no NaN, and a masked value becomes its null.
        plain, balanced, scores = np.ma.masked_invalid(np.round(errors, 10)).swapaxes(0, 1)
        return {
            "subjects": subjects,
            "error": plain.tolist(),
            "balanced_accuracy": (1 - balanced).round(10).tolist(),
            "score": scores.tolist(),
        }

    def _shuffled_runs(self, task: Task, method: Method, splitter: Splitter) -> Iterator[tuple[Cohort, HeldOut]]:
        shuffler, rng = Shuffler(task.cohort), generator(task.seed, "shuffles")
        cohorts = [replace(task.cohort, labels=shuffler.draw(rng)) for _ in range(SHUFFLES_A_CELL)]
        # Folds follow the labels, so they too are made anew.
        labellings = [Labelling(cohort, splitter.splits(cohort)) for cohort in cohorts]
        outcomes = cross_validate_each(Task(task.cohort, task.forest_size, self.seed, task.workers), method, labellings)
        for (cohort, splits), outcome in zip(labellings, outcomes, strict=True):
            yield predicted_part(cohort, splits), HeldOut.of([outcome])

    def run(self, task: Task, method: Method, splitter: Splitter) -> dict[str, Any]:
        subjects = predicted_part(task.cohort, splitter.splits(task.cohort)).subjects
        return self.results_of(subjects, self._shuffled_runs(task, method, splitter))

    def effort(self, cohort: Cohort, method: Method, splitter: Splitter) -> Effort:
        return effort_of(method, cohort, splitter.splits(cohort)).repeated(SHUFFLES_A_CELL)
