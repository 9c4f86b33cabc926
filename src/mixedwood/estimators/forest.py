"""The forest alone, as a scikit-learn classifier."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from mixedwood.data.arguments import ONE_SUBJECT, as_forest_size, as_seed, read_queries, read_training
from mixedwood.data.cohort import Cohort
from mixedwood.data.views import Views
from mixedwood.forest.task import Task
from mixedwood.forest.voting import Mixture, winners_of_new_rows
from mixedwood.kernel.deciding import decide
from mixedwood.parallel.workers import as_workers


def shares_of(votes: np.ndarray) -> np.ndarray:
    """NaN for a row with no votes."""
    with np.errstate(invalid="ignore"):
        return votes / votes.sum(axis=1, keepdims=True)


class ForestClassifier(ClassifierMixin, BaseEstimator):
    """Breiman's random forest [1]_, with the defaults of R's randomForest.

    Parameters
    ----------
    n_estimators : int, default=500
        The number of trees, up to 1,000,000.
    oob_score : bool, default=True
        Whether to count the out-of-bag votes.
    random_state : int, RandomState or None, default=None
    n_jobs : int or None, default=None
        Threads. The results do not depend on it.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    feature_importances_ : ndarray of shape (n_features,)
        Each feature's share of the fall in Gini impurity.
    oob_decision_function_ : ndarray of shape (n_cases, n_classes)
        The out-of-bag votes, NaN for a case that is in every bag.
    oob_score_ : float
        The accuracy of those votes.

    References
    ----------
    .. [1] L. Breiman, "Random Forests", Machine Learning 45, 2001.

    Examples
    --------
    >>> from mixedwood import ForestClassifier
    >>> X, y = [[0.1], [0.2], [0.3], [0.7], [0.8], [0.9]], ["rest"] * 3 + ["task"] * 3
    >>> ForestClassifier(100, random_state=0).fit(X, y).predict([[0.0], [1.0]]).tolist()
    ['rest', 'task']
    """

    def __init__(
        self, n_estimators: int = 500, *, oob_score: bool = True, random_state: Any = None, n_jobs: int | None = None
    ) -> None:
        self.n_estimators = n_estimators
        self.oob_score = oob_score
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        """Grow the trees on X, of shape (n_cases, n_features), and the classes y, of shape (n_cases,)."""
        size, workers = as_forest_size(self.n_estimators), as_workers(self.n_jobs)
        X, labels = read_training(self, X, y)
        self.seed_ = as_seed(self.random_state)
        rows, starts = np.arange(len(X)), np.array([0, len(X)])
        task = Task(
            Cohort(Views(X), labels, rows, starts, [ONE_SUBJECT], list(map(str, self.classes_))), size, self.seed_
        )
        forest = task.forest_of((0,))
        task.forests.keep([forest], workers)
        trees = list(task.forests.trees(forest))
        self.mixture_ = Mixture({forest.name: trees}, {forest.name: 1}, len(self.classes_))
        importance = np.sum([batch.importance for batch in task.forests.kept[forest]], axis=0)
        self.feature_importances_ = importance / (importance.sum() or 1)

        for of_an_earlier_fit in ("oob_decision_function_", "oob_score_"):
            self.__dict__.pop(of_an_earlier_fit, None)
        if self.oob_score:
            votes = task.forests.votes(forest, (0,), workers)
            is_right = (decide(votes, task.tie_order) == labels)[votes.any(axis=0)]
            self.oob_decision_function_ = shares_of(votes.T)
            self.oob_score_ = is_right.mean() if len(is_right) else np.nan
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """The shares of the trees that vote for each class, of shape (n_rows, n_classes)."""
        X = read_queries(self, X)
        return shares_of(self.mixture_.votes(X, as_workers(self.n_jobs)))

    def predict(self, X: Any) -> np.ndarray:
        """Each row's class, of shape (n_rows,)."""
        X = read_queries(self, X)
        votes = self.mixture_.votes(X, as_workers(self.n_jobs))
        return self.classes_[winners_of_new_rows(votes, X, self.seed_)]
