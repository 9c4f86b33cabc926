"""The forests of one cohort, seed and size, and their votes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, reduce

import numpy as np

from mixedwood.data.cohort import Cohort, Group
from mixedwood.kernel.draws import random_key
from mixedwood.kernel.growing import Batch, Trees, grow_trees, rank_features
from mixedwood.kernel.lanes import WORD
from mixedwood.kernel.voting import cast_ballots, tally
from mixedwood.parallel.workers import Workers, report_trees, serial, stop_if_abandoned

# Trees are grown, polled and dropped in batches of about this many bagged cases, which bounds the memory.
BATCH_CASES = 100_000

# Given pairs of (donors, audience), gives each donor forest's votes on its audience's cases.
Poll = Callable[[Sequence[tuple[Group, Group]]], Iterable[np.ndarray]]


def batches(cases: int, trees: int) -> Iterator[tuple[int, int]]:
    """The first tree and the number of trees of each batch. All but the last fill whole words."""
    step = WORD * max(1, BATCH_CASES // (WORD * cases))
    return ((first, min(step, trees - first)) for first in range(0, trees, step))


def every_tree(ballots: np.ndarray) -> np.ndarray:
    """The selection, for `tally`, of one forest with all the trees."""
    return np.full((1, len(ballots)), ~np.uint64(0))


def count_votes(ballots: np.ndarray) -> np.ndarray:
    """(classes, cases)"""
    return tally(ballots, every_tree(ballots))[0]


def poll_trees(forest: Iterable[Trees], features: np.ndarray, rows: np.ndarray, classes: int) -> np.ndarray:
    """(classes, rows): every tree's vote on `features[rows]`."""
    return reduce(np.add, (count_votes(cast_ballots(trees, features, rows, classes)) for trees in forest))


class Forests:
    def __init__(self, cohort: Cohort, size: int, seed: int) -> None:
        self.cohort, self.size, self.seed = cohort, size, seed
        self.kept: dict[tuple[np.uint64, int], Batch] = {}  # by key and first tree
        self.training = rank_features(cohort.features, cohort.labels, len(cohort.classes))

    def key(self, role: str, group: Group, *held_out: str) -> np.uint64:
        """Subjects count by name, so a forest is the same whoever else is in the cohort."""
        return random_key(self.seed, role, self.cohort.names(group), *held_out)

    @cached_property
    def tie_order(self) -> np.ndarray:
        """(classes, cases): the order in which classes win a tie, drawn for each case of each subject."""
        draws = [
            np.random.Philox(key=int(self.key("ties", (one,)))).random_raw((cases, len(self.cohort.classes)))
            for one, cases in enumerate(np.diff(self.cohort.starts))
        ]
        return np.ascontiguousarray(np.concatenate(draws).argsort(axis=1).T)

    def grow(self, key: np.uint64, cases: np.ndarray, bag_size: int, first: int, count: int) -> Batch:
        stop_if_abandoned()
        batch = self.kept.get((key, first)) or grow_trees(self.training, cases, bag_size, key, first, count)
        report_trees(count)
        return batch

    def trees(self, group: Group) -> Iterator[Trees]:
        key, cases = self.key("forest", group), self.cohort.cases(group)
        return (self.grow(key, cases, len(cases), *part).trees for part in batches(len(cases), self.size))

    def keep(self, groups: Iterable[Group], workers: Workers) -> list[list[Batch]]:
        """The forests of these groups, which from now on are never grown again."""
        plans = [(self.key("forest", group), self.cohort.cases(group)) for group in groups]
        jobs = [[(key, cases, len(cases), *part) for part in batches(len(cases), self.size)] for key, cases in plans]
        flat = [job for forest in jobs for job in forest]
        grown = workers(Forests.grow, self, flat)
        self.kept |= {(job[0], job[3]): batch for job, batch in zip(flat, grown, strict=True)}
        return [[self.kept[job[0], job[3]] for job in forest] for forest in jobs]

    def _cast(self, queries: np.ndarray, key: np.uint64, cases: np.ndarray, *which: int) -> np.ndarray:
        trees, absent, _ = self.grow(key, cases, *which)
        ballots = cast_ballots(trees, self.cohort.features, queries, self.training.classes)
        places = np.searchsorted(cases, queries).clip(max=len(cases) - 1)
        own = np.flatnonzero(cases[places] == queries)
        ballots[:, :, own] &= absent[:, None, places[own]]
        return ballots

    def ballots(
        self, key: np.uint64, cases: np.ndarray, bag_size: int, trees: int, queries: np.ndarray, workers: Workers
    ) -> np.ndarray:
        """Ballots on `queries` from trees grown on `cases`, which ascend. A tree abstains on the cases in its bag."""
        jobs = [(queries, key, cases, bag_size, *part) for part in batches(len(cases), trees)]
        ballots = np.empty((-(-trees // WORD), self.training.classes, len(queries)), np.uint64)
        done = 0
        for part in workers(Forests._cast, self, jobs):
            ballots[done : done + len(part)] = part
            done += len(part)
        return ballots

    def votes(self, group: Group, audience: Group, workers: Workers = serial) -> np.ndarray:
        """The votes of the group's forest on the audience's cases, out of bag where they are its own."""
        cases, queries = self.cohort.cases(group), self.cohort.cases(audience)
        return count_votes(self.ballots(self.key("forest", group), cases, len(cases), self.size, queries, workers))
