"""Measures of a set of predictions. Confusions are counts of shape (..., true classes, predicted classes)."""

import numpy as np


def count_confusions(labels: np.ndarray, predicted: np.ndarray, classes: int, group: np.ndarray) -> np.ndarray:
    """(groups, true, predicted). `group` numbers each prediction's group from 0, and the arrays are broadcast."""
    confusions = np.zeros((group.max() + 1, classes, classes), int)
    np.add.at(confusions, (group, labels, predicted), 1)
    return confusions


def _right(confusions: np.ndarray) -> np.ndarray:
    return np.diagonal(confusions, axis1=-2, axis2=-1)


def _ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """NaN where it is undefined."""
    return numerator / np.where(denominator > 0, denominator, np.nan)


def error_of(confusions: np.ndarray) -> np.ndarray:
    return 1 - _ratio(_right(confusions).sum(axis=-1), confusions.sum(axis=(-2, -1)))


def balanced_accuracy_of(confusions: np.ndarray) -> np.ndarray:
    """The mean recall of the classes that occur."""
    cases = confusions.sum(axis=-1)
    return _ratio((_right(confusions) / np.maximum(cases, 1)).sum(axis=-1), np.count_nonzero(cases, axis=-1))


def kappa_of(confusions: np.ndarray) -> np.ndarray:
    """Cohen's."""
    cases = confusions.sum(axis=(-2, -1))
    agreement_by_chance = (confusions.sum(axis=-1) * confusions.sum(axis=-2)).sum(axis=-1) / cases
    return _ratio(_right(confusions).sum(axis=-1) - agreement_by_chance, cases - agreement_by_chance)


def auc_of(votes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The mean area under the ROC curve of each class against the rest, from votes of shape (..., cases, classes)."""
    import pandas as pd  # no cell needs it; SciPy's ranks would take a further half second to import

    is_member = labels[:, None] == np.arange(votes.shape[-1])
    members = is_member.sum(axis=0)
    pairs = members * (len(labels) - members)
    by_case = np.moveaxis(votes, -2, 0)
    ranks = pd.DataFrame(by_case.reshape(len(labels), -1)).rank().to_numpy().reshape(by_case.shape)
    # Mann and Whitney's U.
    pairs_in_order = (np.moveaxis(ranks, 0, -2) * is_member).sum(axis=-2) - members * (members + 1) / 2
    areas = pairs_in_order[..., pairs > 0] / pairs[pairs > 0]
    return _ratio(areas.sum(axis=-1), np.array(areas.shape[-1]))
