"""Run a method on a cohort's splits, and decide each held-out case's class."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.splits import Split
from mixedwood.errors import InputError
from mixedwood.forest.task import Task
from mixedwood.forest.voting import draw_tie_order, winners_of_cases
from mixedwood.parallel.costs import Effort
from mixedwood.strategies.base.method import Choice, Labelling, Method, Model, Prediction


class Outcome(NamedTuple):
    """The arrays have a row for each time that a case is held out, in the order of the cases."""

    splits: Sequence[Split]
    choices: Sequence[Choice | None]  # one a split
    case: np.ndarray  # (rows,) positions in the cohort
    fold: np.ndarray  # (rows,) positions in `splits`
    votes: np.ndarray  # (rows, classes) shares
    predicted: np.ndarray  # (rows,)
    by_view: dict[str, np.ndarray]  # (rows, classes) what each added to the log probabilities, if the method tells

    @property
    def inner_errors(self) -> np.ndarray:
        """(rows,) what each one's model showed on its training cases, or NaN."""
        return np.array([choice.inner_error if choice else np.nan for choice in self.choices])[self.fold]


MODELS_AT_ONCE = 64  # a model keeps its trees, so this bounds the memory


def _for_the_method(method: Method, splits: Sequence[Split]) -> dict[int, Split]:
    """By position, the splits that its `predict` and `fit` take."""
    return {at: split for at, split in enumerate(splits) if method.takes_newcomers or not split.is_newcomer}


def _newcomers(cohort: Cohort, method: Method, splits: Sequence[Split]) -> list[list[int]]:
    """The positions of the other splits. Those that withhold the same cases come together."""
    groups: dict[bytes, list[int]] = {}
    for position, split in enumerate(splits):
        if split.is_newcomer and not method.takes_newcomers:
            groups.setdefault(split.unseen_cases(cohort).tobytes(), []).append(position)
    return list(groups.values())


def _newcomer_models(task: Task, method: Method, splits: Sequence[Split]) -> Iterator[tuple[int, Model]]:
    for positions in _newcomers(task.cohort, method, splits):
        unseen = splits[positions[0]].unseen_cases(task.cohort)
        lenders = task.cohort.take(np.delete(np.arange(len(task.cohort.labels)), unseen))
        model = method.fit_newcomer(task.of(lenders))
        if model is None:
            raise InputError("A method that needs no own cases must have a `fit_newcomer`.")
        yield from ((position, model) for position in positions)


def _with_newcomers(task: Task, method: Method, splits: Sequence[Split], usual: list[Prediction]) -> list[Prediction]:
    """The predictions of all the splits, given those of the splits that the method takes itself."""
    predictions = dict(zip(_for_the_method(method, splits), usual, strict=True))
    for position, model in _newcomer_models(task, method, splits):
        cases = method.held_out(model, task.cohort, splits[position])
        predictions[position] = method.prediction_of(model, cases, task.workers)
    return [predictions[position] for position in range(len(splits))]


def predict_splits(task: Task, method: Method, splits: Sequence[Split]) -> list[Prediction]:
    usual = list(_for_the_method(method, splits).values())
    return _with_newcomers(task, method, splits, method.predict(task, usual) if usual else [])


def fit_splits(task: Task, method: Method, splits: Sequence[Split]) -> Iterator[tuple[Split, Model]]:
    """Each split with its model, in no set order."""
    usual = list(_for_the_method(method, splits).values())
    for first in range(0, len(usual), MODELS_AT_ONCE):
        some = usual[first : first + MODELS_AT_ONCE]
        # A new task keeps none of the trees of the splits before.
        yield from zip(some, method.fit(task.of(task.cohort), some), strict=True)
    for position, model in _newcomer_models(task, method, splits):
        yield splits[position], model


def effort_of(method: Method, cohort: Cohort, splits: Sequence[Split]) -> Effort:
    """An estimate for `predict_splits`."""
    effort = method.effort(cohort, list(_for_the_method(method, splits).values()))
    if newcomers := _newcomers(cohort, method, splits):
        # Each is a fit of its own, to a copy of the cohort, and keeps its trees.
        keeping = Effort(bytes=8 * cohort.features.size, bytes_per_tree=8 * len(cohort.labels) * method.uses_trees)
        one_fit = method.effort(cohort, [splits[newcomers[0][0]]]) + keeping
        # The other splits are done by then, so their memory is free again.
        return replace(effort, bytes=0) + one_fit.repeated(len(newcomers))
    return effort


def cross_validate(task: Task, method: Method, splits: Sequence[Split]) -> Outcome:
    return _outcome(task, method, splits, predict_splits(task, method, splits))


def cross_validate_each(task: Task, method: Method, labellings: Sequence[Labelling]) -> Iterator[Outcome]:
    """`cross_validate` for each labelling of the task's cases."""
    usual = [Labelling(cohort, list(_for_the_method(method, splits).values())) for cohort, splits in labellings]
    for (cohort, splits), predictions in zip(labellings, method.predict_labellings(task, usual), strict=True):
        relabelled = task.of(cohort)
        yield _outcome(relabelled, method, splits, _with_newcomers(relabelled, method, splits, predictions))


def _outcome(task: Task, method: Method, splits: Sequence[Split], predictions: list[Prediction]) -> Outcome:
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
    told = [prediction.by_view or {} for prediction in predictions]
    by_view = {view: np.concatenate([one[view] for one in told])[order] for view in set(told[0]).intersection(*told)}
    return Outcome(splits, choices, case[order], fold[order], (votes / totals)[order], predicted[order], by_view)
