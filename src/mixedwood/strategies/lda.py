"""`lda`: linear discriminants on the subject's own cases, with Ledoit and Wolf's shrinkage."""

from dataclasses import dataclass

import numpy as np

from mixedwood.data.groups import group_means
from mixedwood.strategies.base.arrays import Arrays, linear_arrays
from mixedwood.strategies.common.baseline import Baseline
from mixedwood.strategies.common.covariance import shrunken_covariance, within_scales
from mixedwood.strategies.common.shares import class_shares

WIDEST_DENSE = 500  # scikit-learn's LDA holds several features × features matrices
FEWEST_CASES = 3  # of a class; with fewer, scikit-learn's LDA fails or does not shrink
LEAST_SHRINKAGE = 0.05


def _low_rank_lda(values: np.ndarray, labels: np.ndarray, shares: np.ndarray) -> Arrays:
    """LDA that needs no features × features matrix, for wide tables and tiny classes."""
    means = group_means(values, labels, len(shares))
    residuals, freedom = values - means[labels], len(labels) - len(means)
    scales = within_scales(values, residuals, freedom)
    within = shrunken_covariance(residuals * scales, freedom, LEAST_SHRINKAGE)
    weights = within.whiten(within.whiten(means * scales)) * scales
    return {"weights": weights, "offsets": np.log(shares) - (weights * means).sum(axis=1) / 2}


@dataclass(frozen=True, kw_only=True)
class Lda(Baseline):
    name = "lda"
    title = "linear discriminants"
    explanation = "linear discriminant analysis with a shrunken covariance, fitted to the subject's own cases"
    references = ("ledoit2004", "pedregosa2011")
    version = 2

    def train(self, values: np.ndarray, labels: np.ndarray, shares: np.ndarray) -> Arrays:
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

        if values.shape[1] > WIDEST_DENSE or np.bincount(labels).min() < FEWEST_CASES:
            return _low_rank_lda(values, labels, shares)
        # Priors also weigh the classes' covariances, and that of a rare class is the less sure. So it is fitted by how
        # common the classes are, and only its decision is moved to `shares`.
        priors = class_shares(np.bincount(labels))
        classifier = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto", priors=priors)
        arrays = linear_arrays(classifier.fit(values, labels))
        return arrays | {"offsets": arrays["offsets"] + np.log(shares / priors)}
