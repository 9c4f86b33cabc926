"""Rosa's selection for scikit-learn."""

from dataclasses import fields
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import ClassifierTags, Tags
from sklearn.utils.validation import check_is_fitted

from mixedwood.data.arguments import as_seed
from mixedwood.data.validation import validate
from mixedwood.kernel.draws import generator
from mixedwood.parallel.workers import as_workers
from mixedwood.selection.booster import read_two_classes
from mixedwood.selection.options import Boosting
from mixedwood.selection.rosa import rank_by_boosting


class AdaBoostSelector(SelectorMixin, BaseEstimator):
    """Keep the features that AdaBoost picks early, over many subsamples.

    Each repeat boosts decision stumps on a random subsample, and gives points to the feature of each stump. The
    features with the most points are kept [1]_. There must be two classes. To cross-validate, put the selector
    in a Pipeline: selecting on all the cases first makes the accuracy look better than it is.

    Parameters
    ----------
    n_features_to_select : int, default=22
        The most features to keep. It cannot exceed `n_rounds`.
    n_rounds : int, default=24
        Rounds of boosting in each repeat. A round picks one feature.
    n_repeats : int, default=100
        The number of subsamples.
    subsample : int, float or None, default=None
        The cases in each subsample, as a number or as a share in (0, 1], drawn without replacement and in
        proportion to the classes. None leaves out one case of each class.
    scoring : {"linear", "count", "weight"}, default="linear"
        The points for being picked in round i, counted from 1: `n_rounds` - i as in the paper, one point, or the
        stump's weight in the vote.
    random_state : int, RandomState or None, default=None
        Seeds the subsamples.
    n_jobs : int or None, default=None
        The number of threads. It does not change the result.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
        Each feature's points, summed over the repeats.
    ranked_features_ : ndarray of shape (n_kept,)
        The columns kept, best first. One that was never picked is never kept, so there may be fewer than
        `n_features_to_select`.
    classes_ : ndarray of shape (2,)
        The class labels.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if `X` had column names that are all strings.

    References
    ----------
    .. [1] L. Rosa, "A Fast Scheme for Feature Subset Selection to Avoid Overfitting in AdaBoost", section III.

    Examples
    --------
    >>> from mixedwood import AdaBoostSelector
    >>> from mixedwood.simulate import simulate_selection
    >>> table = simulate_selection()
    >>> selector = AdaBoostSelector(3, random_state=0).fit(table.features, table.labels)
    >>> selector.transform(table.features).shape
    (120, 3)
    >>> selector.scores_.shape
    (180,)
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
        """Rank the features.

        Parameters
        ----------
        X : array-like of shape (n_cases, n_features)
            Finite numbers.
        y : array-like of shape (n_cases,)
            Labels of two classes.

        Returns
        -------
        self : AdaBoostSelector
        """
        parameters = {field.name: getattr(self, field.name) for field in fields(Boosting)}
        options: Boosting = validate(Boosting, parameters)
        data = read_two_classes(self, X, y)
        rng = generator(as_seed(self.random_state), "repeats", [])
        all_cases = np.ones(len(data.signs), bool)
        ranking = rank_by_boosting(data, all_cases, options, rng, as_workers(self.n_jobs))
        self.scores_ = ranking.scores
        self.ranked_features_ = ranking.order[: options.n_features_to_select]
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
