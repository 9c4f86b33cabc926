"""Fitted models: forests that keep their trees, and each subject's choice among them."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from mixedwood.data.cohort import Group
from mixedwood.errors import InputError, listing
from mixedwood.forest.forests import Forests, poll_trees
from mixedwood.forest.own_forests import Fold, block_fold
from mixedwood.kernel.aligning import Scale, align
from mixedwood.kernel.draws import random_key
from mixedwood.kernel.growing import Trees
from mixedwood.parallel.workers import Workers, serial
from mixedwood.strategies import Strategy
from mixedwood.strategies.base.search import Search, search
from mixedwood.strategies.blend import aligned_forests, blend, blends, pooled_donors

ROWS_AT_ONCE = 2048
Forest = list[Trees]
Voters = list[tuple[Forest, int]]  # with their weights
Loans = list[tuple[Search, dict[str, int]]]  # each subject's choice, and the weights of the forests that lend


def _poll_rows(shared: tuple[Voters, np.ndarray, int], rows: np.ndarray) -> np.ndarray:
    voters, features, classes = shared
    return reduce(np.add, (np.int64(weight) * poll_trees(one, features, rows, classes) for one, weight in voters)).T


def weighted_votes(voters: Voters, features: np.ndarray, classes: int, workers: Workers) -> np.ndarray:
    """(rows, classes). `features` is a writable C array of float64, with the columns that the forests were grown on."""
    rows = np.arange(len(features))
    jobs = [(rows[first : first + ROWS_AT_ONCE],) for first in range(0, len(rows), ROWS_AT_ONCE)]
    return np.concatenate(list((workers if len(jobs) > 1 else serial)(_poll_rows, (voters, features, classes), jobs)))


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
    donors: tuple[str, ...]
    alpha: float
    voters: dict[str, int]  # the weights of forests, by name


def _keep(forests: Forests, kind: str, groups: Iterable[Group], workers: Workers) -> dict[str, Forest]:
    distinct = list(dict.fromkeys(groups))
    kept = zip(distinct, forests.keep(distinct, workers), strict=True)
    return {_name(forests, kind, group): [batch.trees for batch in batches] for group, batches in kept}


def _name(forests: Forests, kind: str, group: Group) -> str:
    return json.dumps([kind, *forests.cohort.names(group)])


@dataclass
class Mixture:
    classes: int
    seed: int
    choices: dict[str, Choice] = field(default_factory=dict)  # by subject
    scales: dict[str, Scale] = field(default_factory=dict)  # of the subjects who blend
    forests: dict[str, Forest] = field(default_factory=dict)
    _aligned_batches: dict = field(default_factory=dict)  # so that a new subject regrows none of them

    def enrol(self, forests: Forests, subjects: Sequence[int], strategy: Strategy, workers: Workers) -> None:
        """Choose for these subjects as a jackknife's fold does, with nothing held out, and keep the forests."""
        cohort = forests.cohort
        groups = [cohort.everyone if strategy.pooled else (subject,) for subject in subjects]
        self.forests |= _keep(forests, "plain", groups, workers)
        jobs = [(group, strategy.needs_scores, subject, None) for group, subject in zip(groups, subjects, strict=True)]
        folds = [fold for [fold] in workers(block_fold, forests, jobs)]
        choose = self._blend if blends(strategy, cohort) else partial(self._search, strategy)
        for own, (one, lent) in zip(groups, choose(forests, folds, workers), strict=True):
            voters = Counter({name: one.share * weight for name, weight in lent.items()})
            voters[_name(forests, "plain", own)] += (one.whole - one.share) * (sum(lent.values()) or 1)
            self.choices[cohort.subjects[one.fold.subject]] = Choice(cohort.names(one.donors), one.alpha, dict(+voters))

    def _search(self, strategy: Strategy, forests: Forests, folds: list[Fold], workers: Workers) -> Loans:
        searches = search(forests, folds, strategy, workers)
        self.forests |= _keep(forests, "plain", (one.donors for one in searches if one.donors), workers)
        return [(one, {_name(forests, "plain", one.donors): 1} if one.donors else {}) for one in searches]

    def _blend(self, forests: Forests, folds: list[Fold], workers: Workers) -> Loans:
        cohort, lenders = forests.cohort, aligned_forests(forests)
        lenders.kept = self._aligned_batches
        groups = [pooled_donors(cohort, fold.subject) for fold in folds] + [(one,) for one in cohort.everyone]
        self.forests |= _keep(lenders, "aligned", groups, workers)
        blended = blend(forests, lenders, folds, workers)
        self.scales |= {cohort.subjects[one.fold.subject]: one.scale for one in blended}
        return [
            (one, {_name(lenders, "aligned", group): weight for group, weight in one.weights.items()})
            for one in blended
        ]

    def votes(self, features: np.ndarray, subjects: np.ndarray, workers: Workers) -> np.ndarray:
        """(rows, classes), as whole numbers."""
        names = np.unique(subjects).tolist()
        if unknown := [name for name in names if name not in self.choices]:
            raise InputError(f"The model does not know the subject {listing(unknown)}. It has {listing(self.choices)}.")
        votes = np.zeros((len(features), self.classes), np.int64)
        for name in names:
            rows = np.flatnonzero(subjects == name)
            # Aligning only adds columns, so plain forests read aligned rows too.
            own = align(self.scales[name], features[rows]) if name in self.scales else features[rows]
            voters = [(self.forests[forest], weight) for forest, weight in self.choices[name].voters.items()]
            votes[rows] = weighted_votes(voters, own, self.classes, workers)
        return votes
