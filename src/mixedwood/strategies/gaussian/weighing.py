"""The ensemble's parts together, and their weights."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mixedwood.data.cohort import Cohort, class_weights
from mixedwood.data.splits import Split, deal_cases, leave_blocks_out
from mixedwood.strategies.base.arrays import Arrays, part_of, under
from mixedwood.strategies.gaussian.linear import LinearModel, linear_model, softmax, update
from mixedwood.strategies.gaussian.prior import Prior, fit_prior
from mixedwood.strategies.gaussian.quadratic import QuadraticModel, Shapes, fit_shapes, quadratic_model
from mixedwood.strategies.gaussian.teams import Cases

# Of the linear part, the quadratic part, the forest, and the classes' shares.
DEFAULT_WEIGHTS = np.array([0.5, 0.5, 0.3, 1.0])
LEAST_WEIGHTS = [0, 0, 0, 0.1]  # the shares also rule out a class of which nobody had a case
WEIGHT_PENALTY = 0.1  # on the squared distance from the defaults, against the sum of the subjects' Brier scores
VOTE_FLOOR = 0.05  # so that a forest cannot veto a class

# The weights are learnt on a bounded number of splits, whatever the size of the cohort.
ROUNDS, SUBJECTS_A_ROUND, FOLDS_A_SUBJECT = 3, 4, 5
MOST_TRIAL_SUBJECTS = ROUNDS * SUBJECTS_A_ROUND


class Population(NamedTuple):
    """What the Gaussian parts learn from the other subjects."""

    prior: Prior
    shapes: Shapes


def forest_evidence(votes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """(cases, classes): how far the votes exceed the shares of the classes among the forest's training `counts`.

    A forest that knows nothing votes by those shares, and it has nothing to say about a class that it never saw.
    """
    shares = counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1)
    return np.log(votes + VOTE_FLOOR) - np.log(shares + VOTE_FLOOR)


class Evidence(NamedTuple):
    """What the Gaussian parts say of some cases: log likelihoods, up to a constant for each case."""

    linear: np.ndarray  # (cases, classes)
    quadratic: np.ndarray  # (cases, classes)
    counts: np.ndarray  # (classes,) the subject's training cases
    log_shares: np.ndarray  # (classes,)

    def weighed(self, weights: np.ndarray, votes: np.ndarray | None) -> np.ndarray:
        """(cases, classes). `votes` are the shares of the trees of the subject's forest, if they had cases for one."""
        scores = weights[0] * self.linear + weights[1] * self.quadratic
        if votes is not None:
            scores += weights[2] * forest_evidence(votes, self.counts)
        return scores


class EnsembleModel(NamedTuple):
    """One subject's Gaussian parts."""

    linear: LinearModel
    quadratic: QuadraticModel
    counts: np.ndarray  # (classes,) the subject's training cases

    def arrays(self) -> Arrays:
        return (
            under("linear", self.linear.arrays())
            | under("quadratic", self.quadratic.arrays())
            | {"counts": self.counts}
        )

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "EnsembleModel":
        linear = LinearModel.from_arrays(part_of(arrays, "linear"))
        return cls(linear, QuadraticModel.from_arrays(part_of(arrays, "quadratic")), arrays["counts"])

    def evidence(self, features: np.ndarray) -> Evidence:
        """From (cases, features). Each case is judged on its own."""
        linear, quadratic = self.linear.evidence(features), self.quadratic.evidence(features)
        return Evidence(linear, quadratic, self.counts, self.linear.log_shares)


def adapt_ensemble(
    population: Population, features: np.ndarray, labels: np.ndarray, blocks: np.ndarray | None
) -> EnsembleModel:
    """Make one subject's classifier from their training cases, if any. The arguments are those of `adapt`."""
    prior, shapes = population
    posterior = update(prior, features, labels, blocks)
    quadratic = quadratic_model(prior, shapes, posterior, labels)
    return EnsembleModel(linear_model(prior, posterior), quadratic, posterior.counts)


def fit_population(cohort: Cohort, cases: np.ndarray) -> Population:
    """From the other subjects' cases. A subject with no others gives it their own training cases."""
    lent = Cases.of(cohort, cases)
    screened = lent.screened()
    prior = fit_prior(cohort, lent, screened)
    return Population(prior, fit_shapes(prior, screened.values, lent.labels, lent.subjects))


