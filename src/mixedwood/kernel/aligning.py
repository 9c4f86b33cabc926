"""Put subjects on one scale: where does a value stand among the subject's own?"""

from typing import NamedTuple

import numpy as np

from mixedwood.kernel.jit import entry, inner


class Scale(NamedTuple):
    """A subject's distribution of each feature, with every class given the same weight."""

    values: np.ndarray  # (features, cases) ascending
    below: np.ndarray  # (features, cases + 1) the share of the weight before each position, less a half


def scale_of(features: np.ndarray, labels: np.ndarray) -> Scale:
    """The scale of one subject's `features`, (cases, features), whose `labels`, (cases,), count from 0."""
    columns = np.ascontiguousarray(features.T)
    order = np.argsort(columns, axis=1, kind="stable")
    weights = 2**30 // np.bincount(labels)[labels]  # whole numbers, so that their sums are exact
    below = np.zeros((len(columns), len(labels) + 1))
    below[:, 1:] = weights[order].cumsum(axis=1)
    below /= max(1, weights.sum())
    if len(labels):  # a scale without cases puts every value in the middle, at zero
        below -= 0.5
    return Scale(np.take_along_axis(columns, order, axis=1), below)


@inner
def _count_up_to(values: np.ndarray, limit: float) -> int:
    """Bisection, in a form that compiles without branches."""
    start, length = 0, len(values)
    while length:
        half = (length + 1) // 2
        start += half * (values[start + half - 1] <= limit)
        length -= half
    return start


@entry
def align(scale: Scale, features: np.ndarray) -> np.ndarray:
    """(cases, 2 features): the features as they are, then their mid-ranks on the scale, from -1 to 1."""
    cases, width = features.shape
    aligned = np.empty((cases, 2 * width))
    for feature in range(width):
        values, below = scale.values[feature], scale.below[feature]
        for case in range(cases):
            value = aligned[case, feature] = features[case, feature]
            under = _count_up_to(values, np.nextafter(value, -np.inf))
            aligned[case, width + feature] = below[under] + below[_count_up_to(values, value)]
    return aligned
