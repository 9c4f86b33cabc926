"""The forests as scikit-learn classifiers."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted, validate_data

from mixedwood.data.arguments import LAYOUT, ONE_SUBJECT, as_names, as_segments, read_queries, read_training
from mixedwood.data.cohort import Cohort
from mixedwood.errors import listing
from mixedwood.estimators.forest import _shares
from mixedwood.estimators.parameters import as_forest_size, as_seed, as_workers
from mixedwood.forest.forests import Forests
from mixedwood.strategies import STRATEGIES, Strategy, option_names
from mixedwood.strategies.base.mixture import Mixture, winners
from mixedwood.strategies.base.options import make_strategy


class MixedForestClassifier(ClassifierMixin, BaseEstimator):
    """Mixed forests, after Klaschka: each subject's own forest, mixed with forests grown on other subjects.

    `strategy` and its options are those of a study's restriction. An option left at None has the strategy's
    default, and one that the strategy does not have is left out, with a warning.

    Attributes
    ----------
    donors_, alphas_ : each subject's donors (for `blend`, those with most say), and the weight α of what is lent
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

    def _make_strategy(self) -> Strategy:
        given = {name: value for name, value in self.get_params().items() if value is not None}
        options = {name: given[name] for name in option_names(STRATEGIES.get(self.strategy, Strategy)) if name in given}
        strategy = make_strategy({"strategy": self.strategy, **options})
        if unused := sorted(given.keys() & option_names(*STRATEGIES.values()) - options.keys()):
            warnings.warn(f"The strategy {self.strategy!r} does not use {listing(unused)}.", stacklevel=3)
        return strategy

    def fit(self, X: Any, y: Any, subjects: Any = None) -> Self:
        """With no subjects, all cases are one subject's."""
        size, strategy = as_forest_size(self.n_estimators), self._make_strategy()
        X, labels = read_training(self, X, y)
        names, originals = as_names(ONE_SUBJECT if subjects is None else subjects, "subjects", len(X))
        strategy.check(list(originals))
        self.strategy_, self._subjects = strategy, originals
        self.mixture_ = Mixture(len(self.classes_), as_seed(self.random_state))
        self._enrol(Forests(self._cohort(X, labels, names), size, self.mixture_.seed), list(originals))
        return self

    def add_subject(self, X: Any, y: Any, subject: Any) -> Self:
        """Fit a model for one more person. Everyone else's forests and predictions stay as they are."""
        check_is_fitted(self)
        X, y = validate_data(self, X, y, reset=False, **LAYOUT)
        names, original = as_names(subject, "subject", len(X))
        if len(original) > 1 or names[0] in self._subjects:
            raise ValueError(f"Add one new subject at a time. The model has {listing(self._subjects)}.")
        positions = {label: position for position, label in enumerate(self.classes_.tolist())}
        if unknown := set(y.tolist()) - set(positions):
            raise ValueError(f"The model has no class {listing(unknown)}. Its classes are {listing(positions)}.")
        old = self._forests.cohort
        cohort = self._cohort(
            np.vstack([old.features, X]),
            np.append(old.labels, [positions[label] for label in y.tolist()]),
            np.append(np.repeat(old.subjects, np.diff(old.starts)), names),
        )
        forests = Forests(cohort, self._forests.size, self.mixture_.seed)
        forests.kept = self._forests.kept
        self._subjects |= original
        self._enrol(forests, list(original))
        return self

    def _cohort(self, X: np.ndarray, labels: np.ndarray, names: np.ndarray) -> Cohort:
        return Cohort.of(as_segments(X, labels.astype(str), names), list(map(str, range(len(self.classes_)))))

    def _enrol(self, forests: Forests, names: list[str]) -> None:
        subjects = sorted(map(forests.cohort.subjects.index, names))
        self.mixture_.enrol(forests, subjects, self.strategy_, as_workers(self.n_jobs))
        self._forests = forests
        choices = {self._subjects[name]: choice for name, choice in self.mixture_.choices.items()}
        self.donors_ = {one: [self._subjects[name] for name in choice.donors] for one, choice in choices.items()}
        self.alphas_ = {one: choice.alpha for one, choice in choices.items()}

    def _votes(self, X: np.ndarray, subjects: Any) -> np.ndarray:
        if subjects is None and len(self._subjects) > 1:
            raise ValueError("This model has several subjects. Say whose rows these are, with subjects=.")
        names, _ = as_names(next(iter(self._subjects)) if subjects is None else subjects, "subjects", len(X))
        return self.mixture_.votes(X, names, as_workers(self.n_jobs))

    def predict_proba(self, X: Any, subjects: Any = None) -> np.ndarray:
        """`subjects` has one entry a row, or is the one subject of them all."""
        return _shares(self._votes(read_queries(self, X), subjects))

    def predict(self, X: Any, subjects: Any = None) -> np.ndarray:
        X = read_queries(self, X)
        return self.classes_[winners(self._votes(X, subjects), X, self.mixture_.seed)]

    def score(self, X: Any, y: Any, sample_weight: Any = None, subjects: Any = None) -> float:
        return accuracy_score(y, self.predict(X, subjects), sample_weight=sample_weight)
