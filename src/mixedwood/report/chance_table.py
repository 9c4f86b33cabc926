"""Is it above chance? For the cohort and each subject, at the largest forest size."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mixedwood.data.cohort import Cohort
from mixedwood.evaluation.chance import constant_guess_errors, error_intervals, share_following_errors
from mixedwood.evaluation.metrics import auc_of, balanced_accuracy_of, kappa_of
from mixedwood.evaluation.statistics import across_subjects
from mixedwood.study.cells import ForestCell
from mixedwood.study.study import Study


def _metrics(labels: np.ndarray, predicted: np.ndarray, votes: np.ndarray) -> dict[str, float]:
    """Means over seeds, from `predicted` of shape (seeds, cases) and `votes` of shape (seeds, cases, classes)."""
    seeds, _, classes = votes.shape
    confusions = np.zeros((seeds, classes, classes))
    np.add.at(confusions, (np.arange(seeds)[:, None], labels, predicted), 1)
    return {
        "balanced_accuracy": balanced_accuracy_of(confusions).mean(),
        "kappa": kappa_of(confusions).mean(),
        "auc": auc_of(votes, labels).mean(),
    }


def _rows(cohort: Cohort, guesses: dict[str, np.ndarray], cases: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """The cohort's row, whose subject is empty, and then each subject's. `cases` has that table of each seed's cell."""
    predicted, votes = np.array([one["predicted"] for one in cases]), np.array([one["votes"] for one in cases])
    wrong = (predicted != cohort.labels).mean(axis=0)
    of_cohort = across_subjects(np.bincount(cohort.subject_of_case, wrong), cohort.sizes)
    intervals = [(max(of_cohort.lower, 0), min(of_cohort.upper, 1)), *error_intervals(cohort, wrong)]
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


def chance_table(study: Study, cells: Mapping[ForestCell, Path], sizes: Mapping[str, int]) -> pd.DataFrame:
    """`sizes` has each problem's forest size."""
    rows = []
    for problem, size in sizes.items():
        cohort = study.cohort(problem)
        guesses = {
            "chance": constant_guess_errors(cohort, study.splitter.leaves_own_cases),
            "chance_by_shares": share_following_errors(cohort, study.splits(problem)),
        }
        for name in study.methods:
            wanted = dict.fromkeys(study.cell_for(ForestCell(problem, size, seed, name)) for seed in study.config.seeds)
            cases = [study.read(cell, cells[cell], skip=["folds"])["cases"] for cell in wanted if cell in cells]
            if cases:
                setting = {"problem": problem, "restriction": name, "forest_size": size}
                rows += [setting | row for row in _rows(cohort, guesses, cases)]
    return pd.DataFrame(rows)
