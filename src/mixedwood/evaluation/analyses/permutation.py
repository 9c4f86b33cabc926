"""Is it above chance? The whole method is run again on shuffled labels."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.evaluation.analyses import Analysis
from mixedwood.evaluation.cross_validation import cross_validate, effort_of
from mixedwood.evaluation.metrics import METRICS, HeldOut
from mixedwood.evaluation.shuffles import Shuffler
from mixedwood.evaluation.splitters import Splitter
from mixedwood.forest.task import Task
from mixedwood.kernel.draws import generator
from mixedwood.parallel.effort import Effort
from mixedwood.strategies.base.method import Method

SHUFFLES_A_CELL = 20


def _errors(task: Task, method: Method, splitter: Splitter, metric: str) -> np.ndarray:
    """(3, 1 + subjects): the plain error, the balanced one and that by the metric, of the cohort and each subject."""
    # Folds follow the labels, so they too are made anew.
    held_out = HeldOut.of([cross_validate(task, method, splitter.splits(task.cohort))])
    names = ["error", "balanced_error", metric]
    return np.array([METRICS[name].scores(task.cohort, held_out).mean().with_cohort() for name in names])


@dataclass(frozen=True, kw_only=True)
class Permutation(Analysis):
    """A cell's seed numbers its shuffles. Cell 0 has the real labels, and every run has the forests' `seed`."""

    name = "permutation"
    explanation = (
        "For a permutation test, each method was run again, whole, on labels that were shuffled as the design allows."
    )
    references = ("ojala2010",)
    version = 2
    has_figure = False
    seed: int

    @staticmethod
    def cells_for(shuffles: int) -> list[int]:
        return list(range(1 + math.ceil(shuffles / SHUFFLES_A_CELL)))

    def run(self, task: Task, method: Method, splitter: Splitter) -> dict[str, Any]:
        cohort = task.cohort
        labellings = [cohort.labels]
        if task.seed:
            shuffler, rng = Shuffler(cohort), generator(task.seed, "shuffles")
            labellings = [shuffler.draw(rng) for _ in range(SHUFFLES_A_CELL)]
        tasks = (
            Task(replace(cohort, labels=labels), task.forest_size, self.seed, task.workers) for labels in labellings
        )
        errors = np.array([_errors(one, method, splitter, self.metric) for one in tasks]).round(10)
        plain, balanced, scores = errors.swapaxes(0, 1)
        return {
            "subjects": cohort.subjects,
            "error": plain.tolist(),
            "balanced_accuracy": (1 - balanced).round(10).tolist(),
            "score": np.ma.masked_invalid(scores).tolist(),  # JSON has no NaN
        }

    def effort(self, cohort: Cohort, method: Method, splitter: Splitter) -> Effort:
        starting, once = method.effort(cohort, []).seconds, effort_of(method, cohort, splitter.splits(cohort))
        seconds = starting + SHUFFLES_A_CELL * (once.seconds - starting)
        return replace(once, seconds=seconds, seconds_per_tree=SHUFFLES_A_CELL * once.seconds_per_tree)
