"""Run a method on a cohort's splits, and decide each held-out case's class."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mixedwood.data.splits import Split
from mixedwood.errors import InputError
from mixedwood.forest.task import Task
from mixedwood.forest.ties import draw_tie_order, winners_of_cases
from mixedwood.strategies.base.method import Choice, Method


class Outcome(NamedTuple):
    """The arrays have a row for each time that a case is held out, in the order of the cases."""

    splits: Sequence[Split]
    choices: Sequence[Choice | None]  # one a split
    case: np.ndarray  # (rows,) positions in the cohort
    fold: np.ndarray  # (rows,) positions in `splits`
    votes: np.ndarray  # (rows, classes) shares
    predicted: np.ndarray  # (rows,)


def cross_validate(task: Task, method: Method, splits: Sequence[Split]) -> Outcome:
    predictions = method.predict(task, splits)
    case = np.concatenate([split.held_out_cases(task.cohort) for split in splits])
    fold = np.repeat(np.arange(len(splits)), [len(split.held_out) for split in splits])
    votes = np.concatenate([prediction.votes for prediction in predictions])
    totals = votes.sum(axis=1, keepdims=True)
    if not (np.isfinite(votes).all() and (votes >= 0).all() and totals.all()):
        raise InputError("The method gave votes that are missing, negative or all zero.")

    # A method that draws nothing has one result for all seeds, its ties included.
    tie_order = task.tie_order if method.uses_seed else draw_tie_order(task.cohort, seed=0)
    predicted = winners_of_cases(votes, tie_order.T[case])
    order = np.argsort(case, kind="stable")
    choices = [prediction.choice for prediction in predictions]
    return Outcome(splits, choices, case[order], fold[order], (votes / totals)[order], predicted[order])
