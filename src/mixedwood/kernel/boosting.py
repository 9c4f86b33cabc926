"""Discrete AdaBoost with stumps (Freund and Schapire, 1997), eight fits side by side.

Fits on different subsets share one sort: a case that a fit leaves out has weight zero in its lane. Weights
carry their case's sign, so a running sum along a feature gives the *edge*, 1 - 2 error, of every cut.
"""

from typing import NamedTuple

import numpy as np

from mixedwood.kernel.growing import midpoint
from mixedwood.kernel.jit import entry, inner
from mixedwood.kernel.lanes import LANES, aligned_zeros, full, load, store

# Edges this close are equal, so that the order of a sum never picks the stump: the first column does.
SAME_EDGE = 1e-11
NONE = -1


class Sorted(NamedTuple):
    order: np.ndarray  # (features, cases) uint32: the cases by value
    values: np.ndarray  # (features, cases) ascending
    rises: np.ndarray  # (features, cases) whether the next value is larger
    signs: np.ndarray  # (cases,) -1.0 or 1.0


class Stumps(NamedTuple):
    """Each of shape (fits, rounds)."""

    feature: np.ndarray  # NONE once the fit has ended
    threshold: np.ndarray
    vote: np.ndarray  # added to the margin of larger values, and taken from that of the others


def sort_features(features: np.ndarray, labels: np.ndarray) -> Sorted:
    """`features` is finite float64 of shape (cases, features), and `labels` are 0 and 1."""
    columns = np.ascontiguousarray(features.T)
    order = np.argsort(columns, axis=1, kind="stable")
    values = np.take_along_axis(columns, order, axis=1)
    rises = np.zeros(values.shape, bool)
    rises[:, :-1] = values[:, 1:] > values[:, :-1]
    return Sorted(order.astype(np.uint32), values, rises, 2.0 * labels - 1)


@inner
def _bound_edges(data: Sorted, columns: np.ndarray, weights: np.ndarray, bounds: np.ndarray) -> None:
    """Each feature's best edge in each lane, counting also cuts that leave one side empty."""
    for place, column in enumerate(columns):
        order, rises = data.order[column], data.rises[column]
        left, highest, lowest = full(0.0), full(0.0), full(0.0)
        for position in range(len(order)):
            left = left + load(weights, order[position] * LANES)
            if rises[position]:
                highest, lowest = max(highest, left), min(lowest, left)
        store(bounds, place * LANES, max(highest * 2.0 - left, left - lowest * 2.0))


@inner
def _best_cut(data: Sorted, column: int, weights: np.ndarray, total: float) -> tuple[float, float, float]:
    """One fit's first best cut on a feature: the edge of voting 1 above it, and the values on either side."""
    order, values = data.order[column], data.values[column]
    edge, below, above = 0.0, 0.0, 0.0
    left, previous = 0.0, np.inf
    for position in range(len(order)):
        weight = weights[order[position]]
        if weight != 0:
            if abs(total - 2 * left) > abs(edge) + SAME_EDGE and values[position] > previous:
                edge, below, above = total - 2 * left, previous, values[position]
            left, previous = left + weight, values[position]
    return edge, below, above


@inner
def _first_highest(bounds: np.ndarray) -> int:
    best, highest = 0, bounds[0]
    for place in range(1, len(bounds)):
        if bounds[place] > highest + SAME_EDGE:
            best, highest = place, bounds[place]
    return best


@inner
def _best_stump(data: Sorted, columns: np.ndarray, weights: np.ndarray, bounds: np.ndarray) -> tuple[int, float, float]:
    """Its feature, threshold and edge. A bound that rested on an empty side is corrected, and the next one tried."""
    total = 0.0
    for weight in weights:
        total += weight
    while True:
        place = _first_highest(bounds)
        edge, below, above = _best_cut(data, columns[place], weights, total)
        if abs(edge) + 2 * SAME_EDGE >= bounds[place]:
            return columns[place], midpoint(below, above), edge
        bounds[place] = abs(edge)


@inner
def _reweight(data: Sorted, column: int, threshold: float, side: float, weights: np.ndarray) -> float:
    """Give the stump's mistakes half of all the weight, and return the error that they had."""
    order, values = data.order[column], data.values[column]
    error = 0.0
    for position in range(len(order)):
        agreement = weights[order[position]] * (side if values[position] > threshold else -side)
        error -= min(agreement, 0.0)
    if error > 0:
        wrong, right = 0.5 / error, 0.5 / (1 - error)
        for position in range(len(order)):
            agreement = weights[order[position]] * (side if values[position] > threshold else -side)
            weights[order[position]] *= wrong if agreement < 0 else right
    return error


@inner
def _add_stump(
    data: Sorted, columns: np.ndarray, weights: np.ndarray, bounds: np.ndarray, stumps: Stumps, fit: int, step: int
) -> bool:
    """One round of one fit; gives whether it goes on."""
    column, threshold, edge = _best_stump(data, columns, weights, bounds)
    if edge == 0:
        return False
    side = 1.0 if edge > 0 else -1.0
    error = _reweight(data, column, threshold, side, weights)
    stumps.feature[fit, step], stumps.threshold[fit, step] = column, threshold
    # A stump without error would have infinite weight. It is the first and the last, so any weight will do.
    stumps.vote[fit, step] = side * (0.5 * np.log((1 - error) / error) if error > 0 else 1.0)
    return error > 0


@entry
def boost(data: Sorted, columns: np.ndarray, included: np.ndarray, rounds: int) -> Stumps:
    """One fit on `columns` for each row of `included`, (fits, cases), which marks its cases."""
    fits, cases = included.shape
    stumps = Stumps(np.full((fits, rounds), NONE), np.zeros((fits, rounds)), np.zeros((fits, rounds)))
    weights = aligned_zeros(cases, LANES, np.float64)
    bounds = np.empty((len(columns), LANES))
    going = np.empty(LANES, np.bool_)
    for first in range(0, fits if len(columns) else 0, LANES):
        lanes = min(LANES, fits - first)
        for lane in range(lanes):
            going[lane], size = True, included[first + lane].sum()
            for case in range(cases):
                weights[case, lane] = data.signs[case] / size if included[first + lane, case] else 0.0
        for step in range(rounds):
            _bound_edges(data, columns, weights, bounds)
            for lane in range(lanes):
                if going[lane]:
                    going[lane] = _add_stump(
                        data, columns, weights[:, lane], bounds[:, lane], stumps, first + lane, step
                    )
    return stumps
