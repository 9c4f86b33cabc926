"""Features as ranks: among all cases, which sort far quicker than values, and on one subject's own scale."""

from typing import NamedTuple

import numpy as np

from mixedwood.kernel.jit import entry, inner


class Ranked(NamedTuple):
    ranks: np.ndarray  # (features, rows) how many of the feature's values are smaller
    values: np.ndarray  # (features, rows) ascending


@entry
def _fill_ranks(columns: np.ndarray, order: np.ndarray, ranked: Ranked) -> None:
    for feature in range(len(columns)):
        rank, previous = 0, -np.inf
        for position, row in enumerate(order[feature]):
            value = columns[feature, np.uint64(row)]
            rank, previous = position if value > previous else rank, value
            ranked.ranks[feature, np.uint64(row)], ranked.values[feature, position] = rank, value


def rank_features(features: np.ndarray) -> Ranked:
    """`features` is finite float64 of shape (rows, features)."""
    columns = np.array(features.T, order="C")
    # The kernel waits for ranks to come from memory, so they take as little of it as they can.
    ranks = np.empty(columns.shape, np.uint16 if len(features) < 2**16 else np.uint32)
    ranked = Ranked(ranks, np.empty_like(columns))
    _fill_ranks(columns, np.argsort(columns, axis=1), ranked)
    return ranked


@inner
def count_up_to(values: np.ndarray, features: np.ndarray, limits: np.ndarray, counts: np.ndarray) -> None:
    """Fill `counts` with how many of each feature's `values`, which ascend, are at most its limit.

    All the bisections take each step together, so that none waits for its own last step.
    """
    counts[:] = 0
    length = values.shape[1]
    while length:
        half = (length + 1) // 2
        for item in range(len(counts)):
            middle = values[np.uint64(features[item]), np.uint64(counts[item] + half - 1)]
            counts[item] += half * (middle <= limits[item])
        length -= half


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
