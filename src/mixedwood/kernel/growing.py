"""Grow Breiman's classification trees. A tree depends on its key and on the cases in its bag, and no others."""

from typing import NamedTuple

import numpy as np

from mixedwood.kernel.draws import draw, draw_bag, draw_below
from mixedwood.kernel.jit import entry, inner
from mixedwood.kernel.lanes import LANES, WORD, aligned_zeros
from mixedwood.kernel.ranks import Ranked
from mixedwood.kernel.sorting import BLOCK
from mixedwood.kernel.splitting import CASE_SHIFT, CLASS, CLASS_SHIFT, COPIES, Scratch, best_split

LEAF = -1


class Training(NamedTuple):
    """Labelled cases, with each feature ranked once for all trees."""

    ranked: Ranked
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


@inner
def midpoint(lower: float, upper: float) -> float:
    middle = lower / 2 + upper / 2  # the sum of two large values would overflow
    return middle if lower <= middle < upper else lower


@inner
def _class_of(member: np.uint32) -> np.uint32:
    return (member & CLASS) >> CLASS_SHIFT


@inner
def _count_classes(members: np.ndarray, scratch: Scratch) -> tuple[int, int]:
    """Fill in the node's labels and totals; give its weight and how many classes it has."""
    place, previous, weight = np.uint64(0), _class_of(members[0]), 0
    # A running sum, since adding to a total in memory would make each member wait for the one before.
    for row in range(len(members)):
        label = _class_of(members[row])
        place += np.uint64(label != previous)
        weight += members[row] & COPIES
        scratch.labels[place], scratch.totals[place], previous = label, weight, label
    for later in range(np.int64(place), 0, -1):
        scratch.totals[later] -= scratch.totals[later - 1]
    return weight, int(np.int64(place)) + 1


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
def _partition(members: np.ndarray, ranks: np.ndarray, below: int, going_left: int, children: np.ndarray) -> None:
    """Copy the members of rank `below` or less to the front of `children`, and the rest behind, each in order."""
    left, right = np.uint64(0), np.uint64(going_left)
    for row in range(len(members)):
        member = members[row]
        goes_left = ranks[np.uint64(member >> CASE_SHIFT)] <= below
        children[left if goes_left else right] = member
        left, right = left + np.uint64(goes_left), right + np.uint64(not goes_left)


@inner
def _grow_tree(
    training: Training, scratch: Scratch, bags: np.ndarray, spans: np.ndarray, key: np.uint64, trees: Trees, root: int
) -> int:
    """Write one tree at `root`, level by level; give its number of nodes.

    `spans` says where in `bags` each node's members are, in the order of their classes. The caller fills in the
    root's. Levels take the two halves of `bags` in turn.
    """
    if spans[0, 1] == 0:  # a subject's only case is left out, so all the classes tie
        scratch.totals[:] = 0
        trees.feature[root], trees.threshold[root] = LEAF, 0.0
        trees.target[root] = _majority(scratch.totals, draw(key, 0))
        return 1
    ranks, values = training.ranked
    for feature in range(len(ranks)):
        scratch.features[feature] = feature
    half = len(bags) // 2
    node, nodes = 0, 1
    while node < nodes:
        start, stop = spans[node, 0], spans[node, 1]
        members, at = bags[start:stop], root + node
        trees.feature[at], trees.threshold[at], trees.target[at] = LEAF, 0.0, _class_of(members[0])
        if _class_of(members[0]) != _class_of(members[len(members) - 1]):
            node_key = draw(key, node)
            weight, classes = _count_classes(members, scratch)
            feature, going_left, below, above = best_split(scratch, ranks, members, weight, classes, node_key)
            if feature == LEAF:
                trees.target[at] = scratch.labels[_majority(scratch.totals[:classes], node_key)]
            else:
                trees.feature[at], trees.target[at] = feature, nodes - node
                trees.threshold[at] = midpoint(values[feature, below], values[feature, above])
                first = start + half if start < half else start - half
                _partition(members, ranks[feature], below, going_left, bags[first:])
                spans[nodes, 0], spans[nodes, 1] = first, first + going_left
                spans[nodes + 1, 0], spans[nodes + 1, 1] = first + going_left, first + len(members)
                nodes += 2
        node += 1
    return nodes


@inner
def _order_by_class(training: Training, cases: np.ndarray, order: np.ndarray) -> None:
    filled = 0
    for label in range(training.classes):
        for row in range(len(cases)):
            if training.labels[cases[row]] == label:
                order[filled] = row
                filled += 1


@inner
def _pack_bag(
    training: Training, cases: np.ndarray, order: np.ndarray, copies: np.ndarray, bag: np.ndarray
) -> np.int64:
    size = np.uint64(0)
    for row in order:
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
        np.empty(len(training.ranked.ranks), np.int64),
        np.zeros(LANES, np.int64),
        aligned_zeros(size + 2 * BLOCK, LANES, np.uint32),
        aligned_zeros(size, LANES, np.float64),
        np.empty(LANES),
        np.empty(LANES, np.uint32),
        np.empty(training.classes, np.int64),
        np.empty(training.classes, np.int64),
        np.zeros(len(training.ranked.ranks)),
    )
    copies = np.empty(size, np.int64)
    order = np.empty(size, np.uint64)
    _order_by_class(training, cases, order)
    bags = np.empty(2 * size, np.uint32)
    spans = np.empty((2 * size + 1, 2), np.int64)
    used = 0
    for tree in range(count):
        tree_key = draw(key, first + tree)
        draw_bag(tree_key, bag_size, copies)
        for row in range(size):
            absent[tree // WORD, row] |= np.uint64(copies[row] == 0) << np.uint64(tree % WORD)
        trees.roots[tree] = used
        spans[0, 0], spans[0, 1] = 0, _pack_bag(training, cases, order, copies, bags)
        used += _grow_tree(training, scratch, bags, spans, tree_key, trees, used)
    grown = Trees(trees.roots, trees.feature[:used].copy(), trees.threshold[:used].copy(), trees.target[:used].copy())
    return Batch(grown, absent, scratch.importance)
