"""The searches that Rosa's paper names as alternatives. Each sees only the cases that it is given."""

from collections.abc import Callable, Sequence

import numpy as np

from mixedwood.kernel.boosting import Stumps, boost, sort_features
from mixedwood.kernel.lanes import LANES
from mixedwood.selection.options import Boosting
from mixedwood.selection.rosa import round_votes

Score = Callable[[Sequence[int]], float]
MUTATIONS_PER_FEATURE = 50  # of those to be kept


def inner_folds(labels: np.ndarray, units: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each case's fold: whole units (groups, or cases) are dealt out class by class, one fold to a lane."""
    _, first, unit = np.unique(units, return_index=True, return_inverse=True)
    turn = np.lexsort((rng.random(len(first)), labels[first])).argsort()
    return turn[unit] % LANES


def cross_validated(features: np.ndarray, labels: np.ndarray, folds: np.ndarray, rounds: int) -> Score:
    """The booster's balanced accuracy on a set of features."""
    data, included = sort_features(features, labels), folds != np.arange(LANES)[:, None]
    weights = 0.5 / np.bincount(labels)[labels]

    def score(columns: Sequence[int]) -> float:
        stumps = boost(data, np.array(sorted(columns), int), included, rounds)
        margins = round_votes(Stumps(*(part[folds] for part in stumps)), features).sum(axis=1)
        return round(weights @ (1 + np.sign(margins) * data.signs) / 2, 12)

    return score


def forward(score: Score, features: int, options: Boosting) -> list[int]:
    """scikit-learn's SequentialFeatureSelector does the same, but its overhead is dozens of times the fits' cost."""
    kept: list[int] = []
    for _ in range(min(features, options.n_features_to_select)):
        kept.append(max((one for one in range(features) if one not in kept), key=lambda one: score([*kept, one])))
    return kept


def mutation(score: Score, features: int, options: Boosting, rng: np.random.Generator) -> list[int]:
    """From a random set, swap one feature at random, and keep the swap unless the score falls."""
    order, count = rng.permutation(features).tolist(), min(features, options.n_features_to_select)
    best = score(order[:count])
    for _ in range(MUTATIONS_PER_FEATURE * count if count < features else 0):
        old, new = rng.integers(count), rng.integers(count, features)
        trial = score([*order[:old], order[new], *order[old + 1 : count]])
        if trial >= best:
            best, order[old], order[new] = trial, order[new], order[old]
    return order[:count]


def backward(features: np.ndarray, labels: np.ndarray, options: Boosting) -> list[int]:
    """Refit, and drop the feature whose stumps have least weight, until few enough remain."""
    from sklearn.feature_selection import RFE  # no other job pays for this import

    from mixedwood.selection.booster import StumpBooster

    kept = np.arange(features.shape[1])
    # A fit uses at most n_rounds features. The others can go in one step, since no refit would change.
    for count, step in [(options.n_rounds, len(kept)), (options.n_features_to_select, 1)]:
        if count < len(kept):
            search = RFE(StumpBooster(options.n_rounds), n_features_to_select=count, step=step)
            kept = kept[search.fit(features[:, kept], labels).support_]
    return kept.tolist()
