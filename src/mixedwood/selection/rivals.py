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
    """Each case's fold, (cases,). Whole units (groups, or cases) go to the folds in turn, class by class.

    There are as many folds as the kernel fits side by side.
    """
    _, first_case, unit_of_case = np.unique(units, return_index=True, return_inverse=True)
    shuffled_within_class = np.lexsort((rng.random(len(first_case)), labels[first_case]))
    position_of_unit = shuffled_within_class.argsort()
    return position_of_unit[unit_of_case] % LANES


def cross_validated(features: np.ndarray, labels: np.ndarray, folds: np.ndarray, rounds: int) -> Score:
    """The booster's balanced accuracy on a set of features."""
    data = sort_features(features, labels)
    included = folds != np.arange(LANES)[:, None]  # (folds, cases): each fold's training cases
    weights = 0.5 / np.bincount(labels)[labels]  # each class weighs a half

    def score(columns: Sequence[int]) -> float:
        stumps = boost(data, np.array(sorted(columns), int), included, rounds)
        # Each case is predicted by the fit that left it out.
        stumps_by_case = Stumps(stumps.feature[folds], stumps.threshold[folds], stumps.vote[folds])
        margins = round_votes(stumps_by_case, features).sum(axis=1)
        credits = (1 + np.sign(margins) * data.signs) / 2  # 1 if right, 0 if wrong, a half for a tie
        # Rounded, so that the order of a sum never decides between equally good sets.
        return round(weights @ credits, 12)

    return score


def forward(score: Score, features: int, options: Boosting) -> list[int]:
    """Add the feature that raises the score most, one at a time.

    scikit-learn's SequentialFeatureSelector does the same, but its overhead is dozens of times the fits' cost.
    """
    kept: list[int] = []
    for _ in range(min(features, options.n_features_to_select)):
        candidates = [column for column in range(features) if column not in kept]
        scores = [score([*kept, column]) for column in candidates]
        kept.append(candidates[np.argmax(scores)])
    return kept


def mutation(score: Score, features: int, options: Boosting, rng: np.random.Generator) -> list[int]:
    """From a random set, swap one feature at random, and keep the swap unless the score falls."""
    # The first `count` features in this order are the current set.
    order = rng.permutation(features).tolist()
    count = min(features, options.n_features_to_select)
    if count == features:  # there is none to swap in
        return order
    best = score(order[:count])
    for _ in range(MUTATIONS_PER_FEATURE * count):
        leaving = rng.integers(count)
        entering = rng.integers(count, features)
        mutated = order[:count]
        mutated[leaving] = order[entering]
        mutated_score = score(mutated)
        if mutated_score >= best:
            best = mutated_score
            order[leaving], order[entering] = order[entering], order[leaving]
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
