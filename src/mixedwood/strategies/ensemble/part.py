"""What the ensemble does with each view of the cases, behind one interface, and a step that its parts share."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.groups import class_weights
from mixedwood.data.views import ViewName, Views
from mixedwood.strategies.base.arrays import Arrays
from mixedwood.strategies.base.costs import Work
from mixedwood.strategies.common.covariance import ridge_solve

LOG_ODDS = 4  # for each unit of probability, near even odds
# By the name of a term in weighing.py, log likelihoods of shape (cases, classes), up to a constant for each case.
Evidence = dict[str, np.ndarray]


def ridge_regression(cohort: Cohort, cases: np.ndarray, ridge: float) -> Arrays:
    """Its weights and offsets. Every class that is present counts alike, and about the others it says nothing.

    `ridge` is in units of a case's mean squared length.
    """
    vectors, labels, classes = cohort.features[cases], cohort.labels[cases], len(cohort.classes)
    counts = np.bincount(labels, minlength=classes)
    case_weights = class_weights(counts)[labels]
    centre = case_weights @ vectors / len(cases)
    rows = (vectors - centre) * np.sqrt(case_weights)[:, None]
    targets = (np.eye(classes)[labels] - (counts > 0) / np.count_nonzero(counts)) * np.sqrt(case_weights)[:, None]
    weights = LOG_ODDS * ridge_solve(rows, ridge * (rows**2).sum() / len(rows) or 1, targets.T @ rows)
    return {"weights": weights, "offsets": -weights @ centre}


def linear_evidence(arrays: Arrays, cases: Views) -> np.ndarray:
    return cases.features @ arrays["weights"].T + arrays["offsets"]


class Part(ABC):
    """It aligns each subject's cases with everyone else's, learns from the lenders, and adapts that to one subject.

    A part's model is one dict: the arrays of the subject's space, with those of `adapt`.

    Attributes
    ----------
    name : str
        Its arrays are stored under this.
    explanation : str
        For the methods paragraph: what it does with that view.
    view : str
        It takes part where the data has this view.
    Population : type
        The NamedTuple that `learn_from` gives.
    """

    name: ClassVar[str]
    view: ClassVar[ViewName]
    explanation: ClassVar[str]
    Population: ClassVar[type]
    work: ClassVar[Work]

    @abstractmethod
    def own_space(self, cases: Views, labels: np.ndarray) -> Arrays:
        """How to take out what one head and one cap do to all of a subject's cases, from their training cases."""

    def common_space(self, cases: Views, labels: np.ndarray) -> Arrays:
        """One for all these lenders, which has to do for a person who has given no case."""
        return self.own_space(cases, labels)

    @abstractmethod
    def align(self, space: Arrays, cases: Views) -> Views:
        """The cases in that space. The methods below see them only so."""

    @abstractmethod
    def learn_from(self, lenders: Cohort) -> Any:
        """What their cases say of the population. It must not hold those cases."""

    @abstractmethod
    def adapt(self, population: Any, cohort: Cohort, cases: np.ndarray) -> Arrays:
        """Fit to one subject's training cases, if they have any. With no lenders, `population` is None."""

    @abstractmethod
    def evidence(self, arrays: Arrays, cases: Views) -> Evidence:
        """Where it has nothing to go by, it gives no term."""
