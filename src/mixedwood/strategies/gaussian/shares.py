"""How common to take each class to be."""

import numpy as np
from scipy.special import chdtrc

SIGNIFICANCE = 1e-4


def class_shares(counts: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Keep the expected shares of the classes, unless the counts plainly contradict them.

    Holding out a block leaves its classes the rarest in training, so a learner that follows every small difference
    in the counts does worse than chance. One that ignores large differences does badly on unbalanced data.

    Parameters
    ----------
    counts : (classes,) array
        The training cases of each class.
    expected : (classes,) array
        Positive shares that sum to 1.

    Returns
    -------
    (classes,) array
        Positive shares that sum to 1.
    """
    total, n_classes = counts.sum(), len(counts)
    if total == 0 or n_classes == 1:
        return expected
    chi_square = ((counts - total * expected) ** 2 / (total * expected)).sum()
    if chdtrc(n_classes - 1, chi_square) > SIGNIFICANCE:
        return expected
    return (counts + n_classes * expected) / (total + n_classes)
