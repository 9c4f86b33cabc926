"""Each split's own forest, grown on the cases that it may learn from, and Klaschka's scores of the donors."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.splits import Split
from mixedwood.errors import InputError
from mixedwood.forest.forests import Forests
from mixedwood.forest.identity import EACH_CASE, PLAIN, ForestId
from mixedwood.forest.task import Task
from mixedwood.forest.voting import every_tree
from mixedwood.kernel.deciding import decide
from mixedwood.kernel.ranking import ForestRanks, order_donors, rank_forests
from mixedwood.kernel.voting import tally, tally_split
from mixedwood.parallel.workers import Workers, serial, share_out

# Forests of one pool are tallied together, up to about this many counts, so that the ballots are read once from memory.
BATCH_COUNTS = 100_000


class OwnForest(NamedTuple):
    split: Split
    ballots: np.ndarray  # on the subject's cases; all the forests of a pool share them
    members: np.ndarray  # (1, words) which of the trees are this forest's
    transfer_errors: np.ndarray | None  # (subjects,) its error on each subject, if that was asked for

    def votes(self) -> tuple[np.ndarray, np.ndarray]:
        """Its out-of-bag votes, (classes, cases) with 0 for the unseen, and those on the held-out cases."""
        return tally_split(self.ballots, self.members, self.split.held_out, self.split.unseen)


def error_rates(cohort: Cohort, predicted: np.ndarray) -> np.ndarray:
    """Errors by subject, from classes of shape (..., cases). A -1 is left out; with nothing else it ranks last."""
    counted = predicted >= 0
    wrong = np.add.reduceat(counted & (predicted != cohort.labels), cohort.starts[:-1], axis=-1, dtype=int)
    cases = np.add.reduceat(counted, cohort.starts[:-1], axis=-1, dtype=int)
    return np.divide(wrong, cases, out=np.full(cases.shape, np.inf), where=cases > 0)


def _transfer_errors(
    cohort: Cohort, tie_order: np.ndarray, splits: Sequence[Split], ballots: np.ndarray, members: np.ndarray
) -> list[np.ndarray]:
    """For each split, its forest's errors on all subjects, without the split's unseen cases."""
    errors: list[np.ndarray] = []
    step = max(1, BATCH_COUNTS // ballots[0].size)
    for first in range(0, len(splits), step):
        batch = slice(first, first + step)
        predicted = np.array([decide(votes, tie_order) for votes in tally(ballots, members[batch])])
        for classes, split in zip(predicted, splits[batch], strict=True):
            classes[cohort.starts[split.subject] + split.unseen] = -1
        errors.extend(error_rates(cohort, predicted))
    return errors


def _grow(
    shared: tuple[Forests, np.ndarray | None], forest: ForestId, splits: list[Split], workers: Workers = serial
) -> list[OwnForest]:
    """The splits that this one forest or pool serves. With a tie order, their transfer errors are found too."""
    forests, tie_order = shared
    cohort = forests.cohort
    subjects = sorted({split.subject for split in splits})
    queries = cohort.cases(subjects if tie_order is None else cohort.everyone)
    if forest.left_out == EACH_CASE:
        ballots, members = forests.pool(forest, queries, workers)
        left_out = [cohort.starts[split.subject] + split.unseen[0] for split in splits]
        members = members[np.searchsorted(forests.cases(forest), left_out)]
    else:
        ballots = forests.ballots(forest, queries, workers)
        members = every_tree(ballots).repeat(len(splits), axis=0)

    errors: Sequence[np.ndarray | None] = [None] * len(splits)
    if tie_order is not None:
        errors = _transfer_errors(cohort, tie_order, splits, ballots, members)
    own_ballots = {one: ballots.take(np.searchsorted(queries, cohort.cases([one])), axis=2) for one in subjects}
    return [
        OwnForest(split, own_ballots[split.subject], members[None, number], errors[number])
        for number, split in enumerate(splits)
    ]


def grow_own_forests(
    task: Task, splits: Sequence[Split], forests: Sequence[ForestId], with_transfer_errors: bool
) -> list[OwnForest]:
    """`forests` has each split's own forest. One that serves several splits is grown once."""
    keys = [(forest, split.key) for forest, split in zip(forests, splits, strict=True)]
    served: dict[ForestId, dict[tuple, Split]] = defaultdict(dict)
    for key, forest, split in zip(keys, forests, splits, strict=True):
        known = task.own_forests.get(key)
        if known is None or (with_transfer_errors and known.transfer_errors is None):
            served[forest][key] = split

    task.forests.prepare(PLAIN)
    jobs = [(forest, list(by_key.values())) for forest, by_key in served.items()]
    shared = task.forests, task.tie_order if with_transfer_errors else None
    for by_key, grown in zip(served.values(), share_out(task.workers, _grow, shared, jobs), strict=True):
        task.own_forests.update(zip(by_key, grown, strict=True))
    return [task.own_forests[key] for key in keys]


class DonorScores:
    """Every individual forest's class for every case, from which each split ranks the donors anew."""

    def __init__(self, task: Task) -> None:
        self.task, self.cohort = task, task.cohort

    @cached_property
    def _individual_forests(self) -> tuple[np.ndarray, ForestRanks]:
        """Which forests get each case wrong, (cases, subjects), and their ranks on each subject."""
        everyone = self.cohort.everyone
        polled = self.task.poll([((subject,), everyone) for subject in everyone])
        predicted = np.array([decide(votes, self.task.tie_order) for votes in polled])
        is_wrong = predicted != self.cohort.labels
        return is_wrong.T.copy(), rank_forests(error_rates(self.cohort, predicted).T.copy())

    def by_score(self, own: OwnForest, base: float, best_first: bool) -> list[int]:
        """The other subjects, with the errors and ranks that the split's unseen cases touch found without them."""
        if own.transfer_errors is None:
            raise InputError("A strategy that calls by_score must set `needs_scores = True`.")
        subject, unseen = own.split.subject, own.split.unseen
        is_wrong, forest_ranks = self._individual_forests
        is_wrong = is_wrong[self.cohort.span(subject)]
        training_cases = max(1, len(is_wrong) - len(unseen))
        errors = (is_wrong.sum(axis=0) - is_wrong[unseen].sum(axis=0)) / training_cases
        errors[subject] = own.transfer_errors[subject]
        order = order_donors(forest_ranks, subject, errors, own.transfer_errors, base, best_first)
        return order[order != subject].tolist()
