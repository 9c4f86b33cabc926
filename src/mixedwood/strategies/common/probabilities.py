"""From scores to probabilities, and how common to take each class to be."""

from typing import Any

import numpy as np
from scipy.special import chdtrc

from mixedwood.strategies.base.arrays import Arrays

SIGNIFICANCE = 1e-4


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
    if chdtrc(n_classes - 1, chi_square) > SIGNIFICANCE:
        return expected
    return (counts + n_classes * expected) / (total + n_classes)


def decision_shares(counts: np.ndarray, balanced: bool) -> np.ndarray:
    """(classes,) the shares to decide by. They are equal if all classes are to count alike."""
    return np.full(len(counts), 1 / len(counts)) if balanced else class_shares(counts)


def softmax(scores: np.ndarray) -> np.ndarray:
    """(cases, classes): probabilities, from their logarithms plus any constant a case."""
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def linear_arrays(classifier: Any) -> Arrays:
    """The weights and offsets of one of scikit-learn's linear classifiers, which give two classes a single row."""
    weights, offsets = classifier.coef_, classifier.intercept_
    if len(weights) == 1:
        weights, offsets = np.vstack([np.zeros_like(weights), weights]), np.append(0, offsets)
    return {"weights": weights, "offsets": offsets}
