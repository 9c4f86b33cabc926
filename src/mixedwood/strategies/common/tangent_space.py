"""Logistic regression on covariances, in the tangent space at the mean of those that it learns from.

The numbers are those of pyRiemann's TangentSpace and scikit-learn's LogisticRegression. Importing those would take
longer than most cells do, and their checks take longer than a small fit; benchmarks/numerics.py measures the fits.
"""

from collections.abc import Callable

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.views import map_eigenvalues, tangent_vectors, to_vectors
from mixedwood.strategies.base.arrays import Arrays
from mixedwood.strategies.common.lbfgs import minimise
from mixedwood.strategies.common.riemann import riemannian_mean
from mixedwood.strategies.common.shares import decision_shares

# From the scores of shape (cases, rows of weights), each case's loss and its derivatives by those scores.
TANGENT_IN_WORDS = "the mean was Riemannian, and the logistic regression had a ridge penalty (C = 1)"
Loss = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


def learn_tangent_space(covariances: np.ndarray) -> tuple[Arrays, np.ndarray]:
    """The space at the mean of (cases, matrices, rows, rows), and those cases in it, as (cases, entries)."""
    if not len(covariances):
        return {}, np.empty((0, 0))
    means, logarithms = zip(*map(riemannian_mean, covariances.swapaxes(0, 1)), strict=True)
    return {"space.reference": np.array(means)}, np.hstack([to_vectors(one) for one in logarithms])


def to_tangent_space(arrays: Arrays, covariances: np.ndarray) -> np.ndarray:
    """(cases, entries). There are no entries if there was nothing to learn the space from."""
    if "space.reference" not in arrays or not len(covariances):
        return np.empty((len(covariances), 0))
    return tangent_vectors(covariances, map_eigenvalues(arrays["space.reference"], lambda values: values**-0.5))


def _log_probabilities(scores: np.ndarray) -> np.ndarray:
    return scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)


def _log_loss(labels: np.ndarray, classes: int) -> Loss:
    """Two classes have one score, which is the log odds of the second. More classes have one each."""
    truth = np.eye(classes)[labels]
    signs = truth[:, :1] - truth[:, 1:2]

    def of_two(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        against = signs * scores
        losses = np.logaddexp(0, against)
        return losses[:, 0], signs * np.exp(against - losses)

    def of_more(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        logs = _log_probabilities(scores)
        return -np.vecdot(logs, truth), np.exp(logs) - truth

    return of_two if classes == 2 else of_more


def balanced_regression(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(classes, features + 1): each class's weights and then its offset, under a ridge penalty with C = 1.

    The labels have every number from 0 to at least 1, and the classes count alike.
    """
    counts, design = np.bincount(labels), np.column_stack([values, np.ones(len(values))])
    case_weights, loss = 1 / (len(counts) * counts[labels]), _log_loss(labels, len(counts))
    ridge = np.append(np.full(values.shape[1], 1 / len(labels)), 0)  # the offsets are free
    shape = (1 if len(counts) == 2 else len(counts), design.shape[1])

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(shape)
        (losses, slopes), pull = loss(design @ weights.T), ridge * weights
        gradient = (slopes.T * case_weights) @ design + pull
        return case_weights @ losses + np.vdot(pull, weights) / 2, gradient.ravel()

    found = minimise(objective, shape[0] * shape[1])
    return np.array([-found, found]) / 2 if len(counts) == 2 else found.reshape(shape)


def regression_seconds(entries: int, classes: int) -> float:
    """An estimate for each training case, at the hundred or so steps that a large fit takes."""
    return 5e-6 * (classes - 1) + 5e-8 * entries * (1 if classes == 2 else 2 + classes / 2)


def train_regression(vectors: np.ndarray, labels: np.ndarray, cohort: Cohort) -> Arrays:
    """Fit it to (cases, entries), which are read only if there are several classes."""
    counts = np.bincount(labels, minlength=len(cohort.classes))
    present = np.flatnonzero(counts)
    if len(present) < 2:
        return {"shares": np.sign(counts).astype(float)}
    shares, fitted = np.zeros(len(counts)), np.zeros((len(counts), vectors.shape[1] + 1))
    shares[present] = decision_shares(counts[present], cohort.balanced)
    fitted[present] = balanced_regression(vectors, present.searchsorted(labels))
    return {"shares": shares, "regression.weights": fitted[:, :-1].copy(), "regression.offsets": fitted[:, -1].copy()}


def regression_votes(arrays: Arrays, vectors: np.ndarray) -> np.ndarray:
    """(cases, classes): the probabilities. With no case to learn from, all classes tie."""
    shares = arrays["shares"]
    is_present = shares > 0
    if is_present.sum() < 2:
        return np.tile(shares if shares.any() else np.ones(len(shares)), (len(vectors), 1))
    evidence = vectors @ arrays["regression.weights"].T + arrays["regression.offsets"]
    votes = np.zeros_like(evidence)
    votes[:, is_present] = np.exp(_log_probabilities(evidence[:, is_present] + np.log(shares[is_present])))
    return votes
