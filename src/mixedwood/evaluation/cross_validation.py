"""The jackknife: every fold repeats the whole search without its held-out cases, and then predicts them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mixedwood.data.cohort import Cohort, HoldOut
from mixedwood.forest.forests import Forests
from mixedwood.forest.own_forests import block_fold, case_folds, fold_jobs
from mixedwood.kernel.deciding import decide
from mixedwood.parallel.workers import Workers, serial, share_out
from mixedwood.strategies import Strategy
from mixedwood.strategies.base.search import Search, search
from mixedwood.strategies.blend import aligned_forests, blend, blends


class Outcome(NamedTuple):
    searches: Sequence[Search]  # one a fold
    fold: np.ndarray  # (cases,) the fold that holds each case out
    votes: np.ndarray  # (cases, classes) shares
    predicted: np.ndarray  # (cases,)


def cross_validate(
    cohort: Cohort,
    strategy: Strategy,
    hold_out: HoldOut,
    forest_size: int,
    seed: int,
    workers: Workers = serial,
) -> Outcome:
    cohort.check(hold_out)
    forests = Forests(cohort, forest_size, seed)
    jobs = fold_jobs(cohort, hold_out, strategy.pooled, strategy.needs_scores)
    parts = share_out(workers, case_folds if hold_out == "case" else block_fold, forests, jobs)
    folds = [fold for part in parts for fold in part]
    searches: Sequence[Search]
    if blends(strategy, cohort):
        searches = blend(forests, aligned_forests(forests), folds, workers)
    else:
        searches = search(forests, folds, strategy, workers)

    fold_of, votes = np.empty(len(cohort.labels), int), np.empty(forests.tie_order.shape, np.int64)
    for number, one in enumerate(searches):
        cases = cohort.starts[one.fold.subject] + one.fold.held_out
        fold_of[cases], votes[:, cases] = number, one.held_out_votes()
    return Outcome(searches, fold_of, (votes / votes.sum(axis=0)).T, decide(votes, forests.tie_order))
