"""Which channels, bands, times and views matter? Each in turn is exchanged among the held-out cases."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import batched
from typing import Any

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.splits import Split
from mixedwood.data.views import ViewName, Views
from mixedwood.evaluation.analyses import Analysis
from mixedwood.evaluation.cross_validation import MODELS_AT_ONCE, effort_of, fit_splits
from mixedwood.evaluation.importance_groups import NOTHING, Group, Place, epoch_groups, feature_groups
from mixedwood.evaluation.splitters import Splitter
from mixedwood.forest.task import Task
from mixedwood.kernel.draws import generator
from mixedwood.parallel.costs import Effort
from mixedwood.parallel.workers import one_blas_thread
from mixedwood.strategies.base.method import Method, Model

REPEATS = 5
MOST_TREES = 500  # every fold's trees are kept, and more of them change the ranking little
VALUES_AT_ONCE = 4_000_000
COPYING = 5e-9  # the seconds that it takes to make each value of an exchanged case


def _groups(cohort: Cohort, method: Method) -> tuple[ViewName, list[Group]]:
    """The view in which the cases are exchanged, and its parts. Covariances and waveforms lie among the features."""
    if method.reads_epochs and cohort.views.epochs:
        return "epochs", list(epoch_groups(cohort.views.epochs))
    return "features", feature_groups(cohort)


def _losses(votes: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """(2, rows): the Brier score, and the error, less what they would be against labels that are unrelated.

    `truth`, (rows, classes), is 1 for the true class, less each class's share. Exchanged features may make a model more
    or less sure whether or not they tell of the class, and this takes that part out. Tied classes share the blame.
    """
    is_leading = votes == votes.max(axis=1, keepdims=True)
    brier = -2 * (votes * truth).sum(axis=1) / votes.sum(axis=1)
    return np.array([brier, -(is_leading * truth).sum(axis=1) / is_leading.sum(axis=1)])


def _usual_shares(cohort: Cohort, subject: int) -> np.ndarray:
    """(classes,) among the subject's cases, or among everyone's if classes go with people."""
    cases = slice(None) if cohort.is_between_subjects else cohort.span(subject)
    weights = np.bincount(cohort.labels[cases], cohort.case_weights[cases], len(cohort.classes))
    return weights / weights.sum()


def _substitutes(task: Task, fold: Split, held_out: Views, view: ViewName, count: int) -> tuple[Views, np.ndarray]:
    """Some cases, and so many draws among them. Features are never those of training cases, which a forest knows."""
    cohort, sources = task.cohort, fold.held_out_cases(task.cohort)
    if is_one_class := np.ptp(cohort.labels[sources]) == 0:
        # Cases of the same class would change nothing, as where a patient is held out.
        lenders = [fold.subject] if fold.has_own_cases(cohort) else cohort.everyone
        sources = np.setdiff1d(cohort.cases(lenders), fold.unseen_cases(cohort))
        if view == "features":  # a middling value says nothing, but a middling epoch would be nearly flat
            return Views(np.median(cohort.features[sources], axis=0)[None], cohort.views.layout), np.zeros(count, int)
    rng = generator(task.seed, "importance", cohort.subjects[fold.subject], *fold.name)
    chances = cohort.case_weights[sources] / cohort.case_weights[sources].sum()
    drawn = rng.choice(len(sources), count, p=chances)
    return cohort.views.take(sources) if is_one_class else held_out, drawn


def _summed_losses(
    task: Task, method: Method, model: Model, fold: Split, view: ViewName, groups: list[Group]
) -> np.ndarray:
    """(2, groups): the two losses on the fold's held-out cases, with each group exchanged in turn."""
    cohort = task.cohort
    held_out, rows = method.held_out(model, cohort, fold), np.tile(np.arange(len(fold.held_out)), REPEATS)
    cases = fold.held_out_cases(cohort)[rows]
    sources, drawn = _substitutes(task, fold, held_out, view, len(cases))
    substitutes = method.for_exchange(model, sources)[1].take(drawn).read(view)
    model, held_out = method.for_exchange(model, held_out)
    values = held_out.take(rows).read(view)
    truth = np.eye(len(cohort.classes))[cohort.labels[cases]] - _usual_shares(cohort, fold.subject)

    sums = []
    for some in batched(groups, max(1, VALUES_AT_ONCE // values.size), strict=False):
        exchanged = np.concatenate([group.exchanged(values, substitutes) for group in some])
        if view == "epochs" and cohort.views.epochs:
            changed = replace(
                cohort.views.take(np.tile(cases, len(some))), epochs=cohort.views.epochs.holding(exchanged)
            )
        else:
            changed = Views(exchanged, cohort.views.layout)
        losses = _losses(method.votes_of(model, changed, task.workers), np.tile(truth, (len(some), 1)))
        sums.append(losses.reshape(2, len(some), -1) @ cohort.case_weights[cases])
    return np.hstack(sums) / REPEATS


@dataclass(frozen=True, kw_only=True)
class Importance(Analysis):
    name = "importance"
    explanation = (
        "The importance of a channel, band, time or view was the rise in the error and in the Brier score when that "
        f"part of the held-out cases was replaced {REPEATS} times by that of another held-out case, less the rise with "
        "unrelated labels; the latter was tested by a one-sided sign-flip test across subjects, corrected for the "
        "groups."
    )
    references = ("breiman2001", "brier1950")
    version = 4

    def forest_size(self, sizes: Sequence[int]) -> int:
        return min(max(sizes), MOST_TREES)

    def check(self, cohort: Cohort, method: Method, splitter: Splitter) -> None:
        _groups(cohort, method)

    def run(self, task: Task, method: Method, splitter: Splitter) -> dict[str, Any]:
        cohort = task.cohort
        (view, groups), folds = _groups(cohort, method), splitter.folds(cohort)
        with_none_exchanged = [NOTHING, *groups]
        weights = np.zeros(len(cohort.subjects))
        losses = np.zeros((2, len(with_none_exchanged), len(cohort.subjects)))
        with one_blas_thread():
            for fold, model in fit_splits(task, method, folds):
                weights[fold.subject] += cohort.case_weights[fold.held_out_cases(cohort)].sum()
                losses[:, :, fold.subject] += _summed_losses(task, method, model, fold, view, with_none_exchanged)
        rises = losses[:, 1:] - losses[:, :1]
        return {
            **{kind: [getattr(group.place, kind) for group in groups] for kind in Place._fields},
            "subjects": cohort.subjects,
            "cases": weights.round(6).tolist(),
            "brier_rise": rises[0].round(6).tolist(),
            "error_rise": rises[1].round(6).tolist(),
        }

    def effort(self, cohort: Cohort, method: Method, splitter: Splitter) -> Effort:
        folds = splitter.folds(cohort)
        fitting = effort_of(method, cohort, folds)
        view, groups = _groups(cohort, method)
        rows = REPEATS * sum(len(fold.held_out) for fold in folds) * (1 + len(groups))
        seconds_a_row = 3e-6 + COPYING * cohort.views.sizes[view] + method.vote_seconds(cohort)
        voting = Effort(seconds=rows * seconds_a_row, bytes=80 * VALUES_AT_ONCE)
        if method.uses_trees:  # as if every forest were grown on everyone
            voting += Effort(
                seconds_per_tree=2e-8 * rows, bytes_per_tree=8 * len(cohort.labels) * min(len(folds), MODELS_AT_ONCE)
            )
        return fitting.repeated(2) + voting
