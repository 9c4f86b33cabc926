"""Logarithms of the features that are more nearly Gaussian that way, as powers are."""

from typing import NamedTuple

import numpy as np


class Logs(NamedTuple):
    """Which features to log."""

    logged: np.ndarray  # (features,) bool
    floors: np.ndarray  # (features,) what stands in for a later value that has no logarithm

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


def choose_logs(features: np.ndarray) -> Logs:
    """Choose the positive features that a logarithm makes less skewed.

    Parameters
    ----------
    features : (cases, features) array
        Training cases only, and at least one.
    """
    floors = features.min(axis=0)
    positive = Logs(floors > 0, floors)
    # A feature with two values is equally skewed either way, and rounding must not decide.
    less_skewed = _skewness(positive.apply(features)) < _skewness(features) - 1e-9
    return Logs(positive.logged & less_skewed, floors)
