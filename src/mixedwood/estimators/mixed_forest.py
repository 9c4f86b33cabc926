"""Any method as a scikit-learn classifier with a model for each subject."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted, validate_data

from mixedwood.data.arguments import LAYOUT, ONE_SUBJECT, as_names, as_segments, read_queries, read_training
from mixedwood.data.cohort import Cohort
from mixedwood.errors import listing
from mixedwood.estimators.fitted import FittedMethod
from mixedwood.estimators.forest import shares_of
from mixedwood.estimators.parameters import as_forest_size, as_seed, as_workers
from mixedwood.forest.forests import Forests
from mixedwood.forest.task import Task
from mixedwood.forest.ties import winners_of_new_rows
from mixedwood.strategies.base.method import METHODS, Method, option_names
from mixedwood.strategies.base.options import make_method

# The parameters that are options of some strategy.
OPTIONS = ["max_donors", "max_alpha", "alpha_step", "base", "donor_order", "donors"]


class MixedForestClassifier(ClassifierMixin, BaseEstimator):
    """Mixed forests, after Klaschka [1]_: each subject's own forest, mixed with forests grown on other subjects.

    Parameters
    ----------
    n_estimators : int, default=500
        The trees of each forest.
    strategy : str, default="blend"
        As in a study's restriction.
    max_donors, max_alpha, alpha_step, base, donor_order, donors : optional
        The strategy's options. One that is left at None has the strategy's default, and one that the strategy does
        not have is left out, with a warning.
    random_state : int, RandomState or None, default=None
    n_jobs : int or None, default=None
        Threads. The results do not depend on it.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    donors_ : dict
        Each subject's donors. For `blend`, those with most say.
    alphas_ : dict
        For each subject, the weight α of their donors' votes.

    References
    ----------
    .. [1] J. Klaschka, "Avoiding overfit by restricted model search in tree-based EEG classification".

    Examples
    --------
    >>> from mixedwood import MixedForestClassifier
    >>> X, y = [[0.1], [0.2], [0.8], [0.9]] * 2, ["rest", "rest", "task", "task"] * 2
    >>> model = MixedForestClassifier(100, random_state=0).fit(X, y, subjects=["p"] * 4 + ["q"] * 4)
    >>> model.predict([[0.0], [1.0]], subjects="p").tolist()
    ['rest', 'task']
    """

    # Without subjects the model is a plain forest, so routing passes them on unless told otherwise.
    __metadata_request__fit = __metadata_request__score = {"subjects": True}
    __metadata_request__predict = __metadata_request__predict_proba = {"subjects": True}

    def __init__(
        self,
        n_estimators: int = 500,
        *,
        strategy: str = "blend",
        max_donors: int | None = None,
        max_alpha: float | None = None,
        alpha_step: float | None = None,
        base: float | None = None,
        donor_order: str | None = None,
        donors: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.strategy = strategy
        self.max_donors = max_donors
        self.max_alpha = max_alpha
        self.alpha_step = alpha_step
        self.base = base
        self.donor_order = donor_order
        self.donors = donors
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _make_method(self) -> Method:
        given = {name: getattr(self, name) for name in OPTIONS if getattr(self, name) is not None}
        known = option_names(METHODS.get(self.strategy, Method))
        options = {name: value for name, value in given.items() if name in known}
        method = make_method({"strategy": self.strategy, **options})
        unused = sorted(given.keys() - options.keys())
        if unused:
            warnings.warn(f"The strategy {self.strategy!r} does not use {listing(unused)}.", stacklevel=3)
        return method

    def fit(self, X: Any, y: Any, subjects: Any = None) -> Self:
        """Fit a model for each subject.

        Parameters
        ----------
        X : array-like of shape (n_cases, n_features)
        y : array-like of shape (n_cases,)
        subjects : array-like of shape (n_cases,), optional
            Without it, all cases are one subject's.
        """
        self._forest_size, method = as_forest_size(self.n_estimators), self._make_method()
        X, labels = read_training(self, X, y)
        names, originals = as_names(ONE_SUBJECT if subjects is None else subjects, "subjects", len(X))
        method.check(list(originals))
        self._subjects: dict[str, Any] = {}
        self.fitted_ = FittedMethod(method, len(self.classes_), as_seed(self.random_state))
        self._enrol(Forests(self._cohort(X, labels, names)), originals)
        return self

    def add_subject(self, X: Any, y: Any, subject: Any) -> Self:
        """Fit a model for one more person. Everyone else's forests and predictions stay as they are.

        Parameters
        ----------
        X : array-like of shape (n_cases, n_features)
        y : array-like of shape (n_cases,)
        subject : str or number
        """
        check_is_fitted(self)
        X, y = validate_data(self, X, y, reset=False, **LAYOUT)
        names, original = as_names(subject, "subject", len(X))
        if len(original) > 1 or names[0] in self._subjects:
            raise ValueError(f"Add one new subject at a time. The model has {listing(self._subjects)}.")
        positions = {label: position for position, label in enumerate(self.classes_.tolist())}
        unknown = set(y.tolist()) - set(positions)
        if unknown:
            raise ValueError(f"The model has no class {listing(unknown)}. Its classes are {listing(positions)}.")
        old = self._forests.cohort
        cohort = self._cohort(
            np.vstack([old.features, X]),
            np.append(old.labels, [positions[label] for label in y.tolist()]),
            np.append(np.repeat(old.subjects, old.sizes), names),
        )
        self._enrol(Forests(cohort, self._forests.kept), original)
        return self

    def _cohort(self, X: np.ndarray, labels: np.ndarray, names: np.ndarray) -> Cohort:
        return Cohort.of(as_segments(X, labels.astype(str), names), list(map(str, range(len(self.classes_)))))

    def _enrol(self, forests: Forests, subjects: dict[str, Any]) -> None:
        """`subjects` has the caller's own value for each of their names."""
        task = Task(forests.cohort, self._forest_size, self.fitted_.seed, as_workers(self.n_jobs), forests)
        self.fitted_.enrol(task, sorted(map(forests.cohort.subjects.index, subjects)))
        self._forests = forests
        self._subjects |= subjects
        models = {self._subjects[name]: model for name, model in self.fitted_.models.items()}
        self.donors_ = {one: [self._subjects[name] for name in model.donors] for one, model in models.items()}
        self.alphas_ = {one: model.alpha for one, model in models.items()}

    def _votes(self, X: np.ndarray, subjects: Any) -> np.ndarray:
        if subjects is None:
            if len(self._subjects) > 1:
                raise ValueError("This model has several subjects. Say whose rows these are, with subjects=.")
            [subjects] = self._subjects
        names, _ = as_names(subjects, "subjects", len(X))
        return self.fitted_.votes(X, names, as_workers(self.n_jobs))

    def predict_proba(self, X: Any, subjects: Any = None) -> np.ndarray:
        """The votes as shares, (n_rows, n_classes). `subjects` has one entry a row, or is the one of them all."""
        return shares_of(self._votes(read_queries(self, X), subjects))

    def predict(self, X: Any, subjects: Any = None) -> np.ndarray:
        """Each row's class, (n_rows,). `subjects` has one entry a row, or is the one of them all."""
        X = read_queries(self, X)
        return self.classes_[winners_of_new_rows(self._votes(X, subjects), X, self.fitted_.seed)]

    def score(self, X: Any, y: Any, sample_weight: Any = None, subjects: Any = None) -> float:
        """The accuracy."""
        return accuracy_score(y, self.predict(X, subjects), sample_weight=sample_weight)
