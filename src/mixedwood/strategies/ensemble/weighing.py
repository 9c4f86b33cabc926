"""What the ensemble asks of each of its parts, and the one place where they are weighed.

The weights are those that would have served the lenders best, drawn towards defaults. They need not sum to 1, so they
also calibrate the probabilities.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.special import softmax

from mixedwood.data.cohort import Cohort, Group
from mixedwood.data.groups import class_weights
from mixedwood.data.splits import Split, leave_parts_out
from mixedwood.data.views import ViewName, Views
from mixedwood.forest.task import Task
from mixedwood.parallel.costs import Effort
from mixedwood.parallel.workers import Workers
from mixedwood.strategies.base.costs import Work, fitting_effort
from mixedwood.strategies.base.method import Model
from mixedwood.strategies.base.split_by_split import PartialPooling

# By the name of a term, log likelihoods of shape (cases, classes), up to a constant for each case.
Evidence = dict[str, np.ndarray]
# The terms whose weights are learnt, with their defaults, in the order in which a model stores them.
LEARNT = {"linear": 0.5, "quadratic": 0.5, "forest": 0.3, "shares": 1.0}
DEFAULTS = np.array(list(LEARNT.values()))
LEAST = {"shares": 0.1}  # they also rule out a class of which nobody had a case; any other weight may be 0
# These terms take a fixed part of the evidence from the others. The tangent's two regressions count as two of three.
FIXED = {"tangent": 2 / 3}
PENALTY = 0.1  # on the squared distance from the defaults, against the sum of the subjects' Brier scores
# The weights are learnt on a bounded number of subjects, whatever the size of the cohort.
INNER_FOLDS, SUBJECTS_A_FOLD = 3, 4


def joined(of_parts: Iterable[Evidence]) -> Evidence:
    return {term: values for evidence in of_parts for term, values in evidence.items()}


class InnerFold(NamedTuple):
    """Some subjects, who stand in for the one to be predicted while the weights are learnt."""

    subjects: Group
    lenders: Group  # neither they nor the one to be predicted


class Part(ABC):
    """It is like a method, but its votes are evidence. Where it has nothing to go by, it gives no term."""

    view: ClassVar[ViewName] = "features"
    work: ClassVar[Work]

    @abstractmethod
    def predict(self, task: Task, splits: Sequence[Split]) -> list[Evidence]: ...

    @abstractmethod
    def fit(self, task: Task, splits: Sequence[Split]) -> list[Model]:
        """No two parts may give their arrays the same name."""

    @abstractmethod
    def fit_newcomer(self, task: Task) -> Model: ...

    @abstractmethod
    def votes(self, model: Model, cases: Views, workers: Workers) -> Evidence:
        """The evidence on these cases. `model` may have the other parts' arrays too."""

    def cross_validate(self, task: Task, folds: Sequence[InnerFold]) -> list[list[Evidence]]:
        """By fold and subject, the held-out evidence on all of their cases. A term with a fixed weight needs none."""
        return [[{} for _ in fold.subjects] for fold in folds]

    def effort(self, cohort: Cohort, splits: Sequence[Split]) -> Effort:
        return fitting_effort(cohort, splits, self.view, self.work)


class PooledPart(PartialPooling, Part):
    """It draws nothing at random, so its evidence serves every forest size and seed."""

    def predict(self, task: Task, splits: Sequence[Split]) -> list[Evidence]:
        return task.cached(
            (self, *(split.key for split in splits)), lambda: self._run(task, splits, keeps_models=False)
        )


def probabilities(evidence: Evidence, weights: np.ndarray) -> np.ndarray:
    """(cases, classes), from the terms that the parts have given."""
    weighed = {term: weight * evidence[term] for term, weight in zip(LEARNT, weights, strict=True) if term in evidence}
    log_shares = weighed.pop("shares")
    fixed = [term for term in FIXED if term in evidence]
    rest = 1 - sum(FIXED[term] for term in fixed)
    return softmax(
        sum(FIXED[term] * evidence[term] for term in fixed) + rest * sum(weighed.values()) + log_shares, axis=1
    )


def _candidates(cohort: Cohort) -> list[int]:
    """The subjects on whom weights may be learnt: one more than are needed, since the recipient may be among them."""
    usable = (
        subject
        for subject in cohort.everyone
        # A subject with one class would only reward the part that recognises them.
        if not cohort.has_one_class[subject]
        and all(split.has_own_cases(cohort) for split in leave_parts_out(cohort, subject))
    )
    return list(islice(usable, INNER_FOLDS * SUBJECTS_A_FOLD + 1))


def _inner_folds(lenders: Group, candidates: list[int]) -> list[InnerFold]:
    among_lenders, folds = [subject for subject in candidates if subject in lenders], []
    for first in range(INNER_FOLDS):
        subjects = tuple(among_lenders[first::INNER_FOLDS][:SUBJECTS_A_FOLD])
        rest = tuple(one for one in lenders if one not in subjects)
        if subjects and rest:
            folds.append(InnerFold(subjects, rest))
    return folds


class _Validation(NamedTuple):
    """One subject's cases, with what the parts said of them while they were held out."""

    evidence: np.ndarray  # (cases, classes, learnt terms)
    labels: np.ndarray  # (cases,)
    case_weights: np.ndarray  # (cases,) which sum to 1

    @classmethod
    def of(cls, cohort: Cohort, subject: int, evidence: Evidence) -> "_Validation":
        labels = cohort.labels[cohort.span(subject)]
        weights = class_weights(cohort.class_counts[subject])[labels] if cohort.balanced else np.ones(len(labels))
        return cls(np.dstack([evidence[term] for term in LEARNT]), labels, weights / len(labels))


def _penalised_brier(weights: np.ndarray, subjects: list[_Validation]) -> tuple[float, np.ndarray]:
    """The loss that the weights minimise, and its gradient."""
    loss = PENALTY * ((weights - DEFAULTS) ** 2).sum()
    gradient = 2 * PENALTY * (weights - DEFAULTS)
    for evidence, labels, case_weights in subjects:
        predicted = softmax(evidence @ weights, axis=1)
        misses = predicted - (labels[:, None] == np.arange(predicted.shape[1]))
        slopes = 2 * predicted * (misses - (misses * predicted).sum(axis=1, keepdims=True))
        loss += case_weights @ (misses**2).sum(axis=1)
        gradient += np.einsum("c,ck,ckp->p", case_weights, slopes, evidence)
    return loss, gradient


def learn_weights(task: Task, parts: Sequence[Part], groups: Sequence[Group]) -> dict[Group, np.ndarray]:
    """For each group of lenders, the weights of the `LEARNT` terms, by a cross-validation among those lenders alone."""
    from scipy.optimize import minimize  # slow to import, and every command reads this module

    candidates = task.cached(_candidates, lambda: _candidates(task.cohort))
    folds_of = {lenders: _inner_folds(lenders, candidates) for lenders in groups}
    folds = [fold for some in folds_of.values() for fold in some]
    validations = {}
    for fold, *by_part in zip(folds, *(part.cross_validate(task, folds) for part in parts), strict=True):
        validations[fold] = [
            _Validation.of(task.cohort, subject, joined(evidence))
            for subject, *evidence in zip(fold.subjects, *by_part, strict=True)
        ]
    bounds, weights = [(LEAST.get(term, 0), None) for term in LEARNT], {}
    for lenders, own_folds in folds_of.items():
        subjects = [validation for fold in own_folds for validation in validations[fold]]
        weights[lenders] = minimize(_penalised_brier, DEFAULTS, (subjects,), "L-BFGS-B", jac=True, bounds=bounds).x
    return weights
