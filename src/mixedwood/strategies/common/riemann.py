"""The Riemannian mean of covariance matrices, by Newton's method.

pyRiemann's gradient descent decomposes every matrix a dozen times or more, and this does so two or three times.
benchmarks/numerics.py measures both.
"""

from typing import NamedTuple

import numpy as np

from mixedwood.data.views import log_eigenvalues, map_eigenvalues

# Newton's method squares the error, so after a step of this length the mean is right to about seven digits.
LAST_STEP = 2e-3
MOST_STEPS = 50
MEAN_PASSES = 4  # a mean takes about as long as decomposing every matrix so many times


def _roots(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The symmetric square root, and its inverse."""
    values, axes = np.linalg.eigh(matrix)
    roots = np.exp(log_eigenvalues(values) / 2)
    return axes * roots @ axes.T, axes / roots @ axes.T


def _first_guess(covariances: np.ndarray) -> np.ndarray:
    """Midway between the arithmetic and the harmonic mean, between which the Riemannian one lies."""
    # A loud case would swamp both, so the sizes of the matrices are averaged apart from their shapes.
    sizes = np.trace(covariances, axis1=1, axis2=2)
    shapes = covariances / sizes[:, None, None]
    root, _ = _roots(shapes.mean(axis=0))
    _, ratio = _roots(root @ np.linalg.inv(shapes).mean(axis=0) @ root)
    return np.exp(np.log(sizes).mean()) * root @ ratio @ root


class _Logarithms(NamedTuple):
    """The logarithms of whitened covariances, which are their places in the tangent space at a guess of the mean."""

    matrices: np.ndarray  # (cases, rows, rows)
    axes: np.ndarray  # (cases, rows, rows) their eigenvectors
    stretch: np.ndarray  # (cases, rows, rows) how much the space's curvature magnifies a step, for each pair of axes

    @classmethod
    def of(cls, whitened: np.ndarray) -> _Logarithms:
        values, axes = np.linalg.eigh(whitened)
        logs = log_eigenvalues(values)
        gaps = np.abs(logs[:, :, None] - logs[:, None, :]) / 2 + np.finfo(float).eps
        return cls(axes * logs[:, None, :] @ axes.mT, axes, gaps / np.tanh(gaps))

    def fall(self, step: np.ndarray) -> np.ndarray:
        """(cases, rows, rows): how much each logarithm falls if the guess takes this small step."""
        return self.axes @ (self.axes.mT @ step @ self.axes * self.stretch) @ self.axes.mT

    def newton_step(self) -> tuple[np.ndarray, np.ndarray]:
        """The step that takes their mean to zero, found by conjugate gradients, and the logarithms after it."""
        step, after = np.zeros_like(self.axes[0]), self.matrices.copy()
        direction = left = after.mean(axis=0)
        # A step is no more exact than the square of its length, so it need not be solved for any more exactly.
        length = np.linalg.norm(left)
        enough = max(0.02 * length * min(length, 1), 1e-9)
        for _ in range(MOST_STEPS):
            if (square := np.vdot(left, left)) <= enough**2:
                break
            fall = self.fall(direction)
            mean_fall = fall.mean(axis=0)
            stride = square / np.vdot(direction, mean_fall)
            step, left = step + stride * direction, left - stride * mean_fall
            after -= stride * fall
            direction = left + np.vdot(left, left) / square * direction
        return step, after


def riemannian_mean(covariances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of (cases, rows, rows), and the logarithm of each once the mean has whitened it."""
    mean, last_length, share = _first_guess(covariances), np.inf, 1.0
    for _ in range(MOST_STEPS):
        root, whitener = _roots(mean)
        step, logarithms = _Logarithms.of(whitener @ covariances @ whitener).newton_step()
        length = float(np.linalg.norm(step))
        if length >= last_length:  # among wild matrices a whole step may overshoot
            share /= 2
        moved_root = root @ map_eigenvalues(share * step / 2, np.exp)
        mean, last_length = moved_root @ moved_root.T, length
        if length < LAST_STEP:
            break
    # The logarithms are those under `moved_root`, which differs from the symmetric root by a rotation.
    rotation = _roots(mean)[1] @ moved_root
    return mean, rotation @ logarithms @ rotation.T
