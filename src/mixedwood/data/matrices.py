"""Covariance matrices as features: the upper triangle of each one's matrix logarithm.

The entries off the diagonal are multiplied by √2, as in pyRiemann, so that distances are log-Euclidean. That is the
tangent space at the identity. It needs no fitting, and the matrices can be had back.
"""

from collections.abc import Callable

import numpy as np

# Shrunk covariances of EEG lie well within these bounds, which keep a wild value in a table from breaking the algebra.
LARGEST_LOG, WIDEST_LOG_RANGE = 100, 16


def map_eigenvalues(matrices: np.ndarray, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """A function of symmetric matrices (..., rows, rows), such as their logarithm."""
    values, vectors = np.linalg.eigh(matrices)
    return (vectors * function(values)[..., None, :]) @ vectors.swapaxes(-1, -2)


def log_eigenvalues(values: np.ndarray) -> np.ndarray:
    """Rounding can leave the smallest of very unequal eigenvalues below zero."""
    return np.log(np.maximum(values, np.finfo(float).eps * values[..., -1:]))


def _exp_eigenvalues(values: np.ndarray) -> np.ndarray:
    bounded = values.clip(-LARGEST_LOG, LARGEST_LOG)
    return np.exp(np.maximum(bounded, bounded[..., -1:] - WIDEST_LOG_RANGE))


def to_vectors(matrices: np.ndarray) -> np.ndarray:
    """(..., entries), from (..., rows, rows)."""
    rows, columns = np.triu_indices(matrices.shape[-1])
    return matrices[..., rows, columns] * np.where(rows == columns, 1, np.sqrt(2))


def from_features(features: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The covariances (cases, matrices, rows, rows). `columns`, (matrices, rows, rows), are those of their entries."""
    logarithms = features[:, columns] / np.where(np.eye(columns.shape[-1]), 1, np.sqrt(2))
    return map_eigenvalues(logarithms, _exp_eigenvalues)


def columns_of_vectors(matrices: int, rows: int) -> np.ndarray:
    """The `columns` of a table that has each matrix's `to_vectors` in turn."""
    upper, entries = np.triu_indices(rows), rows * (rows + 1) // 2
    columns = np.empty((matrices, rows, rows), int)
    columns[:, *upper] = columns[:, *upper[::-1]] = np.arange(matrices * entries).reshape(matrices, entries)
    return columns
