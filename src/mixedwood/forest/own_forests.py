"""A subject's own forest with some of their cases held out, and what the fold knows about the other forests."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from mixedwood.data.cohort import Cohort, Group, HoldOut
from mixedwood.forest.forests import Forests, Poll, every_tree
from mixedwood.kernel.deciding import decide
from mixedwood.kernel.pool import assign_trees
from mixedwood.kernel.ranking import Standings, order_donors, rank_forests
from mixedwood.kernel.voting import tally
from mixedwood.parallel.workers import Workers, serial

# Folds are tallied together, up to about this many counts, so that the ballots are read once from memory.
BATCH_COUNTS = 100_000


class Fold(NamedTuple):
    subject: int
    held_out: np.ndarray  # positions among the subject's cases
    ballots: np.ndarray  # on the subject's cases; all the folds of a pool share them
    trees: np.ndarray  # (1, words) which of the trees are this fold's forest
    transfer: np.ndarray | None  # (subjects,) that forest's error on each subject, if scores are needed

    def votes(self) -> np.ndarray:
        """(classes, cases): out of bag on the training cases, and from the whole forest on the held-out ones."""
        return tally(self.ballots, self.trees)[0]


def error_rates(cohort: Cohort, predicted: np.ndarray) -> np.ndarray:
    """Errors by subject, from classes of shape (..., cases). A -1 is left out; with nothing else it ranks last."""
    counted = predicted >= 0
    wrong = np.add.reduceat(counted & (predicted != cohort.labels), cohort.starts[:-1], axis=-1, dtype=int)
    cases = np.add.reduceat(counted, cohort.starts[:-1], axis=-1, dtype=int)
    return np.divide(wrong, cases, out=np.full(cases.shape, np.inf), where=cases > 0)


def _transfer(forests: Forests, ballots: np.ndarray, trees: np.ndarray, held_out: list[np.ndarray]) -> list:
    """For each fold, its forest's errors on all subjects, leaving out the fold's own held-out cases."""
    errors: list[np.ndarray] = []
    step = max(1, BATCH_COUNTS // ballots[0].size)
    for first in range(0, len(trees), step):
        predicted = np.array(
            [decide(votes, forests.tie_order) for votes in tally(ballots, trees[first : first + step])]
        )
        for classes, cases in zip(predicted, held_out[first : first + step], strict=True):
            classes[cases] = -1
        errors.extend(error_rates(forests.cohort, predicted))
    return errors


def case_folds(forests: Forests, group: Group, scored: bool, workers: Workers = serial) -> list[Fold]:
    """One fold for each of the group's cases, from one pool of trees grown on them all."""
    cohort, key = forests.cohort, forests.key("pool", group)
    cases = cohort.cases(group)
    trees, pool_size = assign_trees(key, len(cases), forests.size)
    queries = cohort.cases(cohort.everyone) if scored else cases
    ballots = forests.ballots(key, cases, len(cases) - 1, pool_size, queries, workers)
    transfer = _transfer(forests, ballots, trees, list(cases[:, None])) if scored else [None] * len(cases)
    folds: list[Fold] = []
    for subject in group:
        own = ballots.take(np.searchsorted(queries, cohort.cases([subject])), axis=2)
        for position in np.arange(own.shape[2])[:, None]:
            folds.append(Fold(subject, position, own, trees[None, len(folds)], transfer[len(folds)]))
    return folds


def block_fold(
    forests: Forests, group: Group, scored: bool, subject: int, block: str | None, workers: Workers = serial
) -> list[Fold]:
    """The fold without one of the subject's blocks. Such folds are few, so each grows its own forest.

    With no block nothing is held out, as in fitting a model, and the forest is the group's usual one.
    """
    cohort = forests.cohort
    own = cohort.cases([subject])
    held_out, key = np.empty(0, int), forests.key("forest", group)
    if block is not None:
        held_out = np.flatnonzero(cohort.blocks[own] == block)
        key = forests.key("block", group, cohort.subjects[subject], block)
    cases = np.setdiff1d(cohort.cases(group), own[held_out], assume_unique=True)
    queries = cohort.cases(cohort.everyone) if scored else own
    ballots = forests.ballots(key, cases, len(cases), forests.size, queries, workers)
    trees = every_tree(ballots)
    transfer = _transfer(forests, ballots, trees, [own[held_out]])[0] if scored else None
    return [Fold(subject, held_out, ballots.take(np.searchsorted(queries, own), axis=2), trees, transfer)]


def fold_jobs(cohort: Cohort, hold_out: HoldOut, pooled: bool, scored: bool) -> list[tuple]:
    """The arguments, after the forests, of every call of `case_folds` or `block_fold` that a jackknife needs."""
    groups = [cohort.everyone] if pooled else [(subject,) for subject in cohort.everyone]
    if hold_out == "case":
        return [(group, scored) for group in groups]
    return [
        (group, scored, subject, block)
        for group in groups
        for subject in group
        for block in np.unique(cohort.blocks[cohort.span(subject)]).tolist()
    ]


class Scoreboard:
    """Every individual forest's verdict on every case, from which each fold ranks the donors anew."""

    def __init__(self, forests: Forests, poll: Poll) -> None:
        self.cohort, self._tie_order, self._poll = forests.cohort, forests.tie_order, poll

    @cached_property
    def _verdicts(self) -> tuple[np.ndarray, Standings]:
        """Which forests get each case wrong, (cases, subjects), and their errors on each subject."""
        everyone = self.cohort.everyone
        polled = self._poll([((subject,), everyone) for subject in everyone])
        predicted = np.array([decide(votes, self._tie_order) for votes in polled])
        return (predicted != self.cohort.labels).T.copy(), rank_forests(error_rates(self.cohort, predicted).T.copy())

    def by_score(self, fold: Fold, base: float, best_first: bool) -> list[int]:
        assert fold.transfer is not None, "a strategy that calls by_score must set needs_scores"
        wrong, standings = self._verdicts[0][self.cohort.span(fold.subject)], self._verdicts[1]
        remaining = max(1, len(wrong) - len(fold.held_out))
        errors = (wrong.sum(axis=0) - wrong[fold.held_out].sum(axis=0)) / remaining
        errors[fold.subject] = fold.transfer[fold.subject]
        order = order_donors(standings, fold.subject, errors, fold.transfer, base, best_first)
        return order[order != fold.subject].tolist()
