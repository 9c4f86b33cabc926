"""The ensemble's three parts together, and their weights."""

from typing import NamedTuple

import numpy as np

from mixedwood.strategies.gaussian.groups import number_groups
from mixedwood.strategies.gaussian.linear import LinearModel, linear_model, softmax, update
from mixedwood.strategies.gaussian.prior import Prior, fit_prior
from mixedwood.strategies.gaussian.quadratic import QuadraticModel, Shapes, fit_shapes, quadratic_model

DEFAULT_WEIGHTS = np.array([0.5, 0.5, 0.3])
WEIGHT_PENALTY = 0.1  # on the squared distance from the defaults, against the sum of the subjects' Brier scores
VOTE_FLOOR = 0.05  # so that a forest cannot veto a class

# The weights are learnt on a bounded number of splits, whatever the size of the cohort.
ROUNDS, SUBJECTS_A_ROUND, FOLDS_A_SUBJECT = 3, 4, 5
MOST_TRIAL_SUBJECTS = ROUNDS * SUBJECTS_A_ROUND


class Population(NamedTuple):
    """All that the ensemble learns from the other subjects."""

    prior: Prior
    shapes: Shapes
    weights: np.ndarray  # (3,)


def forest_evidence(votes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """(cases, classes): how far the votes exceed the shares of the classes among the forest's training `counts`.

    A forest that knows nothing votes by those shares, and it has nothing to say about a class that it never saw.
    """
    shares = counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1)
    return np.log(votes + VOTE_FLOOR) - np.log(shares + VOTE_FLOOR)


class EnsembleModel(NamedTuple):
    """One subject's classifier, less their forest."""

    linear: LinearModel
    quadratic: QuadraticModel
    counts: np.ndarray  # (classes,) the subject's training cases
    weights: np.ndarray  # (3,)

    def evidence(self, features: np.ndarray, votes: np.ndarray | None) -> np.ndarray:
        """Log likelihoods, up to a constant for each case. Each is judged on its own.

        Parameters
        ----------
        features : (cases, features) array
        votes : (cases, classes) array or None
            The shares of the trees of a forest grown on the subject's training cases; None if there were no cases.

        Returns
        -------
        (cases, classes) array
        """
        scores = self.weights[0] * self.linear.evidence(features) + self.weights[1] * self.quadratic.evidence(features)
        if votes is not None:
            scores += self.weights[2] * forest_evidence(votes, self.counts)
        return scores


def adapt_ensemble(
    population: Population, features: np.ndarray, labels: np.ndarray, blocks: np.ndarray | None
) -> EnsembleModel:
    """Make one subject's classifier from their training cases, if any. The arguments are those of `adapt`."""
    prior, shapes, weights = population
    posterior = update(prior, features, labels, blocks)
    quadratic = quadratic_model(prior, shapes, posterior, labels)
    return EnsembleModel(linear_model(prior, posterior), quadratic, posterior.counts, weights)


def default_population(
    features: np.ndarray, labels: np.ndarray, subjects: np.ndarray, blocks: np.ndarray | None, n_classes: int
) -> Population:
    """The population with the default weights. A subject with no others gives it their own training cases."""
    prior = fit_prior(features, labels, subjects, blocks, n_classes)
    return Population(prior, fit_shapes(prior, features, labels, subjects), DEFAULT_WEIGHTS)


class Trial(NamedTuple):
    """What the parts said of one subject's cases while those were held out."""

    evidence: np.ndarray  # (cases, classes, 3)
    log_shares: np.ndarray  # (cases, classes)
    labels: np.ndarray  # (cases,)


def _trial(
    population: Population, features: np.ndarray, labels: np.ndarray, blocks: np.ndarray | None, votes: np.ndarray
) -> Trial:
    """Deal one subject's blocks, or else cases, into a few folds, and predict each from the rest."""
    units = np.arange(len(labels)) if blocks is None else number_groups(blocks)
    evidence, log_shares = np.empty((*votes.shape, 3)), np.empty(votes.shape)
    folds = units % FOLDS_A_SUBJECT
    for fold in np.unique(folds):
        held_out, kept = folds == fold, folds != fold
        model = adapt_ensemble(population, features[kept], labels[kept], None if blocks is None else blocks[kept])
        evidence[held_out, :, 0] = model.linear.evidence(features[held_out])
        evidence[held_out, :, 1] = model.quadratic.evidence(features[held_out])
        log_shares[held_out] = model.linear.log_shares
    # Each forest lacked only the one block, or case, on which it voted.
    counts = np.zeros((units.max() + 1, votes.shape[1]))
    np.add.at(counts, (units, labels), 1)
    evidence[:, :, 2] = forest_evidence(votes, counts.sum(axis=0) - counts[units])
    return Trial(evidence, log_shares, labels)


def _penalised_brier(weights: np.ndarray, trials: list[Trial]) -> tuple[float, np.ndarray]:
    """The loss that the weights minimise, and its gradient."""
    loss = WEIGHT_PENALTY * ((weights - DEFAULT_WEIGHTS) ** 2).sum()
    gradient = 2 * WEIGHT_PENALTY * (weights - DEFAULT_WEIGHTS)
    for evidence, log_shares, labels in trials:
        probabilities = softmax(evidence @ weights + log_shares)
        misses = probabilities - (labels[:, None] == np.arange(probabilities.shape[1]))
        slopes = 2 * probabilities * (misses - (misses * probabilities).sum(axis=1, keepdims=True))
        loss += (misses**2).sum() / len(labels)
        gradient += np.einsum("ck,ckp->p", slopes, evidence) / len(labels)
    return loss, gradient


def _trials(
    features: np.ndarray, labels: np.ndarray, subjects: np.ndarray, blocks: np.ndarray | None, votes: np.ndarray
) -> list[Trial]:
    """Try the parts on some subjects, each under a population that was learnt without those tried with them."""
    subjects = number_groups(subjects)
    voted = np.setdiff1d(subjects, subjects[np.isnan(votes).any(axis=1)])
    trials = []
    for first in range(ROUNDS):
        tried = voted[first::ROUNDS][:SUBJECTS_A_ROUND]
        rest = ~np.isin(subjects, tried)
        if len(tried) == 0 or not rest.any():
            continue
        rest_blocks = None if blocks is None else blocks[rest]
        population = default_population(features[rest], labels[rest], subjects[rest], rest_blocks, votes.shape[1])
        for subject in tried:
            own = subjects == subject
            own_blocks = None if blocks is None else blocks[own]
            trials.append(_trial(population, features[own], labels[own], own_blocks, votes[own]))
    return trials


def fit_population(
    features: np.ndarray, labels: np.ndarray, subjects: np.ndarray, blocks: np.ndarray | None, votes: np.ndarray
) -> Population:
    """Learn the prior and the parts' weights from subjects other than the one to be predicted.

    Parameters
    ----------
    features : (cases, features) array
    labels : (cases,) array of int
    subjects : (cases,) array
    blocks : (cases,) array or None
    votes : (cases, classes) array
        For each case, the shares of the trees of its own subject's forest, grown without the case's block, or without
        the case if `blocks` is None. A subject with any NaN, such as one with a single block, only lends to the prior.
    """
    from scipy.optimize import minimize  # slow to import, and every command reads this module

    trials = _trials(features, labels, subjects, blocks, votes)
    best = minimize(_penalised_brier, DEFAULT_WEIGHTS, (trials,), "L-BFGS-B", jac=True, bounds=[(0, None)] * 3)
    return default_population(features, labels, subjects, blocks, votes.shape[1])._replace(weights=best.x)
