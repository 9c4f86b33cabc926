"""Grow Breiman's classification trees. A tree depends on its key and on the cases in its bag, and no others."""

from typing import NamedTuple

import numpy as np

from mixedwood.kernel.draws import draw, draw_bag, draw_below
from mixedwood.kernel.jit import entry, inner
from mixedwood.kernel.lanes import LANES, WORD, aligned_zeros
from mixedwood.kernel.sorting import BLOCK
from mixedwood.kernel.splitting import CASE_SHIFT, CLASS, CLASS_SHIFT, COPIES, Scratch, best_split

LEAF = -1


class Training(NamedTuple):
    """Labelled cases, with each feature ranked once for all trees."""

    ranks: np.ndarray  # (features, cases) uint32, shifted by CASE_SHIFT; equal values share a rank
    values: np.ndarray  # (features, cases) the value at each rank
    labels: np.ndarray  # (cases,)
    classes: int


class Trees(NamedTuple):
    """The nodes of many trees, end to end."""

    roots: np.ndarray  # (trees,)
    feature: np.ndarray  # (nodes,) or LEAF
    threshold: np.ndarray  # (nodes,) larger values go right
    target: np.ndarray  # (nodes,) a leaf's class, or how far ahead the left child is; the right one is next


class Batch(NamedTuple):
    trees: Trees
    absent: np.ndarray  # (words, cases) a bit for each tree whose bag misses the case
    importance: np.ndarray  # (features,) the fall in Gini impurity, times cases, over all the trees


def rank_features(features: np.ndarray, labels: np.ndarray, classes: int) -> Training:
    """`features` is finite float64 of shape (cases, features), and `labels` count from 0."""
    columns = np.ascontiguousarray(features.T)
    order = np.argsort(columns, axis=1)
    values = np.take_along_axis(columns, order, axis=1)
    positions = np.zeros(columns.shape, np.uint32)
    is_new_value = values[:, 1:] != values[:, :-1]
    positions[:, 1:] = np.where(is_new_value, np.arange(1, len(features), dtype=np.uint32), 0)
    # Equal values all take the position of the first of them.
    sorted_ranks = np.maximum.accumulate(positions, axis=1)
    ranks = np.empty_like(positions)
    np.put_along_axis(ranks, order, sorted_ranks << CASE_SHIFT, axis=1)
    return Training(ranks, values, labels.astype(np.int64), classes)


@inner
def midpoint(lower: float, upper: float) -> float:
    middle = lower / 2 + upper / 2  # the sum of two large values would overflow
    return middle if lower <= middle < upper else lower


@inner
def _count_classes(members: np.ndarray, totals: np.ndarray) -> tuple[int, int]:
    """Fill `totals`; give the node's weight and how many classes it has."""
    totals[:] = 0
    for member in members:
        totals[np.uint64((member & CLASS) >> CLASS_SHIFT)] += member & COPIES
    weight, classes = 0, 0
    for total in totals:
        weight += total
        classes += total > 0
    return weight, classes


@inner
def _majority(totals: np.ndarray, key: np.uint64) -> int:
    """The heaviest class. The n-th of tied classes takes over with chance 1/n, so each is as likely."""
    winner, tied = 0, 1
    for label in range(1, len(totals)):
        if totals[label] > totals[winner]:
            winner, tied = label, 1
        elif totals[label] == totals[winner]:
            tied += 1
            winner = label if draw_below(key, -tied, tied) == 0 else winner
    return winner


@inner
def _partition(members: np.ndarray, ranks: np.ndarray, below: int) -> np.int64:
    """Move the members of rank `below` or less to the front, without branching; give their number."""
    left = np.uint64(0)
    for row in range(len(members)):
        member = members[row]
        members[row] = members[left]
        members[left] = member
        left += np.uint64(ranks[np.uint64(member >> CASE_SHIFT)] <= below << CASE_SHIFT)
    return np.int64(left)


@inner
def _grow_tree(
    training: Training,
    scratch: Scratch,
    bag: np.ndarray,
    spans: np.ndarray,
    key: np.uint64,
    trees: Trees,
    root: int,
) -> int:
    """Write one tree at `root`, level by level; give its number of nodes. `spans` maps nodes to parts of `bag`."""
    for feature in range(len(training.ranks)):
        scratch.features[feature] = feature
    spans[0, 0], spans[0, 1] = 0, len(bag)
    node, nodes = 0, 1
    while node < nodes:
        start, stop = spans[node, 0], spans[node, 1]
        members, node_key, at = bag[start:stop], draw(key, node), root + node
        weight, classes = _count_classes(members, scratch.totals)
        feature, below, above = LEAF, 0, 0
        if classes > 1:
            feature, below, above = best_split(scratch, training.ranks, members, weight, classes, node_key)
        trees.feature[at] = feature
        if feature == LEAF:
            trees.threshold[at], trees.target[at] = 0.0, _majority(scratch.totals, node_key)
        else:
            trees.threshold[at] = midpoint(training.values[feature, below], training.values[feature, above])
            trees.target[at] = nodes - node
            middle = start + _partition(members, training.ranks[feature], below)
            spans[nodes, 0], spans[nodes, 1] = start, middle
            spans[nodes + 1, 0], spans[nodes + 1, 1] = middle, stop
            nodes += 2
        node += 1
    return nodes


@inner
def _pack_bag(training: Training, cases: np.ndarray, copies: np.ndarray, bag: np.ndarray) -> np.int64:
    size = np.uint64(0)
    for row in range(len(cases)):
        case = np.uint64(cases[row])
        bag[size] = cases[row] << CASE_SHIFT | training.labels[case] << CLASS_SHIFT | copies[row]
        size += np.uint64(copies[row] > 0)
    return np.int64(size)


@entry
def grow_trees(training: Training, cases: np.ndarray, bag_size: int, key: np.uint64, first: int, count: int) -> Batch:
    """Trees `first` to `first + count - 1` of the forest with this key, on bags drawn from `cases`."""
    size = len(cases)
    room = count * (2 * size + 1)
    trees = Trees(np.empty(count, np.int64), np.empty(room, np.int32), np.empty(room), np.empty(room, np.int32))
    absent = np.zeros(((count + WORD - 1) // WORD, size), np.uint64)
    scratch = Scratch(
        np.empty(len(training.ranks), np.int64),
        np.zeros(LANES, np.int64),
        np.empty((size + BLOCK, LANES), np.uint32),
        aligned_zeros(size, LANES),
        np.empty(LANES),
        np.empty(LANES, np.uint32),
        np.empty(training.classes, np.int64),
        np.zeros(len(training.ranks)),
    )
    copies = np.empty(size, np.int64)
    bag = np.empty(size, np.uint32)
    spans = np.empty((2 * size + 1, 2), np.int64)
    used = 0
    for tree in range(count):
        tree_key = draw(key, first + tree)
        draw_bag(tree_key, bag_size, copies)
        for row in range(size):
            absent[tree // WORD, row] |= np.uint64(copies[row] == 0) << np.uint64(tree % WORD)
        trees.roots[tree] = used
        members = bag[: _pack_bag(training, cases, copies, bag)]
        used += _grow_tree(training, scratch, members, spans, tree_key, trees, used)
    grown = Trees(trees.roots, trees.feature[:used].copy(), trees.threshold[:used].copy(), trees.target[:used].copy())
    return Batch(grown, absent, scratch.importance)
