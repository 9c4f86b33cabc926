"""Turn votes into classes and errors, in whole numbers.

`luck`, of shape (classes, cases), holds a random order of the classes for each case. It settles ties.
"""

import numpy as np

from mixedwood.kernel.jit import entry, inner


@inner
def _winner(own: np.ndarray, own_weight: int, lent: np.ndarray, lent_weight: int, luck: np.ndarray, case: int) -> int:
    winner, best = 0, -1
    for label in range(len(own)):
        score = (own[label, case] * own_weight + lent[label, case] * lent_weight) * len(own) + luck[label, case]
        winner = label if score > best else winner
        best = max(best, score)
    return winner


@inner
def _voters(votes: np.ndarray, case: int) -> int:
    total = 0
    for label in range(len(votes)):
        total += votes[label, case]
    return total


@entry
def decide(votes: np.ndarray, luck: np.ndarray) -> np.ndarray:
    """Each case's class from int32 votes of shape (classes, cases), or -1 where no tree voted."""
    classes = np.empty(votes.shape[1], np.int64)
    for case in range(len(classes)):
        classes[case] = _winner(votes, 1, votes, 0, luck, case) if _voters(votes, case) else -1
    return classes


@entry
def mixed_errors(
    own: np.ndarray, lent: np.ndarray, shares: np.ndarray, whole: int, labels: np.ndarray, luck: np.ndarray
) -> np.ndarray:
    """The errors of (1 - α) own + α lent for each α = share / whole, on the cases that have own votes."""
    errors = np.zeros(len(shares), np.int64)
    for case in range(len(labels)):
        own_trees, lent_trees = _voters(own, case), _voters(lent, case)
        if own_trees:
            for step, share in enumerate(shares):
                # Each side is scaled by the other's number of trees, in place of dividing by its own.
                winner = _winner(own, (whole - share) * lent_trees, lent, share * own_trees, luck, case)
                errors[step] += winner != labels[case]
    return errors
