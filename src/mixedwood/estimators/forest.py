"""The forest alone, as a scikit-learn classifier."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from mixedwood.data.arguments import ONE_SUBJECT, read_queries, read_training
from mixedwood.data.cohort import Cohort
from mixedwood.estimators.parameters import as_forest_size, as_seed, as_workers
from mixedwood.forest.forests import Forests
from mixedwood.kernel.deciding import decide
from mixedwood.strategies.base.mixture import weighted_votes, winners


def _shares(votes: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return votes / votes.sum(axis=1, keepdims=True)


class ForestClassifier(ClassifierMixin, BaseEstimator):
    """Breiman's random forest (Machine Learning 45, 2001) with the defaults of R's randomForest.

    Attributes
    ----------
    feature_importances_ : (features,) each feature's share of the fall in Gini impurity
    oob_decision_function_ : (cases, classes) out-of-bag votes, NaN for a case that is in every bag
    oob_score_ : the accuracy of those votes. `oob_score=False` saves the time that both take.
    """

    def __init__(
        self, n_estimators: int = 500, *, oob_score: bool = True, random_state: Any = None, n_jobs: int | None = None
    ) -> None:
        self.n_estimators = n_estimators
        self.oob_score = oob_score
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        size, workers = as_forest_size(self.n_estimators), as_workers(self.n_jobs)
        X, labels = read_training(self, X, y)
        self.seed_, cases, names = as_seed(self.random_state), np.arange(len(X)), list(map(str, self.classes_))
        cohort = Cohort(X, labels, np.empty(0, str), cases, np.array([0, len(X)]), [ONE_SUBJECT], names)
        forests = Forests(cohort, size, self.seed_)
        [batches] = forests.keep([(0,)], workers)
        self.forest_ = [batch.trees for batch in batches]
        importance = np.sum([batch.importance for batch in batches], axis=0)
        self.feature_importances_ = importance / (importance.sum() or 1)
        for of_an_earlier_fit in ("oob_decision_function_", "oob_score_"):
            self.__dict__.pop(of_an_earlier_fit, None)
        if self.oob_score:
            votes = forests.votes((0,), (0,), workers)
            right = (decide(votes, forests.tie_order) == labels)[votes.any(axis=0)]
            self.oob_decision_function_, self.oob_score_ = _shares(votes.T), right.mean() if len(right) else np.nan
        return self

    def _votes(self, X: np.ndarray) -> np.ndarray:
        return weighted_votes([(self.forest_, 1)], X, len(self.classes_), as_workers(self.n_jobs))

    def predict_proba(self, X: Any) -> np.ndarray:
        return _shares(self._votes(read_queries(self, X)))

    def predict(self, X: Any) -> np.ndarray:
        X = read_queries(self, X)
        return self.classes_[winners(self._votes(X), X, self.seed_)]
