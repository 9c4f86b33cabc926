"""Limits on how far a value may lie from its subject's median, since one artefact can ruin a Gaussian model."""

import numpy as np

from mixedwood.strategies.gaussian.groups import group_rows

TAIL = 0.02
RANGES = 2  # about eight standard deviations of a Gaussian; nearer fences cut into real cases


def _medians(values: np.ndarray) -> np.ndarray:
    """(features,) as np.median gives them, which is several times slower on a subject's few cases."""
    ascending = np.sort(values, axis=0)
    middle = len(values) // 2
    return ascending[middle] if len(values) % 2 else (ascending[middle - 1] + ascending[middle]) / 2


def fence_reach(values: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """(features,) a multiple of the range that holds all but the tails of subjects' values about their medians.

    A feature that is nearly always the same has no limit.
    """
    centred = values.copy()
    for rows in group_rows(subjects):
        centred[rows] -= _medians(values[rows])
    low, high = np.quantile(centred, [TAIL, 1 - TAIL], axis=0, overwrite_input=True)
    return np.where(high > low, RANGES * (high - low), np.inf)


def fences_of(values: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """(2, features): the lowest and highest values allowed to one subject, from their (cases, features) values."""
    median = _medians(values)
    return np.array([median - reach, median + reach])


def fence_in(values: np.ndarray, subjects: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """(cases, features): several subjects' values, each clipped to their own fences."""
    clipped = np.empty_like(values)
    for rows in group_rows(subjects):
        clipped[rows] = values[rows].clip(*fences_of(values[rows], reach))
    return clipped
