"""Count the votes of trees. kernel/voting.py says what ballots are."""

from collections.abc import Iterable

import numpy as np

from mixedwood.kernel.growing import Trees
from mixedwood.kernel.ranks import Ranked
from mixedwood.kernel.voting import cast_ballots, tally


def every_tree(ballots: np.ndarray) -> np.ndarray:
    """The selection, for `tally`, of one forest with all the trees."""
    return np.full((1, len(ballots)), ~np.uint64(0))


def count_votes(ballots: np.ndarray) -> np.ndarray:
    """(classes, cases)"""
    return tally(ballots, every_tree(ballots))[0]


def poll_trees(forest: Iterable[Trees], queries: Ranked, rows: np.ndarray, classes: int) -> np.ndarray:
    """(classes, rows): every tree's vote on these rows of the queries."""
    votes = np.zeros((classes, len(rows)), np.int32)
    for trees in forest:
        votes += count_votes(cast_ballots(trees, queries, rows, classes))
    return votes
