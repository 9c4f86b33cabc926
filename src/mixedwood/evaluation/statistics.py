"""What the errors support, judged across subjects. Seeds only measure the forests' own randomness.

Every estimate is a mean of one number a subject, scaled so that it is a difference in overall error.
"""

from collections.abc import Mapping
from itertools import combinations
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from mixedwood.evaluation.sign_flips import p_values_across_subjects

LEVEL = 0.05
NO_GAIN = 0.01  # more trees gain nothing if they lower the overall error by less than this
FEWEST_SUBJECTS = 7  # with fewer, no two-sided test across subjects can reach LEVEL

Key = TypeVar("Key")


class Estimate(NamedTuple):
    difference: float
    lower: float
    upper: float
    effect_size: float  # Cohen's d of the paired differences


def estimate(differences: np.ndarray) -> Estimate:
    """The mean of (subjects,) paired differences, with Student's 95% interval."""
    count = len(differences)
    mean = differences.mean()
    if count < 2:
        return Estimate(mean, np.nan, np.nan, np.nan)
    spread = differences.std(ddof=1)
    margin = stdtrit(count - 1, 1 - LEVEL / 2) * spread / np.sqrt(count)
    with np.errstate(divide="ignore", invalid="ignore"):
        return Estimate(mean, mean - margin, mean + margin, mean / spread)


class Comparison(NamedTuple):
    """An `Estimate` with its test. A negative difference is a gain."""

    difference: float
    lower: float
    upper: float
    effect_size: float
    p_value: float
    better: int  # subjects
    worse: int

    @property
    def shows_gain(self) -> bool:
        return self.p_value < LEVEL and self.difference < 0

    @property
    def shows_loss(self) -> bool:
        return self.p_value < LEVEL and self.difference > 0

    def reversed(self) -> "Comparison":
        """From the other side."""
        return Comparison(
            -self.difference, -self.upper, -self.lower, -self.effect_size, self.p_value, self.worse, self.better
        )


def compare(differences: Mapping[Key, pd.Series]) -> dict[Key, Comparison]:
    """Test each set of paired differences, one a subject. They are corrected as one family."""
    if not differences:
        return {}
    # Rounded, so that equal errors tie, whatever order their seeds were summed in.
    rows = np.array(list(differences.values())).round(12)
    p_values = p_values_across_subjects(rows.T)
    return {
        key: Comparison(*estimate(row), p_value, int(np.sum(row < 0)), int(np.sum(row > 0)))
        for key, row, p_value in zip(differences, rows, p_values, strict=True)
    }


def across_subjects(totals: np.ndarray, cases: np.ndarray) -> Estimate:
    """The mean over all cases, from each subject's total and number of cases, with its interval across subjects."""
    totals, cases = totals[cases > 0], cases[cases > 0]
    mean = totals.sum() / cases.sum()
    # A subject with more cases has a larger total, and that is no spread between people.
    return estimate(mean + (totals - mean * cases) / cases.mean())


def error_across_subjects(errors: np.ndarray, cases: np.ndarray) -> tuple[float, float, float]:
    """The overall error, and the ends of its interval, which stay between 0 and 1."""
    error = across_subjects(errors, cases)
    return error.difference, max(error.lower, 0), min(error.upper, 1)


def subject_intervals(subjects: pd.DataFrame) -> pd.DataFrame:
    """The 95% interval of the overall error across subjects, by problem, restriction and forest size."""
    setting = ["problem", "restriction", "forest_size"]
    over_seeds = subjects.groupby([*setting, "subject"], sort=False)[["errors", "cases"]].mean()
    rows = []
    for names, own in over_seeds.groupby(setting, sort=False):
        _, lower, upper = error_across_subjects(own["errors"].to_numpy(), own["cases"].to_numpy())
        rows.append((*names, lower, upper))
    return pd.DataFrame(rows, columns=[*setting, "subject_lower", "subject_upper"])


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


def compare_pairs(errors: dict[str, pd.DataFrame], baseline: str) -> pd.DataFrame:
    """Every pair of a problem's restrictions, as one family of tests. Those with the baseline come first."""
    rows = []
    for problem, all_sizes in errors.items():
        size, table = at_largest_size(all_sizes)
        names = sorted(table, key=lambda name: name != baseline)
        tests = compare({(name, rival): table[name] - table[rival] for rival, name in combinations(names, 2)})
        rows += [(problem, name, size, rival, *test) for (name, rival), test in tests.items()]
    return pd.DataFrame(rows, columns=["problem", "restriction", "forest_size", "baseline", *Comparison._fields])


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
    if len(by_size) < FEWEST_SUBJECTS:  # so few can agree by luck, and their interval is then too narrow
        return None
    sizes = sorted(by_size.columns)
    for position, size in enumerate(sizes[:-1]):
        gains = [(by_size[size] - by_size[larger]).to_numpy() for larger in sizes[position + 1 :]]
        # The claim needs all these bounds to hold, so they need no correction.
        if all(estimate(gain).upper < NO_GAIN for gain in gains):
            return int(size)
    return None
