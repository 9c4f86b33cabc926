"""Send rows down trees one at a time. It needs no ranks, so it beats voting.py on few rows, or very wide ones."""

import numpy as np

from mixedwood.kernel.growing import LEAF, Trees
from mixedwood.kernel.jit import entry, inner


@inner
def _find_leaves(trees: Trees, row: np.ndarray, nodes: np.ndarray, leaves: np.ndarray) -> None:
    """Fill `leaves` with those that the row reaches, in no set order. `nodes` is room for one node of each tree.

    All the trees take each step together, so that none waits for its own last step. Whether a node is a leaf cannot
    be predicted, so each step writes past the end of both lists, and only one of them grows.
    """
    for tree, root in enumerate(trees.roots):
        nodes[tree] = root
    walking, arrived = np.uint64(len(trees.roots)), np.uint64(0)
    while walking:
        going_on = np.uint64(0)
        for place in range(walking):
            node = nodes[place]
            feature = trees.feature[node]
            goes_right = row[np.uint64(max(feature, 0))] > trees.threshold[node]
            leaves[arrived], nodes[going_on] = node, node + np.uint64(trees.target[node]) + np.uint64(goes_right)
            arrived += np.uint64(feature == LEAF)
            going_on += np.uint64(feature != LEAF)
        walking = going_on


@entry
def walk_trees(trees: Trees, features: np.ndarray, votes: np.ndarray) -> None:
    """Add to `votes`, (classes, rows), every tree's vote on `features`, (rows, features)."""
    nodes, leaves = np.empty(len(trees.roots), np.uint64), np.empty(len(trees.roots), np.uint64)
    for row in range(len(features)):
        _find_leaves(trees, features[row], nodes, leaves)
        for leaf in leaves:
            votes[np.uint64(trees.target[leaf]), row] += 1
