"""Klaschka's scores: how well each subject's forest carries over to the others."""

from typing import NamedTuple

import numpy as np

from mixedwood.kernel.jit import entry, inner

# With the golden ratio as base, different ranks can have the same sum, which rounding must not tell apart.
SAME_SCORE = 1e-12


class ForestRanks(NamedTuple):
    errors: np.ndarray  # [j, i] of forest i on subject j
    halves: np.ndarray  # [j, i] twice its rank there, since tied errors share their mean rank


@inner
def _doubled_rank_step(error: float, rival: float) -> int:
    """What a rival adds to a forest's doubled rank: 2 if it is better, 1 if it ties, and 0 if it is worse."""
    return (rival < error) + (rival <= error)


@inner
def _doubled_rank(error: float, rivals: np.ndarray) -> int:
    halves = 1
    for rival in range(len(rivals)):
        halves += _doubled_rank_step(error, rivals[rival])
    return halves


@entry
def rank_forests(errors: np.ndarray) -> ForestRanks:
    """Rank the forests on each subject. `errors[j, i]` is the error of subject i's forest on subject j."""
    halves = np.empty(errors.shape, np.int64)
    for target in range(len(errors)):
        for forest in range(len(errors)):
            halves[target, forest] = _doubled_rank(errors[target, forest], errors[target])
    return ForestRanks(errors, halves)


@inner
def _rerank(errors: np.ndarray, before: np.ndarray, forest: int, error: float, after: np.ndarray) -> None:
    """The ranks on one subject when one forest's error changes: only the comparisons with it are made again."""
    old = errors[forest]
    for other in range(len(errors)):
        after[other] = before[other] + _doubled_rank_step(errors[other], error) - _doubled_rank_step(errors[other], old)
    after[forest] = _doubled_rank(error, errors) + _doubled_rank_step(error, error) - _doubled_rank_step(error, old)


@inner
def _sort_descending(scores: np.ndarray, order: np.ndarray) -> None:
    """An insertion sort, which fills `order` and leaves scores that are equal but for rounding in their order."""
    for forest in range(len(scores)):
        place, score = forest, scores[forest]
        while place and score - scores[order[place - 1]] > SAME_SCORE * abs(score):
            order[place] = order[place - 1]
            place -= 1
        order[place] = forest


@entry
def order_donors(
    forest_ranks: ForestRanks,
    subject: int,
    on_subject: np.ndarray,
    of_subject: np.ndarray,
    base: float,
    best_first: bool,
) -> np.ndarray:
    """Subjects by score, in a fold that has its own errors on one subject, and of that subject's forest.

    `on_subject` holds every forest's error on that subject, and `of_subject` that subject's forest's error on
    every subject. Both are (subjects,), as is the result. Equal scores keep the subjects' order.
    """
    count = len(on_subject)
    points = np.empty(2 * count + 1)  # for each doubled rank
    scores = np.zeros(count)
    halves = np.empty(count, np.int64)
    for rank in range(len(points)):
        points[rank] = (1 if best_first else -1) * base ** (rank / 2)
    for target in range(count):
        if target == subject:
            for forest in range(count):
                halves[forest] = _doubled_rank(on_subject[forest], on_subject)
        else:
            _rerank(forest_ranks.errors[target], forest_ranks.halves[target], subject, of_subject[target], halves)
        for forest in range(count):
            scores[forest] += points[np.uint64(halves[forest])]
    order = np.empty(count, np.int64)
    _sort_descending(scores, order)
    return order
