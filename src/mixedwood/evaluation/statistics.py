"""What the errors support, judged across subjects. Seeds only measure the forests' own randomness.

Every estimate is a mean of one number a subject, scaled so that it is a difference in overall error.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

LEVEL = 0.05
NO_GAIN = 0.01  # more trees gain nothing if they lower the overall error by less than this


class Estimate(NamedTuple):
    difference: float
    lower: float
    upper: float
    effect_size: float  # Cohen's d of the paired differences
    p_value: float


def estimate(differences: np.ndarray, comparisons: int = 1) -> Estimate:
    """Student's t, with the interval and the p-value corrected after Bonferroni."""
    count, mean = len(differences), differences.mean()
    if count < 2:
        return Estimate(mean, np.nan, np.nan, np.nan, np.nan)
    spread = differences.std(ddof=1)
    margin = stdtrit(count - 1, 1 - LEVEL / 2 / comparisons) * spread / np.sqrt(count)
    with np.errstate(divide="ignore", invalid="ignore"):
        effect = mean / spread
    # Errors come in whole numbers, so a few subjects can agree exactly, and t would take that for certainty.
    # No p-value is let fall below the chance that all who differ do so in one direction.
    chance = np.fmax(2 * stdtr(count - 1, -abs(effect) * np.sqrt(count)), 2 * 0.5 ** np.count_nonzero(differences))
    return Estimate(mean, mean - margin, mean + margin, effect, min(1.0, comparisons * chance))


def contributions(subjects: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """For each problem, (subjects, (restriction, forest size)): errors scaled so that a column's mean is overall."""
    tables = {}
    for problem, rows in subjects.groupby("problem", sort=False):
        errors = rows.pivot_table("errors", "subject", ["restriction", "forest_size"], sort=False)
        tables[str(problem)] = errors / rows.groupby("subject")["cases"].first().mean()
    return tables


def at_largest_size(errors: pd.DataFrame) -> tuple[int, pd.DataFrame]:
    """Where restrictions are compared: the largest of the sizes that most of them have, whatever the errors are."""
    counts = errors.columns.get_level_values("forest_size").value_counts()
    size = int(counts.index[counts == counts.max()].max())
    return size, pd.DataFrame(errors.xs(size, axis=1, level="forest_size"))


def compare(errors: dict[str, pd.DataFrame], baseline: str) -> pd.DataFrame:
    """Every restriction against the baseline, in every problem, as one family of tests."""
    pairs = [
        (problem, name, size, (table[name] - table[baseline]).to_numpy())
        for problem, (size, table) in zip(errors, map(at_largest_size, errors.values()), strict=True)
        for name in table
        if name != baseline and baseline in table
    ]
    rows = [
        (problem, name, size, baseline, *estimate(change, len(pairs)), np.sum(change < 0), np.sum(change > 0))
        for problem, name, size, change in pairs
    ]
    columns = ["problem", "restriction", "forest_size", "baseline", *Estimate._fields, "better", "worse"]
    return pd.DataFrame(rows, columns=columns)


def trends(errors: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """The change in error for ten times the trees: each subject's least-squares slope, with a 95% interval."""
    rows = []
    for problem, table in errors.items():
        for name in table.columns.unique("restriction"):
            by_size = table[name]
            if by_size.shape[1] > 1:
                slopes = np.polyfit(np.log10(by_size.columns.to_numpy(float)), by_size.to_numpy().T, 1)[0]
                rows.append((problem, name, *estimate(slopes.round(12))[:3]))
    return pd.DataFrame(rows, columns=["problem", "restriction", "slope", "lower", "upper"])


def enough_trees(by_size: pd.DataFrame) -> int | None:
    """The smallest size from which every larger one surely gains nothing. `by_size` has a column for each size."""
    sizes = sorted(by_size.columns)
    for place, size in enumerate(sizes[:-1], start=1):
        # The claim needs all these bounds to hold, so they need no correction.
        if all(estimate((by_size[size] - by_size[more]).to_numpy()).upper < NO_GAIN for more in sizes[place:]):
            return int(size)
    return None
