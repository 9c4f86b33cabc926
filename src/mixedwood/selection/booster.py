"""The booster as a scikit-learn classifier."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from mixedwood.data.arguments import read_queries, read_training
from mixedwood.kernel.boosting import NONE, Sorted, boost, sort_features
from mixedwood.selection.options import Boosting
from mixedwood.selection.rosa import round_votes


def read_two_classes(estimator: Any, X: Any, y: Any) -> Sorted:
    """Check the training data, set the estimator's `classes_`, and sort each feature for boosting."""
    X, labels = read_training(estimator, X, y)
    n_classes = len(estimator.classes_)
    if n_classes != 2:
        noun = "classes" if n_classes > 1 else "class"
        raise ValueError(f"Only binary classification is supported. y has {n_classes} {noun}.")
    return sort_features(X, labels)


class StumpBooster(ClassifierMixin, BaseEstimator):
    """The booster as a classifier, for scikit-learn's own selectors to wrap."""

    def __init__(self, n_rounds: int = Boosting.n_rounds) -> None:
        self.n_rounds = n_rounds

    def fit(self, X: Any, y: Any) -> Self:
        data = read_two_classes(self, X, y)
        n_features, n_cases = data.order.shape
        all_cases = np.ones((1, n_cases), bool)
        stumps = boost(data, np.arange(n_features), all_cases, self.n_rounds)
        picked = stumps.feature != NONE
        stump_weights = np.abs(stumps.vote[picked])
        self.stumps_ = stumps
        self.feature_importances_ = np.bincount(stumps.feature[picked], weights=stump_weights, minlength=n_features)
        return self

    def predict(self, X: Any) -> np.ndarray:
        margins = round_votes(self.stumps_, read_queries(self, X)).sum(axis=1)
        return self.classes_[(margins > 0).astype(int)]
