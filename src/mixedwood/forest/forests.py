"""The one place where forests are grown. They are asked for by what they are."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from mixedwood.data.cohort import Cohort, Group
from mixedwood.forest.identity import EACH_CASE, ForestId, Transform
from mixedwood.forest.voting import count_votes
from mixedwood.kernel.draws import assign_trees
from mixedwood.kernel.growing import Batch, Training, Trees, grow_trees
from mixedwood.kernel.lanes import WORD
from mixedwood.kernel.ranks import rank_features
from mixedwood.kernel.voting import cast_ballots
from mixedwood.parallel.workers import Workers, report_trees, serial, stop_if_abandoned

# Trees are grown, polled and dropped in batches of about this many bagged cases, which bounds the memory.
BATCH_CASES = 100_000
MOST_BYTES = 200_000_000  # of votes that `SharedForests` remembers
# Polling a forest on everyone costs little beside growing it, unless there are this many times more cases than its own.
MOST_QUERIES_A_CASE = 32


def batches(cases: int, trees: int) -> Iterator[tuple[int, int]]:
    """The first tree and the number of trees of each batch. All but the last fill whole words."""
    if not cases:  # a forest with nothing to learn from has no trees
        return
    step = WORD * max(1, BATCH_CASES // (WORD * cases))
    for first in range(0, trees, step):
        yield first, min(step, trees - first)


class Pool(NamedTuple):
    ballots: np.ndarray
    members: np.ndarray  # (cases, words) a bit for each tree of the forest without that case


class Forests:
    """All the forests that could be grown on a cohort.

    Parameters
    ----------
    cohort : Cohort
    kept : dict, optional
        Forests that another instance has kept, whose subjects have the same cases in this cohort.
    """

    def __init__(self, cohort: Cohort, kept: Mapping[ForestId, list[Batch]] | None = None) -> None:
        self.cohort = cohort
        self.kept = dict(kept or {})
        self._numbers = {name: number for number, name in enumerate(cohort.subjects)}
        self._ranked: dict[Transform, Training] = {}

    def prepare(self, transform: Transform) -> Training:
        """The transform's features, ranked. Calling this first saves each worker from ranking them."""
        if transform not in self._ranked:
            ranked = rank_features(transform.features_of(self.cohort))
            self._ranked[transform] = Training(ranked, self.cohort.labels.astype(np.int64), len(self.cohort.classes))
        return self._ranked[transform]

    def cases(self, forest: ForestId) -> np.ndarray:
        """The cases that the forest's bags are drawn from, ascending."""
        cases = self.cohort.cases(self._numbers[name] for name in forest.subjects)
        if not forest.left_out.positions:
            return cases
        start = self.cohort.starts[self._numbers[forest.left_out.names[0]]]
        return np.setdiff1d(cases, start + np.array(forest.left_out.positions), assume_unique=True)

    def _batch(self, forest: ForestId, cases: np.ndarray, first: int, count: int) -> Batch:
        stop_if_abandoned()
        if forest in self.kept:
            batch_size = len(self.kept[forest][0].trees.roots)
            return self.kept[forest][first // batch_size]
        training = self.prepare(forest.transform)
        bag_size = len(cases) - 1 if forest.left_out == EACH_CASE else len(cases)
        batch = grow_trees(training, cases, bag_size, forest.random_key, first, count)
        report_trees(count)
        return batch

    def trees(self, forest: ForestId) -> Iterator[Trees]:
        cases = self.cases(forest)
        for first, count in batches(len(cases), forest.trees):
            yield self._batch(forest, cases, first, count).trees

    def keep(self, forests: Iterable[ForestId], workers: Workers) -> None:
        """Grow these forests now, and never again."""
        jobs = []
        for forest in dict.fromkeys(forests):
            if forest not in self.kept:
                self.prepare(forest.transform)
                cases = self.cases(forest)
                jobs += [(forest, cases, first, count) for first, count in batches(len(cases), forest.trees)]
        grown = defaultdict(list)
        for job, batch in zip(jobs, workers(Forests._batch, self, jobs), strict=True):
            grown[job[0]].append(batch)
        self.kept.update(grown)

    def cast_batch(
        self, forest: ForestId, cases: np.ndarray, queries: np.ndarray, first: int, count: int
    ) -> np.ndarray:
        """The ballots of some of the trees of the forest, whose `cases` these are."""
        trees, out_of_bag, _ = self._batch(forest, cases, first, count)
        training = self.prepare(forest.transform)
        ballots = cast_ballots(trees, training.ranked, queries, training.classes)
        places = np.searchsorted(cases, queries).clip(max=len(cases) - 1)
        in_training = np.flatnonzero(cases[places] == queries)
        ballots[:, :, in_training] &= out_of_bag[:, None, places[in_training]]
        return ballots

    def _ballots(self, forest: ForestId, trees: int, queries: np.ndarray, workers: Workers) -> np.ndarray:
        cases = self.cases(forest)
        jobs = [(forest, cases, queries, first, count) for first, count in batches(len(cases), trees)]
        ballots = np.zeros((math.ceil(trees / WORD), len(self.cohort.classes), len(queries)), np.uint64)
        filled = 0
        for part in workers(Forests.cast_batch, self, jobs):
            ballots[filled : filled + len(part)] = part
            filled += len(part)
        return ballots

    def ballots(self, forest: ForestId, queries: np.ndarray, workers: Workers = serial) -> np.ndarray:
        """Its ballots on these cases of the cohort. A tree abstains on the cases in its bag."""
        return self._ballots(forest, forest.trees, queries, workers)

    def pool(self, forest: ForestId, queries: np.ndarray, workers: Workers = serial) -> Pool:
        """The ballots of a pool of trees, which holds a forest without each case in turn."""
        members, pool_size = assign_trees(forest.random_key, len(self.cases(forest)), forest.trees)
        return Pool(self._ballots(forest, pool_size, queries, workers), members)

    def votes(self, forest: ForestId, recipients: Group, workers: Workers = serial) -> np.ndarray:
        """(classes, cases): its votes on these subjects' cases, out of bag where it was grown on them."""
        return count_votes(self.ballots(forest, self.cohort.cases(recipients), workers))


class SharedForests(Forests):
    """For a job of many cells. It remembers each forest's votes, so that a larger one grows only its further trees."""

    def __init__(self, cohort: Cohort) -> None:
        super().__init__(cohort)
        self._votes: dict[ForestId, tuple[int, np.ndarray]] = {}  # of any size: the trees so far, and their votes

    def votes(self, forest: ForestId, recipients: Group, workers: Workers = serial) -> np.ndarray:
        cohort, any_size = self.cohort, forest._replace(trees=0)
        cases, everyone = self.cases(forest), np.arange(len(cohort.labels))
        grown, votes = self._votes.get(any_size, (0, np.zeros((len(cohort.classes), len(everyone)), np.int32)))
        is_cheap = recipients == cohort.everyone or len(everyone) <= MOST_QUERIES_A_CASE * len(cases)
        has_room = grown > 0 or len(self._votes) * votes.nbytes < MOST_BYTES
        is_worth_it = has_room and (grown > 0 or is_cheap)
        if grown > forest.trees or forest in self.kept or not is_worth_it:
            return super().votes(forest, recipients, workers)

        further = batches(len(cases), forest.trees - grown)
        jobs = [(forest, cases, everyone, grown + first, count) for first, count in further]
        for ballots in workers(Forests.cast_batch, self, jobs):
            votes = votes + count_votes(ballots)
        self._votes[any_size] = forest.trees, votes
        return votes.take(cohort.cases(recipients), axis=1)
