"""Forests for a job that computes many cells, which ask for the same ones at rising sizes."""

import numpy as np

from mixedwood.data.cohort import Cohort, Group
from mixedwood.forest.ballots import count_votes
from mixedwood.forest.forests import Forests, batches
from mixedwood.forest.identity import ForestId
from mixedwood.parallel.workers import Workers, serial

MOST_BYTES = 200_000_000
# Polling a forest on everyone costs little beside growing it, unless there are this many times more cases than its own.
MOST_QUERIES_A_CASE = 32


class SharedForests(Forests):
    """It remembers each forest's votes. A small forest is the start of a large one, so only further trees are grown."""

    def __init__(self, cohort: Cohort) -> None:
        super().__init__(cohort)
        self._votes: dict[ForestId, tuple[int, np.ndarray]] = {}  # of any size: the trees so far, and their votes

    def votes(self, forest: ForestId, audience: Group, workers: Workers = serial) -> np.ndarray:
        cohort, any_size = self.cohort, forest._replace(trees=0)
        cases, everyone = self.cases(forest), np.arange(len(cohort.labels))
        grown, votes = self._votes.get(any_size, (0, np.zeros((len(cohort.classes), len(everyone)), np.int32)))
        is_cheap = audience == cohort.everyone or len(everyone) <= MOST_QUERIES_A_CASE * len(cases)
        has_room = grown > 0 or len(self._votes) * votes.nbytes < MOST_BYTES
        is_worth_it = has_room and (grown > 0 or is_cheap)
        if grown > forest.trees or forest in self.kept or not is_worth_it:
            return super().votes(forest, audience, workers)

        further = batches(len(cases), forest.trees - grown)
        jobs = [(forest, cases, everyone, grown + first, count) for first, count in further]
        for ballots in workers(Forests.cast_batch, self, jobs):
            votes = votes + count_votes(ballots)
        self._votes[any_size] = forest.trees, votes
        return votes.take(cohort.cases(audience), axis=1)