class Trial(NamedTuple):
    """What the Gaussian parts said of one subject's cases while those were held out."""

    cases: np.ndarray  # positions in the cohort
    labels: np.ndarray  # (cases,)
    evidence: np.ndarray  # (cases, classes, 2)
    log_shares: np.ndarray  # (cases, classes)
    case_weights: np.ndarray  # (cases,) which sum to 1


def _inner_splits(cohort: Cohort, subject: int) -> list[Split]:
    if cohort.has_blocks:
        return leave_blocks_out(cohort, subject, FOLDS_A_SUBJECT)
    return deal_cases(cohort, subject, np.arange(cohort.sizes[subject]), FOLDS_A_SUBJECT)


def _trial(cohort: Cohort, population: Population, subject: int) -> Trial:
    """Deal one subject's blocks, or else cases, into a few folds, and predict each from the rest."""
    cases, classes = cohort.cases([subject]), len(cohort.classes)
    evidence, log_shares = np.empty((len(cases), classes, 2)), np.empty((len(cases), classes))
    for split in _inner_splits(cohort, subject):
        features, labels, _, blocks = Cases.of(cohort, split.training_cases(cohort))
        said = adapt_ensemble(population, features, labels, blocks).evidence(cohort.features[cases[split.held_out]])
        evidence[split.held_out], log_shares[split.held_out] = np.dstack([said.linear, said.quadratic]), said.log_shares
    labels = cohort.labels[cases]
    weights = class_weights(cohort.class_counts[subject])[labels] if cohort.balanced else np.ones(len(cases))
    return Trial(cases, labels, evidence, log_shares, weights / len(cases))


def run_trials(cohort: Cohort, cases: np.ndarray, candidates: Sequence[int]) -> list[Trial]:
    """Try the parts on some of the `candidates` among these cases' subjects.

    Each is tried under a population that was learnt without those tried with them.
    """
    subjects = cohort.subject_of_case[cases]
    candidates = np.intersect1d(candidates, subjects).tolist()
    trials = []
    for first in range(ROUNDS):
        tried = candidates[first::ROUNDS][:SUBJECTS_A_ROUND]
        rest = cases[~np.isin(subjects, tried)]
        if len(tried) and len(rest):
            population = fit_population(cohort, rest)
            trials += [_trial(cohort, population, subject) for subject in tried]
    return trials


def _penalised_brier(
    weights: np.ndarray, trials: list[Trial], all_evidence: list[np.ndarray]
) -> tuple[float, np.ndarray]:
    """The loss that the weights minimise, and its gradient."""
    loss = WEIGHT_PENALTY * ((weights - DEFAULT_WEIGHTS) ** 2).sum()
    gradient = 2 * WEIGHT_PENALTY * (weights - DEFAULT_WEIGHTS)
    for trial, evidence in zip(trials, all_evidence, strict=True):
        probabilities, labels = softmax(evidence @ weights), trial.labels
        misses = probabilities - (labels[:, None] == np.arange(probabilities.shape[1]))
        slopes = 2 * probabilities * (misses - (misses * probabilities).sum(axis=1, keepdims=True))
        loss += trial.case_weights @ (misses**2).sum(axis=1)
        gradient += np.einsum("c,ck,ckp->p", trial.case_weights, slopes, evidence)
    return loss, gradient


def fit_weights(trials: list[Trial], of_forests: np.ndarray) -> np.ndarray:
    """The weights that would have served the tried subjects best, in the order of `DEFAULT_WEIGHTS`.

    `of_forests`, (the cohort's cases, classes), has for each tried case the evidence of its own subject's forest, grown
    without the case's block, or without the case if there are no blocks.
    """
    from scipy.optimize import minimize  # slow to import, and every command reads this module

    evidence = [np.dstack([one.evidence, of_forests[one.cases], one.log_shares]) for one in trials]
    bounds = [(least, None) for least in LEAST_WEIGHTS]
    return minimize(_penalised_brier, DEFAULT_WEIGHTS, (trials, evidence), "L-BFGS-B", jac=True, bounds=bounds).x
