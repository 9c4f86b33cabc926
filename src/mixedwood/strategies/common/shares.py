"""How common to take each class to be."""

import numpy as np

SIGNIFICANCE = 1e-4
LEAST_SIGNIFICANT = 15  # a smaller chi-square is not significant at that level with any number of classes


def class_shares(counts: np.ndarray, expected: np.ndarray | None = None) -> np.ndarray:
    """Keep the expected shares of the classes, unless the counts plainly contradict them.

    A few dozen cases say little of the shares, and holding out a case leaves its class the rarer. A learner that
    follows every small difference therefore does worse, and one that ignores large ones does badly too.

    Parameters
    ----------
    counts : (classes,) array
        The training cases of each class.
    expected : (classes,) array, optional
        Positive shares that sum to 1. By default they are equal.

    Returns
    -------
    (classes,) array
        Positive shares that sum to 1.
    """
    total, n_classes = counts.sum(), len(counts)
    if expected is None:
        expected = np.full(n_classes, 1 / n_classes)
    if total == 0 or n_classes == 1:
        return expected
    chi_square = ((counts - total * expected) ** 2 / (total * expected)).sum()
    if chi_square < LEAST_SIGNIFICANT:
        return expected
    from scipy.special import chdtrc  # slow to import, and most jobs do without

    if chdtrc(n_classes - 1, chi_square) > SIGNIFICANCE:
        return expected
    return (counts + n_classes * expected) / (total + n_classes)


def decision_shares(counts: np.ndarray, balanced: bool) -> np.ndarray:
    """(classes,) the shares to decide by. They are equal if all classes are to count alike."""
    return np.full(len(counts), 1 / len(counts)) if balanced else class_shares(counts)
