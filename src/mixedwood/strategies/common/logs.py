"""Logarithms of the features that are more nearly Gaussian that way, as powers are."""

import math
from typing import NamedTuple

import numpy as np

from mixedwood.data.groups import group_rows
from mixedwood.strategies.base.arrays import Arrays

DROPOUTS = 0.05  # the share of a positive feature's values that may be 0
LOGS_IN_WORDS = "positive features were logged where that made the training cases less skewed"
FEWEST_CASES = 8  # of a subject, to tell how their values are spread
FEWEST_VOTERS, MOST_VOTERS = 3, 20  # with fewer subjects there is no majority, and more would only take time


class Logs(NamedTuple):
    """Which features to log."""

    logged: np.ndarray  # (features,) bool
    floors: np.ndarray  # (features,) what stands in for a later value that has no logarithm

    def arrays(self) -> Arrays:
        return {"logs.logged": self.logged, "logs.floors": self.floors}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Logs:
        return cls(arrays["logs.logged"], arrays["logs.floors"])

    def apply(self, features: np.ndarray) -> np.ndarray:
        """(cases, features): a copy, with the chosen features logged."""
        values = np.where(self.logged & (features <= 0), self.floors, features).astype(float, copy=False)
        return np.log(values, out=values, where=self.logged)


def _skewness(values: np.ndarray) -> np.ndarray:
    """(features,) without its sign, and 0 for a constant feature."""
    centred = values - values.mean(axis=0)
    deviations = centred.std(axis=0)
    centred /= np.where(deviations > 0, deviations, np.inf)
    return np.abs((centred * centred * centred).mean(axis=0))


def _floors(features: np.ndarray) -> np.ndarray:
    """(features,) the least positive values, or 1 where there is none."""
    floors = np.where(features > 0, features, np.inf).min(axis=0)
    return np.where(np.isfinite(floors), floors, 1.0)


def _is_positive(features: np.ndarray) -> np.ndarray:
    """(features,) but for dropouts."""
    lowest = features.min(axis=0)
    if lowest.all():
        return lowest > 0
    return (lowest >= 0) & ((features == 0).sum(axis=0) <= max(1, DROPOUTS * len(features)))


def _is_less_skewed_logged(features: np.ndarray) -> np.ndarray:
    """(features,)"""
    values = np.maximum(features, _floors(features))
    # A feature with two values is equally skewed either way, and rounding must not decide.
    return _skewness(np.log(values)) < _skewness(values) - 1e-9


def choose_logs(features: np.ndarray, subjects: np.ndarray | None = None) -> Logs:
    """Choose the positive features that a logarithm makes less skewed.

    Among several subjects the majority decides, so that no single row or person can.

    Parameters
    ----------
    features : (cases, features) array
        Training cases only, and at least one.
    subjects : (cases,) array, optional
    """
    groups = [] if subjects is None else [features[rows] for rows in group_rows(subjects) if len(rows) >= FEWEST_CASES]
    may_dissent = max(1, len(groups) // 10)
    if len(groups) < FEWEST_VOTERS:
        groups, may_dissent = [features], 0
    is_positive = np.array([_is_positive(group) for group in groups])
    logged = (~is_positive).sum(axis=0) <= may_dissent
    if logged.any():
        voters = slice(None, None, math.ceil(len(groups) / MOST_VOTERS))
        is_better = np.array([_is_less_skewed_logged(group) for group in groups[voters]]) & is_positive[voters]
        logged &= is_better.sum(axis=0) > is_positive[voters].sum(axis=0) / 2
    return Logs(logged, _floors(features))
