"""The permutation test's table."""

import numpy as np
import pandas as pd

from mixedwood.report.analyses import Results, Shown
from mixedwood.study.study import Study

COLUMNS = ["problem", "restriction", "subject", "error", "shuffled_error", "balanced_accuracy", "shuffles", "p_value"]


def p_values(observed: np.ndarray, shuffled: np.ndarray) -> np.ndarray:
    """The share of labellings, the real one included, that do as well. `shuffled` has a row for each shuffle."""
    return (1 + (shuffled >= observed).sum(axis=0)) / (1 + len(shuffled))


def show(study: Study, results: Results, notice: str) -> Shown:
    rows = []
    for setting, cells in results.items():
        if 0 not in cells or len(cells) < 2:  # in a partial report
            continue
        wanted = slice(1 + study.config.permutations)
        errors = np.vstack([cells[number]["error"] for number in sorted(cells)])[wanted]
        accuracies = np.vstack([cells[number]["balanced_accuracy"] for number in sorted(cells)])[wanted]
        columns = errors[0], errors[1:].mean(axis=0), accuracies[0], p_values(accuracies[0], accuracies[1:])
        for subject, error, shuffled, accuracy, p_value in zip([None, *cells[0]["subjects"]], *columns, strict=True):
            rows.append((*setting, subject, error, shuffled, accuracy, len(errors) - 1, p_value))
    return Shown(pd.DataFrame(rows, columns=COLUMNS), None, "Does it beat shuffled labels?", {})
