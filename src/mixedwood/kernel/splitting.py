"""Find a node's best Gini split, trying eight features side by side.

A bagged case travels as one uint32: its number, its class, and its copies in the bag, from the high bits
down. With its rank on a feature in place of its number, it is a key that sorts by that feature.

For a node of weight n, with T cases of a class, of which L are among the l on the left, the fall in Gini
impurity is proportional to the sum over classes of (L n - T l)**2 / (l (n - l)). Both parts of that
fraction are whole numbers, so equally good splits compare as equal.
"""

from typing import Any, NamedTuple

import numpy as np

from mixedwood.kernel.draws import draw_below
from mixedwood.kernel.jit import inner
from mixedwood.kernel.lanes import LANES, full, gather, load, store, to_float, where
from mixedwood.kernel.sorting import sort_lanes

# Five bits hold a case's copies: the chance that a bootstrap draws it 32 times is below 1e-35.
CLASS_SHIFT, CASE_SHIFT = 5, 13
# Masks: for the copies, for the class and the copies together, and for the class.
COPIES = (1 << CLASS_SHIFT) - 1
PAYLOAD = (1 << CASE_SHIFT) - 1
CLASS = PAYLOAD - COPIES


class Scratch(NamedTuple):
    """Memory that every node reuses."""

    features: np.ndarray  # (features,) shuffled in place as they are drawn
    columns: np.ndarray  # (LANES,) where each lane's feature starts in the table of ranks
    keys: np.ndarray  # (cases + 2 BLOCK, LANES)
    spread: np.ndarray  # (cases, LANES) the numerator of a cut after each row, in a node with over three classes
    gains: np.ndarray  # (LANES,) of each lane's best cut, negative if there is none
    cuts: np.ndarray  # (LANES,) the last row on the left of that cut
    labels: np.ndarray  # (classes,) first those that the node has, ascending
    totals: np.ndarray  # (classes,) its weight in each of them
    importance: np.ndarray  # (features,) the fall in impurity from all the splits on each so far


@inner
def _draw_features(scratch: Scratch, ranks: np.ndarray, key: np.uint64, drawn: int, count: int) -> None:
    """Go on with a Fisher-Yates shuffle, and give each new feature a lane."""
    features = scratch.features
    for lane in range(count):
        here = np.uint64(drawn + lane)
        there = here + draw_below(key, drawn + lane, len(ranks) - drawn - lane)
        features[here], features[there] = features[there], features[here]
        scratch.columns[lane] = features[here] * ranks.shape[1]


@inner
def _fill_keys(scratch: Scratch, ranks: np.ndarray, members: np.ndarray) -> None:
    columns = load(scratch.columns, 0)
    for row in range(len(members)):
        member = members[row]
        member_ranks = gather(ranks, member >> CASE_SHIFT, columns)
        store(scratch.keys, row * LANES, member_ranks << CASE_SHIFT | (member & PAYLOAD))


@inner
def _class_terms(scratch: Scratch, weight: int, place: int) -> tuple[Any, Any, Any]:
    """One of the node's classes as keys have it, and what a case in it or outside it adds to L n - T l."""
    total = scratch.totals[place]
    label = np.uint32(scratch.labels[place] << CLASS_SHIFT)
    return full(label), full(np.float64(weight - total)), full(np.float64(-total))


@inner
def _excess_added(key: Any, terms: tuple[Any, Any, Any]) -> Any:
    """The change in a class's L n - T l when these cases go to the left."""
    label, inside, outside = terms
    return to_float(key & COPIES) * where(key & CLASS == label, inside, outside)


@inner
def _fill_spread(scratch: Scratch, rows: int, weight: int, classes: int) -> None:
    """The numerator of every cut, class by class."""
    for place in range(classes):
        terms, excess = _class_terms(scratch, weight, place), full(0.0)
        for row in range(rows - 1):
            excess = excess + _excess_added(load(scratch.keys, row * LANES), terms)
            square = excess * excess
            store(scratch.spread, row * LANES, square + load(scratch.spread, row * LANES) if place else square)


@inner
def _find_cuts(scratch: Scratch, rows: int, weight: int, classes: int) -> None:
    """Keep each lane's first best cut between two different values.

    The classes' L n - T l sum to zero, so in the usual node, of two or three classes, one pass finds them all.
    """
    if classes > 3:
        _fill_spread(scratch, rows, weight, classes)
    first_terms, second_terms = _class_terms(scratch, weight, 0), _class_terms(scratch, weight, 1)
    first, second, left = full(0.0), full(0.0), full(0.0)
    best_gain, best_row = full(-1.0), full(np.uint32(0))
    for row in range(rows - 1):
        key = load(scratch.keys, row * LANES)
        if classes == 2:
            first = first + _excess_added(key, first_terms)
            spread = first * first  # the other class would only double every gain
        elif classes == 3:
            first, second = first + _excess_added(key, first_terms), second + _excess_added(key, second_terms)
            spread = first * first + second * second + (first + second) * (first + second)
        else:
            spread = load(scratch.spread, row * LANES)
        left = left + to_float(key & COPIES)
        rises = load(scratch.keys, (row + 1) * LANES) > key | PAYLOAD
        gain = where(rises, spread / (left * (full(np.float64(weight)) - left)), full(-1.0))
        best_row = where(gain > best_gain, full(np.uint32(row)), best_row)
        best_gain = max(gain, best_gain)
    store(scratch.gains, 0, best_gain)
    store(scratch.cuts, 0, best_row)


@inner
def _best_lane(gains: np.ndarray, count: int) -> int:
    best, best_gain = 0, gains[0]
    for lane in range(1, count):
        best = lane if gains[lane] > best_gain else best
        best_gain = max(best_gain, gains[lane])
    return best


@inner
def best_split(
    scratch: Scratch, ranks: np.ndarray, members: np.ndarray, weight: int, classes: int, key: np.uint64
) -> tuple[int, int, int, int]:
    """The feature to split on, or -1 if none can; the members that go left; the ranks on either side of the cut."""
    rows, tries = len(members), int(np.sqrt(len(ranks)))
    gain, feature, row, below, above = -1.0, -1, 0, 0, 0
    drawn = 0
    while drawn < tries or (feature < 0 and drawn < len(ranks)):
        count = min(LANES, max(tries - drawn, 1))
        _draw_features(scratch, ranks, key, drawn, count)
        _fill_keys(scratch, ranks, members)
        sort_lanes(scratch.keys, rows)
        _find_cuts(scratch, rows, weight, classes)
        lane = _best_lane(scratch.gains, count)
        if scratch.gains[lane] > gain:
            gain, feature, row = scratch.gains[lane], scratch.features[drawn + lane], scratch.cuts[lane]
            below, above = int(scratch.keys[row, lane]), int(scratch.keys[row + 1, lane])
        drawn += count
    if feature >= 0:
        scratch.importance[feature] += gain * (2 if classes == 2 else 1) / weight
    return feature, row + 1, below >> CASE_SHIFT, above >> CASE_SHIFT
