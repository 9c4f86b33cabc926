"""Count the votes of trees and of weighted forests, and break ties. kernel/voting.py says what ballots are."""

import hashlib
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from mixedwood.data.batches import as_features, row_batches
from mixedwood.data.cohort import Cohort
from mixedwood.kernel.draws import random_key
from mixedwood.kernel.growing import Trees
from mixedwood.kernel.ranks import Ranked, Scale, align, rank_features
from mixedwood.kernel.voting import cast_ballots, tally
from mixedwood.kernel.walking import walk_trees
from mixedwood.parallel.workers import Workers, serial

# What it costs to rank one value, and to find one node's threshold among the ranks, in steps of a row down a tree.
STEPS_A_VALUE, STEPS_A_NODE = 5, 4
Forest = list[Trees]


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


def _walk_forest(forest: Forest, features: np.ndarray, classes: int) -> np.ndarray:
    """(classes, rows): the votes of `poll_trees`, from features that have not been ranked."""
    votes = np.zeros((classes, len(features)), np.int32)
    for trees in forest:
        walk_trees(trees, features, votes)
    return votes


def _is_worth_ranking(forests: Iterable[Forest], features: np.ndarray) -> bool:
    """Ranked rows go down a tree almost for nothing, but ranking takes time for each value and each node."""
    sizes = [(len(trees.roots), len(trees.feature)) for forest in forests for trees in forest]
    steps = sum(trees * math.log2(1 + nodes / trees) for trees, nodes in sizes)
    return len(features) * steps > STEPS_A_VALUE * features.size + STEPS_A_NODE * sum(nodes for _, nodes in sizes)


class Mixture(NamedTuple):
    forests: dict[str, Forest]  # by name; subjects who use the same forest share its trees
    weights: dict[str, int]  # by the same names
    classes: int
    scale: Scale | None = None  # the subject's, if some of the forests see aligned features
    class_weights: dict[str, np.ndarray] = {}  # by name, what a vote for each class counts, if not 1

    def _poll_rows(self, features: np.ndarray) -> np.ndarray:
        features = as_features(features)
        if self.scale is not None:
            features = align(self.scale, features)  # this only adds columns, so plain forests can read it too
        queries = rank_features(features) if _is_worth_ranking(self.forests.values(), features) else None
        rows = np.arange(len(features))
        votes = np.zeros((self.classes, len(rows)), float if self.class_weights else np.int64)
        for name, weight in self.weights.items():
            if queries is None:
                polled = np.int64(weight) * _walk_forest(self.forests[name], features, self.classes)
            else:
                polled = np.int64(weight) * poll_trees(self.forests[name], queries, rows, self.classes)
            votes += polled * self.class_weights[name][:, None] if self.class_weights else polled
        return votes.T

    def votes(self, features: np.ndarray, workers: Workers = serial) -> np.ndarray:
        """(rows, classes), whole numbers unless classes have weights."""
        jobs = [(features[batch],) for batch in row_batches(*features.shape)]
        if len(jobs) == 1:
            return self._poll_rows(features)
        return np.concatenate(list(workers(Mixture._poll_rows, self, jobs)))


def draw_tie_order(cohort: Cohort, seed: int) -> np.ndarray:
    """(classes, cases): a random order of the classes for each case. Of tied classes, the highest wins."""
    draws = []
    for name, cases in zip(cohort.subjects, cohort.sizes, strict=True):
        generator = np.random.Philox(key=int(random_key(seed, "ties", (name,))))
        draws.append(generator.random_raw((cases, len(cohort.classes))))
    return np.ascontiguousarray(np.concatenate(draws).argsort(axis=1).T)


def winners_of_cases(votes: np.ndarray, tie_order: np.ndarray) -> np.ndarray:
    """Each case's class, from votes and a tie order of shape (cases, classes)."""
    is_leading = votes == votes.max(axis=1, keepdims=True)
    return np.where(is_leading, tie_order, -1).argmax(axis=1)


def winners_of_new_rows(votes: np.ndarray, features: np.ndarray, seed: int) -> np.ndarray:
    """Each row's class. A tie's draw is keyed on the row's digits, not on its place or its power of two."""
    is_leading = votes == votes.max(axis=1, keepdims=True)
    classes = is_leading.argmax(axis=1)
    for row in np.flatnonzero(is_leading.sum(axis=1) > 1):
        mantissas, _ = np.frexp(as_features(features[row]))
        digits = hashlib.sha256(mantissas.tobytes()).hexdigest()
        tied = np.flatnonzero(is_leading[row])
        classes[row] = tied[int(random_key(seed, "ties", digits)) % len(tied)]
    return classes
