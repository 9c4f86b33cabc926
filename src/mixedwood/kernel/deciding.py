"""Turn votes into classes and errors, in whole numbers.

`tie_order`, of shape (classes, cases), holds a random order of the classes for each case. It settles ties.
"""

import numpy as np

from mixedwood.kernel.jit import entry, inner


@entry
def decide(votes: np.ndarray, tie_order: np.ndarray) -> np.ndarray:
    """Each case's class from votes of shape (classes, cases), or -1 where no tree voted."""
    classes, cases = votes.shape
    winners, best = np.empty(cases, np.int64), np.empty(cases, np.int64)
    winners[:], best[:] = -1, classes - 1  # the most that the tie order alone can score
    for label in range(classes):
        for case in range(cases):
            score = votes[label, case] * classes + tie_order[label, case]
            winners[case] = label if score > best[case] else winners[case]
            best[case] = max(best[case], score)
    return winners


@inner
def _trees_voting(votes: np.ndarray, case: int) -> int:
    total = 0
    for label in range(len(votes)):
        total += votes[label, case]
    return total


@inner
def _fill_leads(
    own_votes: np.ndarray,
    donor_votes: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    tie_order: np.ndarray,
    leads: np.ndarray,
) -> None:
    """How far each class is ahead of the true one: in own votes, in the donors' votes, and in the tie order."""
    for case in range(len(labels)):
        # Each side is scaled by the other's number of trees, in place of dividing by its own.
        own_trees = _trees_voting(own_votes, case)
        donor_trees = _trees_voting(donor_votes, case)
        truth = np.uint64(labels[case])
        own_truth = own_votes[truth, case] * weights[0, truth]
        donor_truth = donor_votes[truth, case] * weights[1, truth]
        for label in range(len(own_votes)):
            leads[0, label, case] = (own_votes[label, case] * weights[0, label] - own_truth) * donor_trees
            leads[1, label, case] = (donor_votes[label, case] * weights[1, label] - donor_truth) * own_trees
            leads[2, label, case] = (tie_order[label, case] > tie_order[truth, case]) & (own_trees > 0)


@entry
def mixed_errors(
    own: np.ndarray,
    lent: np.ndarray,
    weights: np.ndarray,
    shares: np.ndarray,
    whole: int,
    labels: np.ndarray,
    tie_order: np.ndarray,
    costs: np.ndarray,
) -> np.ndarray:
    """The errors of (1 - α) own + α lent for each α = share / whole, on the cases that have own votes.

    `own` holds the votes of the subject's forest and `lent` those of the donors' forests, both (classes, cases).
    `weights`, (2, classes), multiply each side's votes. `labels` and the `costs` of an error are (cases,), and the
    result has the shape of `shares`.
    """
    classes, cases = own.shape
    # Floats multiply faster in vectors, and with weights of 1 these are whole numbers below 2**53.
    leads = np.empty((3, classes, cases))
    worst = np.empty(cases)  # the largest lead of any class over the true one
    errors = np.zeros(len(shares), np.int64)
    _fill_leads(own, lent, weights, labels, tie_order, leads)
    for step in range(len(shares)):
        worst[:] = 0
        share = shares[step]
        for label in range(classes):
            own_lead, donor_lead, wins_tie = leads[0, label], leads[1, label], leads[2, label]
            for case in range(cases):
                lead = (whole - share) * own_lead[case] + share * donor_lead[case] + wins_tie[case]
                worst[case] = max(worst[case], lead)
        wrong = 0
        for case in range(cases):
            wrong += costs[case] if worst[case] > 0 else 0
        errors[step] = wrong
    return errors
