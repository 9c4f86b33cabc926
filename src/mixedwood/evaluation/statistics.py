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
    """Student's t on paired differences, (subjects,), with the interval and p-value corrected after Bonferroni."""
    count = len(differences)
    mean = differences.mean()
    if count < 2:
        return Estimate(mean, np.nan, np.nan, np.nan, np.nan)
    spread = differences.std(ddof=1)
    critical_t = stdtrit(count - 1, 1 - LEVEL / 2 / comparisons)
    margin = critical_t * spread / np.sqrt(count)
    with np.errstate(divide="ignore", invalid="ignore"):
        effect = mean / spread
    t_test_p = 2 * stdtr(count - 1, -abs(effect) * np.sqrt(count))
    # Errors come in whole numbers, so a few subjects can agree exactly, and t would take that for certainty.
    # No p-value is let fall below the chance that all who differ do so in one direction.
    smallest_p = 2 * 0.5 ** np.count_nonzero(differences)
    p_value = np.fmax(t_test_p, smallest_p)  # fmax passes over the NaN that comes when no subject differs
    return Estimate(mean, mean - margin, mean + margin, effect, min(1.0, comparisons * p_value))


def contributions(subjects: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """For each problem, (subjects, (restriction, forest size)): errors scaled so that a column's mean is overall."""
    tables = {}
    for problem, rows in subjects.groupby("problem", sort=False):
        errors = rows.pivot_table(values="errors", index="subject", columns=["restriction", "forest_size"], sort=False)
        cases_per_subject = rows.groupby("subject")["cases"].first()
        tables[str(problem)] = errors / cases_per_subject.mean()
    return tables


def at_largest_size(errors: pd.DataFrame) -> tuple[int, pd.DataFrame]:
    """Where restrictions are compared: the largest of the sizes that most of them have, whatever the errors are."""
    counts = errors.columns.get_level_values("forest_size").value_counts()
    commonest_sizes = counts.index[counts == counts.max()]
    size = int(commonest_sizes.max())
    return size, pd.DataFrame(errors.xs(size, axis=1, level="forest_size"))


def compare(errors: dict[str, pd.DataFrame], baseline: str) -> pd.DataFrame:
    """Every restriction against the baseline, in every problem, as one family of tests."""
    pairs = []
    for problem, all_sizes in errors.items():
        size, table = at_largest_size(all_sizes)
        if baseline not in table:
            continue
        for name in table:
            if name != baseline:
                differences = (table[name] - table[baseline]).to_numpy()
                pairs.append((problem, name, size, differences))
    rows = []
    for problem, name, size, differences in pairs:
        result = estimate(differences, comparisons=len(pairs))
        better = np.sum(differences < 0)
        worse = np.sum(differences > 0)
        rows.append((problem, name, size, baseline, *result, better, worse))
    columns = ["problem", "restriction", "forest_size", "baseline", *Estimate._fields, "better", "worse"]
    return pd.DataFrame(rows, columns=columns)


def trends(errors: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """The change in error for ten times the trees: each subject's least-squares slope, with a 95% interval."""
    rows = []
    for problem, table in errors.items():
        for name in table.columns.unique("restriction"):
            by_size = table[name]
            if by_size.shape[1] > 1:
                log_sizes = np.log10(by_size.columns.to_numpy(float))
                slopes = np.polyfit(log_sizes, by_size.to_numpy().T, deg=1)[0]
                # Rounded, so that a level line has a slope of exactly zero.
                trend = estimate(slopes.round(12))
                rows.append((problem, name, trend.difference, trend.lower, trend.upper))
    return pd.DataFrame(rows, columns=["problem", "restriction", "slope", "lower", "upper"])


def enough_trees(by_size: pd.DataFrame) -> int | None:
    """The smallest size from which every larger one surely gains nothing. `by_size` has a column for each size."""
    sizes = sorted(by_size.columns)
    for position, size in enumerate(sizes[:-1]):
        gains = [(by_size[size] - by_size[larger]).to_numpy() for larger in sizes[position + 1 :]]
        # The claim needs all these bounds to hold, so they need no correction.
        if all(estimate(gain).upper < NO_GAIN for gain in gains):
            return int(size)
    return None
