"""Rosa's feature selection: boost on many subsamples, and keep the features that are picked early."""

from typing import NamedTuple

import numpy as np

from mixedwood.errors import InputError
from mixedwood.kernel.boosting import NONE, Sorted, Stumps, boost
from mixedwood.kernel.lanes import LANES
from mixedwood.parallel.workers import Workers, serial
from mixedwood.selection.options import Boosting

FITS_AT_ONCE = 4 * LANES


class Ranking(NamedTuple):
    scores: np.ndarray  # (features,)
    order: np.ndarray  # the features that were ever picked, best first


def round_votes(stumps: Stumps, features: np.ndarray) -> np.ndarray:
    """(cases, rounds): what each round adds to each case's margin. `stumps` has one fit, or one for each case."""
    values = np.take_along_axis(features, stumps.feature, axis=1)
    return np.where(values > stumps.threshold, stumps.vote, -stumps.vote)


def _class_draws(sizes: np.ndarray, subsample: float | None) -> np.ndarray:
    """How many cases of each class a repeat takes: in proportion, and at least one."""
    if subsample is None:
        return np.maximum(sizes - 1, 1)
    total = subsample if isinstance(subsample, int) else max(2, round(subsample * sizes.sum()))
    if total > sizes.sum():
        raise InputError(f"subsample is {total}, but there are only {sizes.sum()} cases to draw from.")
    first = np.clip(round(total * sizes[0] / sizes.sum()), 1, total - 1)
    return np.array([first, total - first])


def draw_subsamples(signs: np.ndarray, training: np.ndarray, options: Boosting, rng: np.random.Generator) -> np.ndarray:
    """(repeats, cases), marking cases drawn from those that `training` marks."""
    members = [np.flatnonzero(training & (signs == sign)) for sign in (-1, 1)]
    included = np.zeros((options.n_repeats, len(signs)), bool)
    for cases, count in zip(
        members, _class_draws(np.array([len(one) for one in members]), options.subsample), strict=True
    ):
        included[:, cases] = rng.permuted(np.tile(np.arange(len(cases)) < count, (options.n_repeats, 1)), axis=1)
    return included


def rank_by_boosting(
    data: Sorted, training: np.ndarray, options: Boosting, rng: np.random.Generator, workers: Workers = serial
) -> Ranking:
    included, columns = draw_subsamples(data.signs, training, options, rng), np.arange(len(data.order))
    starts = range(0, len(included), FITS_AT_ONCE)
    parts = workers(boost, data, [(columns, included[at : at + FITS_AT_ONCE], options.n_rounds) for at in starts])
    feature, _, vote = (np.concatenate(part) for part in zip(*parts, strict=True))
    picked = feature != NONE
    points = {"linear": options.n_rounds - 1 - np.indices(vote.shape)[1], "count": picked, "weight": np.abs(vote)}
    scores = np.bincount(feature[picked], points[options.scoring][picked], len(columns))
    picks = np.bincount(feature[picked], minlength=len(columns))
    return Ranking(scores, np.lexsort((-picks, -scores))[: np.count_nonzero(picks)])
