"""Rosa's selection for any number of classes."""

import numpy as np

from mixedwood.kernel.boosting import sort_features
from mixedwood.selection.options import Boosting
from mixedwood.selection.rosa import rank_by_boosting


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
