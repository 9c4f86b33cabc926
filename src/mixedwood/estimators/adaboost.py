"""Rosa's selection for scikit-learn."""

from dataclasses import fields
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import ClassifierTags, Tags
from sklearn.utils.validation import check_is_fitted

from mixedwood.data.validation import validate
from mixedwood.estimators.parameters import as_seed, as_workers
from mixedwood.kernel.draws import generator
from mixedwood.selection.booster import read_two_classes
from mixedwood.selection.options import Boosting
from mixedwood.selection.rosa import rank_by_boosting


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
        data, rng = read_two_classes(self, X, y), generator(as_seed(self.random_state), "repeats", [])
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
