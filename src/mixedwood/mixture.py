"""Fitted models: forests that keep their trees, and each subject's choice among them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from mixedwood.cohort import Group
from mixedwood.errors import InputError, listing
from mixedwood.folds import block_fold
from mixedwood.forests import Forests, count_votes
from mixedwood.kernel.draws import random_key
from mixedwood.kernel.growing import Trees
from mixedwood.kernel.voting import cast_ballots
from mixedwood.search import search
from mixedwood.strategies import Strategy
from mixedwood.workers import Workers, serial, share_out

ROWS_AT_ONCE = 2048
Forest = list[Trees]
Names = tuple[str, ...]


def _poll_rows(shared: tuple[Forest, np.ndarray, int], rows: np.ndarray) -> np.ndarray:
    forest, features, classes = shared
    return np.sum([count_votes(cast_ballots(trees, features, rows, classes)) for trees in forest], axis=0).T


def forest_votes(forest: Forest, features: np.ndarray, rows: np.ndarray, classes: int, workers: Workers) -> np.ndarray:
    """(rows, classes). `features` is a writable C array of float64, with the columns that the forest was grown on."""
    jobs = [(rows[first : first + ROWS_AT_ONCE],) for first in range(0, len(rows), ROWS_AT_ONCE)]
    return np.concatenate(list((workers if len(jobs) > 1 else serial)(_poll_rows, (forest, features, classes), jobs)))


def winners(votes: np.ndarray, features: np.ndarray, seed: int) -> np.ndarray:
    """Each row's class. A tie's draw is keyed on the row's digits, not on its place or its power of two."""
    leading = votes == votes.max(axis=1, keepdims=True)
    classes = leading.argmax(axis=1)
    for row in np.flatnonzero(leading.sum(axis=1) > 1):
        digits = hashlib.sha256(np.frexp(features[row])[0].tobytes()).hexdigest()
        tied = np.flatnonzero(leading[row])
        classes[row] = tied[int(random_key(seed, "ties", digits)) % len(tied)]
    return classes


class Choice(NamedTuple):
    own: Names  # whose cases the own forest was grown on
    donors: Names
    share: int  # α is share / whole
    whole: int


@dataclass
class Mixture:
    classes: int
    seed: int
    choices: dict[str, Choice] = field(default_factory=dict)  # by subject
    forests: dict[Names, Forest] = field(default_factory=dict)

    def enrol(self, forests: Forests, subjects: Sequence[int], strategy: Strategy, workers: Workers) -> None:
        """Search for these subjects as a jackknife's fold does, with nothing held out, and keep the winners."""
        cohort = forests.cohort

        def keep(groups: Sequence[Group]) -> list[Names]:
            distinct = list(dict.fromkeys(filter(None, groups)))
            for group, batches in zip(distinct, forests.keep(distinct, workers), strict=True):
                self.forests[cohort.names(group)] = [batch.trees for batch in batches]
            return [cohort.names(group) for group in groups]

        groups = [cohort.everyone if strategy.pooled else (subject,) for subject in subjects]
        own = keep(groups)
        jobs = [(group, strategy.needs_scores, subject, None) for group, subject in zip(groups, subjects, strict=True)]
        folds = [fold for [fold] in workers(block_fold, forests, jobs)]
        searches = search(forests, folds, strategy, partial(share_out, workers, Forests.votes, forests))
        for one, mine, donors in zip(searches, own, keep([one.donors for one in searches]), strict=True):
            self.choices[cohort.subjects[one.fold.subject]] = Choice(mine, donors, one.share, one.whole)

    def votes(self, features: np.ndarray, subjects: np.ndarray, workers: Workers) -> np.ndarray:
        """(rows, classes), as whole numbers."""
        names = np.unique(subjects).tolist()
        if unknown := [name for name in names if name not in self.choices]:
            raise InputError(f"The model does not know the subject {listing(unknown)}. It has {listing(self.choices)}.")
        votes = np.zeros((len(features), self.classes), np.int64)
        for name in names:
            rows, choice = np.flatnonzero(subjects == name), self.choices[name]
            for group, weight in [(choice.own, choice.whole - choice.share), (choice.donors, choice.share)]:
                if weight:
                    votes[rows] += weight * forest_votes(self.forests[group], features, rows, self.classes, workers)
        return votes
