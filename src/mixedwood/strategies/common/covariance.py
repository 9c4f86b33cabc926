"""Shrunken covariances that never need a features × features matrix when there are fewer cases than features."""

from typing import NamedTuple

import numpy as np

from mixedwood.data.views import log_eigenvalues, map_eigenvalues

MOST_AXES = 200  # a covariance is taken as round beyond its leading axes, which bounds the size of a model
LARGEST_MATRIX = 1000  # a table that is both longer and wider than this gives its covariance from a sample of cases


class Covariance(NamedTuple):
    """A covariance with its own variance along each of some axes, and one variance in all other directions."""

    axes: np.ndarray  # (axes, features) orthonormal
    variances: np.ndarray  # (axes,)
    rest: float

    def whiten(self, values: np.ndarray) -> np.ndarray:
        """(cases, features): `values` times the covariance's symmetric inverse square root."""
        stretch = self.variances**-0.5 - self.rest**-0.5
        return values * self.rest**-0.5 + (values @ self.axes.T * stretch) @ self.axes

    def matrix(self) -> np.ndarray:
        """(features, features)"""
        return self.axes.T * (self.variances - self.rest) @ self.axes + self.rest * np.eye(self.axes.shape[1])


def within_scales(values: np.ndarray, residuals: np.ndarray, freedom: int) -> np.ndarray:
    """(features,) the factors that give the residuals unit variance, and 0 for a constant feature."""
    # A trace of the total variance stands in where there are no residuals, as with one case a class.
    trace = 0.01
    variances = ((residuals**2).sum(axis=0) + trace * values.var(axis=0)) / (freedom + trace)
    varies = (np.ptp(values, axis=0) > 0) & (variances > 0)
    return 1 / np.sqrt(np.where(varies, variances, np.inf))


def thinned(rows: np.ndarray) -> np.ndarray:
    """The rows, or an even sample of them if their principal axes would take too long to find."""
    if min(rows.shape) <= LARGEST_MATRIX:
        return rows
    return rows[np.linspace(0, len(rows) - 1, LARGEST_MATRIX).astype(int)]


def principal_axes(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All the sums of squares along the principal axes, largest first, and the leading (axes, features)."""
    wide = len(rows) < rows.shape[1]
    squares, vectors = np.linalg.eigh(rows @ rows.T if wide else rows.T @ rows)
    real = squares > 1e-10 * squares[-1]
    squares, axes = squares[real][::-1], vectors.T[real][::-1][:MOST_AXES]
    if wide:
        axes = axes @ rows / np.sqrt(squares[: len(axes), None])
    return squares, axes


def shrunken_covariance(residuals: np.ndarray, freedom: int, extra_shrinkage: float) -> Covariance:
    """Estimate a covariance, shrunk towards a multiple of the identity by Ledoit and Wolf's rule and then further.

    scikit-learn's rule cannot allow for the means that were taken out, and needs the whole matrix. On 2,080 features
    that costs a second for each prior, 18 times this; benchmarks/numerics.py measures it.

    Parameters
    ----------
    residuals : (cases, features) array
        Cases less their means, on scales that make the identity a fair guess. It is the answer if they are all 0.
    freedom : int
        The number of cases less the number of means.
    extra_shrinkage : float
        The share of the remaining way to go, above 0. The rule alone trusts correlated cases too much.
    """
    cases, width = residuals.shape
    if freedom < 1 or not thinned(residuals).any():
        return Covariance(np.empty((0, width)), np.empty(0), 1.0)
    rows = thinned(residuals) * np.sqrt(cases / freedom)
    squares, axes = principal_axes(rows)
    variances = squares / len(rows)
    mean_variance = variances.sum() / width

    fourth_moment = ((rows**2).sum(axis=1) ** 2).mean()
    sampling_error = max(fourth_moment - (variances**2).sum(), 0) / (len(rows) * freedom / cases)
    distance_from_round = (variances**2).sum() - width * mean_variance**2
    shrinkage = sampling_error / distance_from_round if distance_from_round > sampling_error else 1.0
    kept = (1 - shrinkage) * (1 - extra_shrinkage)

    leading = variances[: len(axes)]
    rest = variances[len(axes) :].sum() / max(width - len(axes), 1)
    return Covariance(axes, kept * leading + (1 - kept) * mean_variance, kept * rest + (1 - kept) * mean_variance)


def whitener(covariance: np.ndarray) -> np.ndarray:
    """The matrix (..., channels, channels) that whitens signals with this covariance.

    Each channel is standardised first, so that its gain changes nothing, and then stays as near to itself as it can.
    """
    scales = covariance.diagonal(axis1=-2, axis2=-1)[..., None, :] ** -0.5
    return (
        map_eigenvalues(scales.mT * covariance * scales, lambda values: np.exp(-log_eigenvalues(values) / 2)) * scales
    )


def class_means(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(classes that have cases, ...), from (cases, ...), which are not copied."""
    is_of_class = np.unique(labels)[:, None] == labels
    means = is_of_class / is_of_class.sum(axis=1, keepdims=True) @ values.reshape(len(values), -1)
    return means.reshape(-1, *values.shape[1:])


def spatial_filters(wanted: np.ndarray, total: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The generalised eigenvalues and eigenvectors of two covariances of shape (..., channels, channels).

    The values ascend, and are the `wanted` variance under each filter. The filters, (..., filters, channels), give the
    `total` a variance of 1.
    """
    whitening = np.linalg.inv(np.linalg.cholesky(total))
    variances, axes = np.linalg.eigh(whitening @ wanted @ whitening.mT)
    return variances, axes.mT @ whitening


def ridge_solve(rows: np.ndarray, ridge: float, targets: np.ndarray) -> np.ndarray:
    """(targets, features): `targets` times the inverse of rowsᵀ·rows + ridge·I, by the smaller of two systems."""
    cases, width = rows.shape
    if width <= cases:
        return np.linalg.solve(rows.T @ rows + ridge * np.eye(width), targets.T).T
    # Woodbury's identity.
    loadings = np.linalg.solve(rows @ rows.T + ridge * np.eye(cases), rows @ targets.T)
    return (targets - loadings.T @ rows) / ridge
