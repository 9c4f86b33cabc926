"""Which channels and bands matter? Each group of features is exchanged among the held-out cases."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.feature_names import Feature
from mixedwood.data.splits import Split
from mixedwood.data.views import Views
from mixedwood.errors import InputError
from mixedwood.evaluation.analyses import Analysis
from mixedwood.evaluation.cross_validation import MODELS_AT_ONCE, effort_of, fit_splits
from mixedwood.evaluation.splitters import Splitter
from mixedwood.forest.task import Task
from mixedwood.kernel.draws import generator
from mixedwood.parallel.costs import Effort
from mixedwood.strategies.base.method import Method

REPEATS = 5
MOST_TREES = 500  # every fold's trees are kept, and more of them change the ranking little
MOST_GROUPS = 2000  # of one kind
VALUES_AT_ONCE = 4_000_000


class FeatureGroup(NamedTuple):
    channel: str  # or "" for all
    band: str  # likewise
    columns: list[int]


def feature_groups(names: Sequence[str]) -> list[FeatureGroup]:
    """Each channel and each band, since neighbours stand in for each other, and then each pair of the two."""
    of_channel, of_band, of_pair = defaultdict(list), defaultdict(list), defaultdict(list)
    for column, name in enumerate(names):
        feature = Feature.named(name)
        channels, bands = dict.fromkeys(feature.channels), dict.fromkeys(feature.bands)
        for channel in channels:
            of_channel[channel, ""].append(column)
        for band in bands:
            of_band["", band].append(column)
        for pair in product(channels, bands):
            of_pair[pair].append(column)
    if max(len(of_channel), len(of_band)) > MOST_GROUPS:
        raise InputError(
            f"importance takes up to {MOST_GROUPS:,} channels or bands. Name the features as in O1_10Hz, to group them."
        )
    if len(of_pair) > MOST_GROUPS:
        of_pair.clear()
    return [FeatureGroup(*place, columns) for place, columns in (of_channel | of_band | of_pair).items()]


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


def _substitutes(task: Task, fold: Split, count: int) -> np.ndarray:
    """(count, features). They are never training cases, which a forest knows by heart."""
    cohort, held_out = task.cohort, fold.held_out_cases(task.cohort)
    if np.ptp(cohort.labels[held_out]) == 0:
        # Cases of the same class would change nothing, as where a patient is held out. A middling value says nothing.
        lenders = [fold.subject] if fold.has_own_cases(cohort) else cohort.everyone
        others = np.setdiff1d(cohort.cases(lenders), fold.unseen_cases(cohort))
        return np.tile(np.median(cohort.features[others], axis=0), (count, 1))
    rng = generator(task.seed, "importance", cohort.subjects[fold.subject], *fold.name)
    chances = cohort.case_weights[held_out] / cohort.case_weights[held_out].sum()
    return cohort.features[rng.choice(held_out, count, p=chances)]


def _summed_losses(
    task: Task, votes_on: Callable[[Views], np.ndarray], fold: Split, groups: list[FeatureGroup]
) -> np.ndarray:
    """(2, groups): the two losses on the fold's held-out cases, with each group exchanged in turn."""
    cohort = task.cohort
    cases = np.tile(fold.held_out_cases(cohort), REPEATS)
    features, substitutes = cohort.features[cases], _substitutes(task, fold, len(cases))
    truth = np.eye(len(cohort.classes))[cohort.labels[cases]] - _usual_shares(cohort, fold.subject)

    sums, step = [], max(1, VALUES_AT_ONCE // features.size)
    for first in range(0, len(groups), step):
        some = groups[first : first + step]
        exchanged = np.tile(features, (len(some), 1, 1))
        for rows, group in zip(exchanged, some, strict=True):
            rows[:, group.columns] = substitutes[:, group.columns]
        # The covariances are kept among the features, and so are exchanged with them.
        votes = votes_on(Views(exchanged.reshape(-1, features.shape[1]), cohort.views.matrix_columns))
        losses = _losses(votes, np.tile(truth, (len(some), 1)))
        sums.append(losses.reshape(2, len(some), -1) @ cohort.case_weights[cases])
    return np.hstack(sums) / REPEATS


@dataclass(frozen=True, kw_only=True)
class Importance(Analysis):
    name = "importance"
    explanation = (
        "The importance of a channel or band was the rise in the Brier score when its features, in the held-out "
        "cases, were replaced by those of another held-out case, less the rise with unrelated labels."
    )
    references = ("breiman2001", "brier1950")
    version = 2

    def forest_size(self, sizes: Sequence[int]) -> int:
        return min(max(sizes), MOST_TREES)

    def check(self, cohort: Cohort, method: Method, splitter: Splitter) -> None:
        if "epochs" in method.views_read(cohort.views):
            raise InputError("it exchanges features, and so cannot judge a method that reads epochs. Leave one out.")
        feature_groups(cohort.feature_names)

    def run(self, task: Task, method: Method, splitter: Splitter) -> dict[str, Any]:
        cohort = task.cohort
        groups, folds = feature_groups(cohort.feature_names), splitter.folds(cohort)
        with_none_exchanged = [FeatureGroup("", "", []), *groups]
        weights = np.zeros(len(cohort.subjects))
        losses = np.zeros((2, len(with_none_exchanged), len(cohort.subjects)))
        for fold, model in fit_splits(task, method, folds):
            weights[fold.subject] += cohort.case_weights[fold.held_out_cases(cohort)].sum()
            votes_on = partial(method.votes_of, model, workers=task.workers)
            losses[:, :, fold.subject] += _summed_losses(task, votes_on, fold, with_none_exchanged)
        rises = losses[:, 1:] - losses[:, :1]
        return {
            "channel": [group.channel for group in groups],
            "band": [group.band for group in groups],
            "subjects": cohort.subjects,
            "cases": weights.round(6).tolist(),
            "brier_rise": rises[0].round(6).tolist(),
            "error_rise": rises[1].round(6).tolist(),
        }

    def effort(self, cohort: Cohort, method: Method, splitter: Splitter) -> Effort:
        folds = splitter.folds(cohort)
        fitting = effort_of(method, cohort, folds)
        rows = REPEATS * len(cohort.labels) * len(feature_groups(cohort.feature_names))
        voting = Effort(seconds=rows * (3e-6 + 5e-8 * cohort.features.shape[1]), bytes=80 * VALUES_AT_ONCE)
        if method.uses_trees:  # as if every forest were grown on everyone
            voting += Effort(
                seconds_per_tree=2e-8 * rows, bytes_per_tree=8 * len(cohort.labels) * min(len(folds), MODELS_AT_ONCE)
            )
        return fitting.repeated(2) + voting
