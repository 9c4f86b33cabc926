"""Put subjects on one scale: where does a value stand among the subject's own?"""

from typing import NamedTuple

import numpy as np

from mixedwood.kernel.jit import entry
from mixedwood.kernel.ranks import count_up_to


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


@entry
def align(scale: Scale, features: np.ndarray) -> np.ndarray:
    """(cases, 2 features): the features as they are, then their mid-ranks on the scale, from -1 to 1."""
    cases, width = features.shape
    aligned = np.empty((cases, 2 * width))
    every_feature, just_below = np.arange(width), np.empty(width)
    smaller, no_larger = np.empty(width, np.int64), np.empty(width, np.int64)
    for case in range(cases):
        for feature in range(width):
            just_below[feature] = np.nextafter(features[case, feature], -np.inf)
        count_up_to(scale.values, every_feature, just_below, smaller)
        count_up_to(scale.values, every_feature, features[case], no_larger)
        for feature in range(width):
            below = scale.below[feature]
            aligned[case, feature] = features[case, feature]
            aligned[case, width + feature] = below[smaller[feature]] + below[no_larger[feature]]
    return aligned
