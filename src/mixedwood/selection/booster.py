"""The booster as a scikit-learn classifier."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from mixedwood.data.arguments import read_queries, read_training
from mixedwood.kernel.boosting import NONE, Sorted, boost, sort_features
from mixedwood.selection.options import Boosting
from mixedwood.selection.rosa import round_votes


def read_two_classes(estimator: Any, X: Any, y: Any) -> Sorted:
    X, labels = read_training(estimator, X, y)
    if (count := len(estimator.classes_)) != 2:
        raise ValueError(f"Only binary classification is supported. y has {count} class{'es' * (count > 1)}.")
    return sort_features(X, labels)


class StumpBooster(ClassifierMixin, BaseEstimator):
    """The booster as a classifier, for scikit-learn's own selectors to wrap."""

    def __init__(self, n_rounds: int = Boosting.n_rounds) -> None:
        self.n_rounds = n_rounds

    def fit(self, X: Any, y: Any) -> Self:
        data = read_two_classes(self, X, y)
        stumps = boost(data, np.arange(len(data.order)), np.ones((1, len(data.signs)), bool), self.n_rounds)
        picked = stumps.feature != NONE
        self.stumps_ = stumps
        self.feature_importances_ = np.bincount(stumps.feature[picked], np.abs(stumps.vote[picked]), len(data.order))
        return self

    def predict(self, X: Any) -> np.ndarray:
        margins = round_votes(self.stumps_, read_queries(self, X)).sum(axis=1)
        return self.classes_[(margins > 0).astype(int)]
