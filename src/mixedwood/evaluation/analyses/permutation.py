"""Is it above chance? The whole method is run again on shuffled labels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.splits import Split, leave_one_block_out
from mixedwood.evaluation.analyses import Analysis
from mixedwood.evaluation.cross_validation import cross_validate
from mixedwood.evaluation.metrics import balanced_accuracy_of, count_confusions, error_of
from mixedwood.evaluation.splitters import Splitter
from mixedwood.forest.task import Task
from mixedwood.kernel.draws import generator
from mixedwood.parallel.effort import Effort
from mixedwood.strategies.base.method import Method

SHUFFLES_A_CELL = 20


def _exchange(labels: np.ndarray, units: list[np.ndarray], rng: np.random.Generator) -> None:
    """Shuffle the classes among these sets of cases, each of which holds one."""
    for cases, label in zip(units, rng.permutation([labels[cases[0]] for cases in units]), strict=True):
        labels[cases] = label


def _reorder_runs(labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A run of cases of one class may be one trial, whose cases resemble each other. So runs move as wholes."""
    runs = np.split(labels, 1 + np.flatnonzero(np.diff(labels)))
    return np.concatenate([runs[number] for number in rng.permutation(len(runs))])


def shuffle_labels(cohort: Cohort, rng: np.random.Generator) -> np.ndarray:
    """Labels that say nothing of the features, and are laid out as the real ones are.

    Subjects with one class exchange it with each other, and so do a subject's blocks with one class. Any other block
    is shuffled within itself. Without blocks, a subject's cases are shuffled singly.
    """
    labels = cohort.labels.copy()
    subjects_of_one_class = []
    for subject in cohort.everyone:
        cases = cohort.cases([subject])
        if np.ptp(labels[cases]) == 0:
            subjects_of_one_class.append(cases)
        elif not cohort.has_blocks:
            labels[cases] = rng.permutation(labels[cases])
        else:
            blocks = [cases[split.held_out] for split in leave_one_block_out(cohort, subject)]
            _exchange(labels, [block for block in blocks if np.ptp(labels[block]) == 0], rng)
            for block in blocks:
                labels[block] = _reorder_runs(labels[block], rng)
    _exchange(labels, subjects_of_one_class, rng)
    return labels


def _scores(task: Task, method: Method, splits: Sequence[Split]) -> np.ndarray:
    """(2, 1 + subjects): the error and the balanced accuracy, of the cohort and then of each subject."""
    cohort = task.cohort
    outcome = cross_validate(task, method, splits)
    labels, subjects = cohort.labels[outcome.case], cohort.subject_of_case[outcome.case]
    confusions = count_confusions(labels, outcome.predicted, len(cohort.classes), group=subjects)
    confusions = np.concatenate([confusions.sum(axis=0, keepdims=True), confusions])
    return np.array([error_of(confusions), balanced_accuracy_of(confusions)])


@dataclass(frozen=True, kw_only=True)
class Permutation(Analysis):
    """A cell's seed numbers its shuffles. Cell 0 has the real labels, and every run has the forests' `seed`."""

    name = "permutation"
    explanation = (
        "For a permutation test of its balanced accuracy, each method was run again, whole, on labels that were "
        "shuffled as the design allows."
    )
    references = ("ojala2010",)
    version = 1
    has_figure = False
    seed: int

    @staticmethod
    def cells_for(shuffles: int) -> list[int]:
        return list(range(1 + math.ceil(shuffles / SHUFFLES_A_CELL)))

    def run(self, task: Task, method: Method, splitter: Splitter) -> dict[str, Any]:
        cohort, splits = task.cohort, splitter.splits(task.cohort)
        labellings = [cohort.labels]
        if task.seed:
            rng = generator(task.seed, "shuffles")
            labellings = [shuffle_labels(cohort, rng) for _ in range(SHUFFLES_A_CELL)]
        tasks = (
            Task(replace(cohort, labels=labels), task.forest_size, self.seed, task.workers) for labels in labellings
        )
        scores = np.array([_scores(one, method, splits) for one in tasks]).round(10)
        return {"subjects": cohort.subjects, "error": scores[:, 0].tolist(), "balanced_accuracy": scores[:, 1].tolist()}

    def effort(self, cohort: Cohort, method: Method, splitter: Splitter) -> Effort:
        starting, once = method.effort(cohort, []).seconds, method.effort(cohort, splitter.splits(cohort))
        seconds = starting + SHUFFLES_A_CELL * (once.seconds - starting)
        return replace(once, seconds=seconds, seconds_per_tree=SHUFFLES_A_CELL * once.seconds_per_tree)
