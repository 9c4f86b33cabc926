"""Covariance matrices as features: the upper triangle of each one's matrix logarithm.

The entries off the diagonal are multiplied by √2, as in pyRiemann, so that distances are log-Euclidean. That is the
tangent space at the identity. It needs no fitting, and a method can get the matrices back through the names.
"""

from collections.abc import Callable, Sequence

import numpy as np

from mixedwood.data.feature_names import PAIR, Feature

Row = tuple[str, str]  # of a matrix: a channel and a band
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
    """The covariances (cases, matrices, rows, rows). `columns` is as `find_matrices` gives it."""
    logarithms = features[:, columns] / np.where(np.eye(columns.shape[-1]), 1, np.sqrt(2))
    return map_eigenvalues(logarithms, _exp_eigenvalues)


def entry_name(row: Row, column: Row) -> str:
    (channel, band), (other_channel, other_band) = row, column
    return Feature((channel, other_channel), (band,) if band == other_band else (band, other_band)).name


def entry_names(rows: Sequence[Row]) -> list[str]:
    """In the order of `to_vectors`."""
    return [entry_name(row, column) for at, row in enumerate(rows) for column in rows[at:]]


def find_matrices(names: Sequence[str]) -> np.ndarray:
    """(matrices, rows, rows): the columns that hold each entry. Empty unless the features have whole matrices."""
    column_of = {name: column for column, name in enumerate(names) if PAIR in name}
    diagonal = []
    for channels, bands in map(Feature.named, column_of):
        if len(channels) == 2 and channels[0] == channels[1] and len(bands) == 1:
            diagonal.append((channels[0], bands[0]))

    def columns_of(rows: list[Row]) -> list[list[int]]:
        def find(row: Row, other: Row) -> int:
            return column_of.get(entry_name(row, other), column_of.get(entry_name(other, row), -1))

        return [[find(row, other) for other in rows] for row in rows]

    # Either one matrix holds all bands, or each band has its own.
    has_cross_terms = any(len(Feature.named(name).bands) == 2 for name in column_of)
    all_bands = dict.fromkeys(band for _, band in diagonal)
    groups = [diagonal] if has_cross_terms else [[row for row in diagonal if row[1] == band] for band in all_bands]
    if diagonal and len({len(rows) for rows in groups}) == 1:
        columns = np.array([columns_of(rows) for rows in groups])
        if (columns >= 0).all():
            return columns
    return np.empty((0, 0, 0), int)


def _rows_joined_by(name: str) -> list[Row]:
    """The row and the column of the entry with this name. It is empty for any other feature."""
    channels, bands = Feature.named(name)
    return [(channels[0], bands[0]), (channels[1], bands[-1])] if len(channels) == 2 else []


def further_rows(names: Sequence[str], further_names: Sequence[str]) -> list[Row]:
    """The rows that further entries would add to the matrices whose entries have these names."""
    known = {row for name in names for row in _rows_joined_by(name)}
    touching = [rows for rows in map(_rows_joined_by, further_names) if known.intersection(rows)]
    return list(dict.fromkeys(row for rows in touching for row in rows if row not in known))
