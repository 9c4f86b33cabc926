"""Klaschka's scores: how well each subject's forest carries over to the others."""

from typing import NamedTuple

import numpy as np

from mixedwood.kernel.jit import entry, inner

# With the golden ratio as base, different ranks can have the same sum, which rounding must not tell apart.
SAME_SCORE = 1e-12


class Standings(NamedTuple):
    errors: np.ndarray  # [j, i] of forest i on subject j
    halves: np.ndarray  # [j, i] twice its rank there, since tied errors share their mean rank


@inner
def _halves_lost(error: float, rival: float) -> int:
    return (rival < error) + (rival <= error)


@inner
def _halves(error: float, rivals: np.ndarray) -> int:
    halves = 1
    for rival in range(len(rivals)):
        halves += _halves_lost(error, rivals[rival])
    return halves


@entry
def rank_forests(errors: np.ndarray) -> Standings:
    halves = np.empty(errors.shape, np.int64)
    for target in range(len(errors)):
        for forest in range(len(errors)):
            halves[target, forest] = _halves(errors[target, forest], errors[target])
    return Standings(errors, halves)


@inner
def _rerank(errors: np.ndarray, before: np.ndarray, forest: int, error: float, after: np.ndarray) -> None:
    """The ranks on one subject when one forest's error changes: only the comparisons with it are made again."""
    old = errors[forest]
    for other in range(len(errors)):
        after[other] = before[other] + _halves_lost(errors[other], error) - _halves_lost(errors[other], old)
    after[forest] = _halves(error, errors) + _halves_lost(error, error) - _halves_lost(error, old)


@inner
def _sort_descending(scores: np.ndarray, order: np.ndarray) -> None:
    for forest in range(len(scores)):
        place, score = forest, scores[forest]
        while place and score - scores[order[place - 1]] > SAME_SCORE * abs(score):
            order[place] = order[place - 1]
            place -= 1
        order[place] = forest


@entry
def order_donors(
    standings: Standings, subject: int, on_subject: np.ndarray, of_subject: np.ndarray, base: float, best_first: bool
) -> np.ndarray:
    """Subjects by score, in a fold that has its own errors on one subject, and of that subject's forest.

    Equal scores keep the subjects' order.
    """
    count = len(on_subject)
    points, scores, halves = np.empty(2 * count + 1), np.zeros(count), np.empty(count, np.int64)
    for rank in range(len(points)):
        points[rank] = (1 if best_first else -1) * base ** (rank / 2)
    for target in range(count):
        if target == subject:
            for forest in range(count):
                halves[forest] = _halves(on_subject[forest], on_subject)
        else:
            _rerank(standings.errors[target], standings.halves[target], subject, of_subject[target], halves)
        for forest in range(count):
            scores[forest] += points[np.uint64(halves[forest])]
    order = np.empty(count, np.int64)
    _sort_descending(scores, order)
    return order
