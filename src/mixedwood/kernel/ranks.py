"""Features as ranks, which are sorted and compared far quicker than the values, and with the same outcome."""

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
