"""Rosa's selection, and the booster under it, for scikit-learn."""

from dataclasses import fields
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import ClassifierTags, Tags
from sklearn.utils.validation import check_is_fitted

from mixedwood.arguments import as_seed, as_workers, read_queries, read_training
from mixedwood.config import validate
from mixedwood.kernel.boosting import NONE, Sorted, boost, sort_features
from mixedwood.kernel.draws import generator
from mixedwood.protocols import Boosting
from mixedwood.rosa import rank_by_boosting, round_votes


def _read_two_classes(estimator: Any, X: Any, y: Any) -> Sorted:
    X, labels = read_training(estimator, X, y)
    if (count := len(estimator.classes_)) != 2:
        raise ValueError(f"Only binary classification is supported. y has {count} class{'es' * (count > 1)}.")
    return sort_features(X, labels)


class AdaBoostSelector(SelectorMixin, BaseEstimator):
    """Keep the features that AdaBoost picks early, over many subsamples.

    After L. Rosa, "A Fast Scheme for Feature Subset Selection to Avoid Overfitting in AdaBoost". The parameters
    are the keys of a study's `selection`. Put it in a Pipeline to cross-validate: selecting first flatters.

    Attributes
    ----------
    scores_ : (features,)
    ranked_features_ : the columns kept, best first. One that was never picked is never kept.
    """

    def __init__(
        self,
        n_features_to_select: int = Boosting.n_features_to_select,
        *,
        n_rounds: int = Boosting.n_rounds,
        n_repeats: int = Boosting.n_repeats,
        subsample: float | None = None,
        scoring: str = Boosting.scoring,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.n_rounds = n_rounds
        self.n_repeats = n_repeats
        self.subsample = subsample
        self.scoring = scoring
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        options: Boosting = validate(Boosting, {field.name: getattr(self, field.name) for field in fields(Boosting)})
        data, rng = _read_two_classes(self, X, y), generator(as_seed(self.random_state), "repeats", [])
        ranking = rank_by_boosting(data, np.ones(len(data.signs), bool), options, rng, as_workers(self.n_jobs))
        self.scores_, self.ranked_features_ = ranking.scores, ranking.order[: options.n_features_to_select]
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.ranked_features_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.classifier_tags = ClassifierTags(multi_class=False)
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class StumpBooster(ClassifierMixin, BaseEstimator):
    """The booster as a classifier, for scikit-learn's own selectors to wrap."""

    def __init__(self, n_rounds: int = Boosting.n_rounds) -> None:
        self.n_rounds = n_rounds

    def fit(self, X: Any, y: Any) -> Self:
        data = _read_two_classes(self, X, y)
        stumps = boost(data, np.arange(len(data.order)), np.ones((1, len(data.signs)), bool), self.n_rounds)
        picked = stumps.feature != NONE
        self.stumps_ = stumps
        self.feature_importances_ = np.bincount(stumps.feature[picked], np.abs(stumps.vote[picked]), len(data.order))
        return self

    def predict(self, X: Any) -> np.ndarray:
        margins = round_votes(self.stumps_, read_queries(self, X)).sum(axis=1)
        return self.classes_[(margins > 0).astype(int)]
