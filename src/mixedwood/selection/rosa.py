"""Rosa's feature selection: boost on many subsamples, and keep the features that are picked early."""

from typing import NamedTuple

import numpy as np

from mixedwood.errors import InputError
from mixedwood.kernel.boosting import NONE, Sorted, Stumps, boost, sort_features
from mixedwood.kernel.lanes import LANES
from mixedwood.parallel.workers import Workers, serial
from mixedwood.selection.options import Boosting

FITS_AT_ONCE = 4 * LANES


class FeatureRanking(NamedTuple):
    scores: np.ndarray  # (features,)
    order: np.ndarray  # the features that were ever picked, best first


def round_votes(stumps: Stumps, features: np.ndarray) -> np.ndarray:
    """(cases, rounds): what each round adds to each case's margin. `stumps` has one fit, or one for each case."""
    values = np.take_along_axis(features, stumps.feature, axis=1)
    return np.where(values > stumps.threshold, stumps.vote, -stumps.vote)


def _draws_per_class(sizes: np.ndarray, subsample: float | None) -> np.ndarray:
    """How many cases of each class a repeat takes: in proportion, and at least one."""
    if subsample is None:
        return np.maximum(sizes - 1, 1)
    # A whole number counts cases, and a float is a share of them.
    total = subsample if isinstance(subsample, int) else max(2, round(subsample * sizes.sum()))
    if total > sizes.sum():
        raise InputError(f"subsample is {total}, but there are only {sizes.sum()} cases to draw from.")
    first = np.clip(round(total * sizes[0] / sizes.sum()), 1, total - 1)
    return np.array([first, total - first])


def draw_subsamples(signs: np.ndarray, training: np.ndarray, options: Boosting, rng: np.random.Generator) -> np.ndarray:
    """(repeats, cases), marking cases drawn from those that `training` marks."""
    cases_by_class = [np.flatnonzero(training & (signs == sign)) for sign in (-1, 1)]
    class_sizes = np.array([len(cases) for cases in cases_by_class])
    draws = _draws_per_class(class_sizes, options.subsample)
    included = np.zeros((options.n_repeats, len(signs)), bool)
    for cases, count in zip(cases_by_class, draws, strict=True):
        # Shuffling a mask draws without replacement, for all the repeats in one call.
        masks = np.zeros((options.n_repeats, len(cases)), bool)
        masks[:, :count] = True
        included[:, cases] = rng.permuted(masks, axis=1)
    return included


def rank_by_boosting(
    data: Sorted, training: np.ndarray, options: Boosting, rng: np.random.Generator, workers: Workers = serial
) -> FeatureRanking:
    """Score the features by boosting on subsamples of the cases that `training`, a mask of shape (cases,), marks."""
    n_features = len(data.order)
    columns = np.arange(n_features)
    included = draw_subsamples(data.signs, training, options, rng)
    tasks = []
    for start in range(0, len(included), FITS_AT_ONCE):
        tasks.append((columns, included[start : start + FITS_AT_ONCE], options.n_rounds))
    batches = list(workers(boost, data, tasks))
    feature = np.concatenate([stumps.feature for stumps in batches])  # (repeats, rounds)
    vote = np.concatenate([stumps.vote for stumps in batches])

    picked = feature != NONE
    if options.scoring == "linear":
        # Rosa's s(i) = T - i, in which the rounds count from 1.
        round_number = 1 + np.indices(vote.shape)[1]
        points = options.n_rounds - round_number
    elif options.scoring == "count":
        points = picked
    else:
        points = np.abs(vote)
    scores = np.bincount(feature[picked], weights=points[picked], minlength=n_features)
    times_picked = np.bincount(feature[picked], minlength=n_features)
    # Ties go to the feature picked more often, so one picked only in the last round still beats one never picked.
    best_first = np.lexsort((-times_picked, -scores))
    return FeatureRanking(scores, best_first[: np.count_nonzero(times_picked)])


def select_features(
    features: np.ndarray, labels: np.ndarray, options: Boosting, rng: np.random.Generator
) -> np.ndarray:
    """The columns to keep, best first. Beyond two classes, each is boosted against the rest, and they pick in turn.

    Taking turns keeps a class that is hard to tell, whose rounds all score, from crowding out the others' features.
    """
    classes = np.unique(labels)
    if len(classes) < 2:
        return np.empty(0, int)
    rankings = []
    for label in classes[1:] if len(classes) == 2 else classes:
        data = sort_features(features, (labels == label).astype(int))
        rankings.append(rank_by_boosting(data, np.ones(len(labels), bool), options, rng).order)
    columns = np.concatenate(rankings)
    turns = np.concatenate([np.arange(len(ranking)) for ranking in rankings])
    in_turn = dict.fromkeys(columns[np.argsort(turns, kind="stable")].tolist())
    return np.array(list(in_turn)[: options.n_features_to_select], int)
