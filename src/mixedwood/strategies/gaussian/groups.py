"""Cases in groups: by subject, class, block, or several at once."""

from itertools import pairwise

import numpy as np


def number_groups(*columns: np.ndarray) -> np.ndarray:
    """(cases,) numbers from 0, equal where all the columns are."""
    groups = np.zeros(len(columns[0]), int)
    for column in columns:
        codes = np.unique(column, return_inverse=True)[1]
        groups = np.unique(groups * len(column) + codes, return_inverse=True)[1]
    return groups


def group_rows(groups: np.ndarray) -> list[np.ndarray]:
    """The rows of each group that has any, in the groups' sorted order."""
    order = np.argsort(groups, kind="stable")
    bounds = [*np.unique(groups[order], return_index=True)[1].tolist(), len(order)]
    return [order[start:stop] for start, stop in pairwise(bounds)]


def group_means(values: np.ndarray, groups: np.ndarray, n_groups: int) -> np.ndarray:
    """(groups, features): the mean of the rows of each group, numbered from 0, and 0 for a group with none."""
    means = np.zeros((n_groups, values.shape[1]))
    for rows in group_rows(groups):
        means[groups[rows[0]]] = values[rows].sum(axis=0) / len(rows)
    return means
