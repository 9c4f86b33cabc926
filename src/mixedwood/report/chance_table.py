"""Is it above chance? For the cohort and each subject, at the largest forest size."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.evaluation.chance import constant_guess_errors, error_intervals, share_following_errors
from mixedwood.evaluation.metrics import auc_of, balanced_accuracy_of, count_confusions, kappa_of
from mixedwood.evaluation.statistics import error_across_subjects
from mixedwood.report.held_out import HeldOut
from mixedwood.study.study import Study


def guessing_errors(study: Study, problem: str, cohort: Cohort) -> dict[str, np.ndarray]:
    """By the table's column, each subject's number of errors."""
    return {
        "chance": constant_guess_errors(cohort, study.splitter.leaves_own_cases),
        "chance_by_shares": share_following_errors(cohort, study.splits(problem)),
    }


def _metrics(labels: np.ndarray, predicted: np.ndarray, votes: np.ndarray) -> dict[str, float]:
    """Means over seeds, from `predicted` of shape (seeds, cases) and `votes` of shape (seeds, cases, classes)."""
    seeds, _, classes = votes.shape
    confusions = count_confusions(labels, predicted, classes, group=np.arange(seeds)[:, None])
    return {
        "balanced_accuracy": balanced_accuracy_of(confusions).mean(),
        "kappa": kappa_of(confusions).mean(),
        "auc": auc_of(votes, labels).mean(),
    }


def chance_rows(cohort: Cohort, guesses: dict[str, np.ndarray], held_out: HeldOut) -> Iterator[dict[str, Any]]:
    """The cohort's row, whose subject is empty, and then each subject's."""
    predicted, votes = held_out.predicted, held_out.votes
    wrong = (predicted != cohort.labels).mean(axis=0)
    _, *of_cohort = error_across_subjects(np.bincount(cohort.subject_of_case, wrong), cohort.sizes)
    intervals = [of_cohort, *error_intervals(cohort, wrong)]
    groups = [cohort.everyone, *((subject,) for subject in cohort.everyone)]
    for name, group, (lower, upper) in zip([None, *cohort.subjects], groups, intervals, strict=True):
        own = cohort.cases(group)
        levels = {column: errors[list(group)].sum() / len(own) for column, errors in guesses.items()}
        yield {
            "subject": name,
            "cases": len(own),
            "error": wrong[own].mean(),
            "lower": lower,
            "upper": upper,
            **levels,
            "above_chance": upper < levels["chance"],
            **_metrics(cohort.labels[own], predicted[:, own], votes[:, own]),
        }
