"""How many labels does a person need? A cell has the whole curve, so the others' forests and priors are made once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.splits import Split, predicted_cases, predicted_part
from mixedwood.data.words import in_words
from mixedwood.errors import InputError
from mixedwood.evaluation.analyses import Analysis
from mixedwood.evaluation.cross_validation import Outcome, cross_validate, effort_of
from mixedwood.evaluation.metrics import METRICS, HeldOut
from mixedwood.evaluation.splitters import Splitter, within_subjects
from mixedwood.evaluation.splitters.subject import BySubject
from mixedwood.forest.task import Task
from mixedwood.kernel.draws import generator
from mixedwood.parallel.costs import Effort
from mixedwood.strategies.base.method import Method


@dataclass(frozen=True)
class FewLabels(Splitter):
    """Each of `base`'s folds, with this many training cases of each class, or as many as all the subject's folds have.

    The draws depend on the seed and the fold, never on the method, and a smaller one is part of a larger.
    """

    base: Splitter
    cases_per_class: int
    seed: int

    def _thin_out(self, cohort: Cohort, fold: Split, counts: np.ndarray) -> Split:
        labels = cohort.labels[cohort.span(fold.subject)]
        rng = generator(self.seed, "calibration", cohort.subjects[fold.subject], *fold.name)
        candidates = rng.permutation(np.delete(np.arange(len(labels)), fold.unseen))
        is_withheld = np.ones(len(labels), bool)
        is_withheld[fold.held_out] = False
        for label, count in enumerate(counts):
            is_withheld[candidates[labels[candidates] == label][:count]] = False
        return fold._replace(withheld=np.flatnonzero(is_withheld), name=(*fold.name, str(self.cases_per_class)))

    def splits(self, cohort: Cohort) -> list[Split]:
        if self.cases_per_class == 0:  # all of a subject's folds would have the same model
            return BySubject().splits(cohort)
        folds = self.base.folds(cohort)
        # A subject's folds all get the same counts, which then say nothing of what each holds out.
        counts = np.full(cohort.class_counts.shape, self.cases_per_class)
        for fold in folds:
            counts[fold.subject] = np.minimum(counts[fold.subject], fold.training_counts(cohort))
        return [self._thin_out(cohort, fold, counts[fold.subject]) for fold in folds]


def _predictions_of(outcome: Outcome, rows: np.ndarray, cases: np.ndarray) -> HeldOut:
    """The predictions of these cases among the marked rows, which may predict further ones."""
    rows = np.flatnonzero(rows)[np.searchsorted(outcome.case[rows], cases)]
    return HeldOut(
        outcome.fold[rows], outcome.predicted[None, rows], outcome.votes[None, rows], outcome.inner_errors[None, rows]
    )


@dataclass(frozen=True, kw_only=True)
class Calibration(Analysis):
    name = "calibration"
    explanation = (
        "To find how many labels a person needs, each method was also given only {} of the subject's training cases of "
        "each class, drawn at random and the same for every method."
    )
    version = 3
    gives_own_cases = True
    cases_per_class: Sequence[int]

    def describe(self) -> str:
        return self.explanation.format(in_words(self.cases_per_class, len(self.cases_per_class), last="or"))

    def _splits(self, cohort: Cohort, method: Method, splitter: Splitter, seed: int) -> dict[str, list[Split]]:
        """The splits for each number of cases a class. The baseline also gets "all", as the curve's reference."""
        base = splitter if splitter.leaves_own_cases else within_subjects(cohort)
        can_do_without = not method.needs_own_cases and len(cohort.subjects) > 1
        counts = [count for count in self.cases_per_class if count or can_do_without]
        splits = {str(count): FewLabels(base, count, seed).splits(cohort) for count in counts}
        if method.is_baseline:
            splits["all"] = base.folds(cohort)
        return splits

    def check(self, cohort: Cohort, method: Method, splitter: Splitter) -> None:
        if cohort.is_between_subjects:
            raise InputError(
                "the class goes with the person here, so one label of theirs would give it away. Leave it out."
            )
        if not splitter.leaves_own_cases:
            within_subjects(cohort).check(cohort)
        if method.adapts:  # no other method minds, and the splits take time to make
            for splits in self._splits(cohort, method, splitter, 0).values():
                method.check_splits(cohort, splits)

    def run(self, task: Task, method: Method, splitter: Splitter) -> dict[str, Any]:
        by_count = self._splits(task.cohort, method, splitter, task.seed)
        splits = [split for some in by_count.values() for split in some]
        # Every point of the curve is scored on the cases that the study's own errors are of.
        usual = splitter.splits(task.cohort)
        cases, cohort, held_out = predicted_cases(task.cohort, usual), predicted_part(task.cohort, usual), []
        if splits:
            outcome = cross_validate(task, method, splits)
            point_of_row = np.repeat(np.arange(len(by_count)), [len(some) for some in by_count.values()])[outcome.fold]
            held_out = [_predictions_of(outcome, point_of_row == point, cases) for point in range(len(by_count))]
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
