"""Recognise columns that only count rows. In a sorted table they give the class away."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

# With fewer steps than this, a real feature could look like a counter by chance.
CONVINCING_STEPS = 10


def counts_rows(features: np.ndarray) -> np.ndarray:
    """Which columns hold whole numbers that rise with every row."""
    if len(features) <= 2:
        return np.zeros(features.shape[1], bool)
    rises = (np.diff(features, axis=0) > 0).all(axis=0)
    is_whole = (features == features.round()).all(axis=0)
    return rises & is_whole


def _steps_within(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The differences between successive rows of each group."""
    order = np.argsort(groups, kind="stable")
    same_group = np.diff(groups[order]) == 0
    return np.diff(values[order])[same_group]


def _counts_within(values: np.ndarray, groups: np.ndarray) -> bool:
    steps = _steps_within(values, groups)
    if len(steps) < CONVINCING_STEPS:
        return len(steps) >= 2 and bool((steps == 1).all())
    if (steps > 0).all():  # some rows may have been deleted since
        return True
    by_value = np.argsort(values)  # or the rows may have been shuffled
    return bool((_steps_within(values[by_value], groups[by_value]) == 1).all())


def _counts_and_restarts(values: np.ndarray) -> bool:
    """As when files are joined that no column tells apart."""
    counts_on = np.diff(values) == 1
    restarts = values[1:] == values[0]
    only_counts_or_restarts = (counts_on | restarts).all()
    mostly_counts = counts_on.sum() >= CONVINCING_STEPS and counts_on.mean() > 0.75
    return bool(only_counts_or_restarts and mostly_counts)


def is_row_counter(values: np.ndarray, keys: Sequence[np.ndarray]) -> bool:
    """Whether a column counts the rows of the table, or of each group that some of the `keys` columns make."""
    if (values != values.round()).any():
        return False
    if counts_rows(values[:, None])[0] or _counts_and_restarts(values):
        return True
    codes = [np.unique(key, return_inverse=True)[1] for key in keys]
    groupings = [np.zeros(len(values), int)]
    for size in range(1, len(codes) + 1):
        for chosen in combinations(codes, size):
            groupings.append(np.ravel_multi_index(chosen, [code.max() + 1 for code in chosen]))
    return any(_counts_within(values, groups) for groups in groupings)
