"""`lda`: linear discriminants on the subject's own cases, with Ledoit and Wolf's shrinkage."""

from dataclasses import dataclass

import numpy as np

from mixedwood.data.groups import group_means
from mixedwood.features.sets.covariance import ledoit_wolf
from mixedwood.strategies.base.arrays import Arrays
from mixedwood.strategies.common.baseline import Baseline
from mixedwood.strategies.common.covariance import shrunken_covariance, within_scales
from mixedwood.strategies.common.shares import class_shares

WIDEST_DENSE = 500  # the usual LDA holds several features × features matrices
FEWEST_CASES = 3  # of a class; with fewer, Ledoit and Wolf's rule does not shrink
LEAST_SHRINKAGE = 0.05


def _discriminants(weights: np.ndarray, means: np.ndarray, shares: np.ndarray) -> Arrays:
    return {"weights": weights, "offsets": np.log(shares) - (weights * means).sum(axis=1) / 2}


def _class_covariance(values: np.ndarray) -> np.ndarray:
    """Ledoit and Wolf's estimate, shrunk on scales that give every feature the same variance."""
    if values.shape[1] == 1:
        return values.var(keepdims=True)
    scales = np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), 1)
    return scales[:, None] * ledoit_wolf((values / scales).T[None])[0] * scales


def dense_lda(values: np.ndarray, labels: np.ndarray, shares: np.ndarray) -> Arrays:
    """scikit-learn's LDA with `shrinkage="auto"`, without the checks that take most of its time on a few cases."""
    # The covariance of a rare class is the less sure. So the classes' covariances are weighed by how common the classes
    # are, and `shares` move only the decision.
    priors, means = class_shares(np.bincount(labels)), group_means(values, labels, len(shares))
    within = sum(prior * _class_covariance(values[labels == label]) for label, prior in enumerate(priors))
    weights = np.linalg.lstsq(within, means.T, rcond=np.finfo(float).eps)[0].T
    return _discriminants(weights, means, shares)


def _low_rank_lda(values: np.ndarray, labels: np.ndarray, shares: np.ndarray) -> Arrays:
    """LDA that needs no features × features matrix, for wide tables and tiny classes."""
    means = group_means(values, labels, len(shares))
    residuals, freedom = values - means[labels], len(labels) - len(means)
    scales = within_scales(values, residuals, freedom)
    within = shrunken_covariance(residuals * scales, freedom, LEAST_SHRINKAGE)
    weights = within.whiten(within.whiten(means * scales)) * scales
    return _discriminants(weights, means, shares)


@dataclass(frozen=True, kw_only=True)
class Lda(Baseline):
    name = "lda"
    title = "linear discriminants"
    explanation = "linear discriminant analysis with a shrunken covariance, fitted to the subject's own cases"
    references = ("ledoit2004", "pedregosa2011")
    version = 2

    def train(self, values: np.ndarray, labels: np.ndarray, shares: np.ndarray) -> Arrays:
        if values.shape[1] > WIDEST_DENSE or np.bincount(labels).min() < FEWEST_CASES:
            return _low_rank_lda(values, labels, shares)
        return dense_lda(values, labels, shares)
