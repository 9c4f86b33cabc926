"""`ensemble`, the method to recommend: the hierarchical model, linear and quadratic, with the subject's own forest."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.splits import NO_CASES, Split, by_subject, leave_blocks_out, leave_one_case_out
from mixedwood.forest.task import Task
from mixedwood.parallel.effort import Effort
from mixedwood.parallel.workers import Workers
from mixedwood.strategies.base.arrays import Arrays, part_of, under
from mixedwood.strategies.base.method import Method, Model, Prediction
from mixedwood.strategies.base.sharing import share_splits
from mixedwood.strategies.gaussian.linear import softmax
from mixedwood.strategies.gaussian.tangent_pooling import Recentred, adapt_tangent, fit_others
from mixedwood.strategies.gaussian.tangent_space import TangentModel, tangent_effort
from mixedwood.strategies.gaussian.teams import Cases, outsiders, pooling_effort, team_of
from mixedwood.strategies.gaussian.weighing import (
    MOST_TRIAL_SUBJECTS,
    EnsembleModel,
    Evidence,
    Trial,
    adapt_ensemble,
    fit_population,
    fit_weights,
    forest_evidence,
    run_trials,
)
from mixedwood.strategies.individual import Individual


class _OwnForests(Individual):
    weighs_classes = False  # `forest_evidence` allows for the classes' shares


OWN_FORESTS = _OwnForests()
TANGENT_SHARE = 2 / 3  # of the evidence; its two regressions count as two parts against the rest


def _trial_splits(cohort: Cohort) -> list[Split]:
    """On which the parts are judged: by block where there are blocks, since neighbouring cases flatter a forest."""
    hold_out = leave_blocks_out if cohort.has_blocks else leave_one_case_out
    # A subject with one class would only reward the part that recognises them.
    each_subjects = (hold_out(cohort, subject) for subject in cohort.everyone if not cohort.has_one_class[subject])
    divisible = (splits for splits in each_subjects if all(split.has_own_cases(cohort) for split in splits))
    # One more than are needed, since the recipient may be among them.
    return [split for splits in islice(divisible, MOST_TRIAL_SUBJECTS + 1) for split in splits]


def _forest_votes(task: Task, splits: Sequence[Split]) -> tuple[list[np.ndarray | None], np.ndarray]:
    """The own forests' shares on each split, and their evidence in the trials, (cases, classes) with NaN elsewhere."""
    cohort, trials = task.cohort, _trial_splits(task.cohort)
    with_cases = [split for split in splits if split.has_own_cases(cohort)]
    # In one call, since the trials often need the very same forests.
    shares = [prediction.votes / task.forest_size for prediction in OWN_FORESTS.predict(task, with_cases + trials)]
    trial_evidence = np.full((len(cohort.labels), len(cohort.classes)), np.nan)
    for split, votes in zip(trials, shares[len(with_cases) :], strict=True):
        trial_evidence[split.held_out_cases(cohort)] = forest_evidence(votes, split.training_counts(cohort))
    own_votes = iter(shares)
    return [next(own_votes) if split.has_own_cases(cohort) else None for split in splits], trial_evidence


class Shared(NamedTuple):
    """What all splits have in common. Each takes only other subjects' parts of it."""

    cohort: Cohort
    trial_subjects: list[int]
    recentred: Recentred | None  # if the features hold covariances

    @classmethod
    def of(cls, cohort: Cohort) -> "Shared":
        trial_subjects = list(by_subject(_trial_splits(cohort)))
        return cls(cohort, trial_subjects, Recentred.of(cohort) if cohort.matrix_columns.size else None)


def _learn(shared: Shared, others: np.ndarray, own_cases: Iterable[np.ndarray]) -> Iterator[Arrays]:
    """A model for each set of own training cases, all with what is learnt from the cases of these `others`."""
    cohort, _, recentred = shared
    shared_population = fit_population(cohort, others) if len(others) else None
    others_tangent = fit_others(cohort, recentred, others) if recentred and len(others) else None
    for cases in own_cases:
        own, population = Cases.of(cohort, cases), shared_population or fit_population(cohort, cases)
        arrays = adapt_ensemble(population, own.features, own.labels, own.blocks).arrays()
        tangent = adapt_tangent(others_tangent, cohort, cases) if recentred else None
        yield arrays | (under("tangent", tangent.arrays()) if tangent else {})


class Opinion(NamedTuple):
    """What all the parts but the forest say of some cases."""

    gaussian: Evidence
    tangent: np.ndarray | None  # (cases, classes)

    @classmethod
    def of(cls, arrays: Arrays, features: np.ndarray) -> "Opinion":
        of_tangent = part_of(arrays, "tangent")
        tangent = TangentModel.from_arrays(of_tangent).evidence(features) if of_tangent else None
        return cls(EnsembleModel.from_arrays(arrays).evidence(features), tangent)

    def probabilities(self, weights: np.ndarray, forest_shares: np.ndarray | None) -> np.ndarray:
        evidence = self.gaussian.weighed(weights, forest_shares)
        if self.tangent is not None:
            evidence = TANGENT_SHARE * self.tangent + (1 - TANGENT_SHARE) * evidence
        return softmax(evidence + weights[3] * self.gaussian.log_shares)


def _learn_for_team(shared: Shared, splits: Sequence[Split]) -> Iterator[tuple[Arrays, list[Trial]]]:
    """Each split's model, with the trials from which its team's weights are learnt."""
    others = outsiders(shared.cohort, splits[0].subject)
    trials = run_trials(shared.cohort, others, shared.trial_subjects)
    for arrays in _learn(shared, others, (split.training_cases(shared.cohort) for split in splits)):
        yield arrays, trials


def _predict_team(shared: Shared, splits: list[Split]) -> list[tuple[Opinion, list[Trial]]]:
    cohort = shared.cohort
    return [
        (Opinion.of(arrays, cohort.features[split.held_out_cases(cohort)]), trials)
        for split, (arrays, trials) in zip(splits, _learn_for_team(shared, splits), strict=True)
    ]


def _fit_team(shared: Shared, splits: list[Split]) -> list[tuple[Arrays, list[Trial]]]:
    return list(_learn_for_team(shared, splits))


def _by_teams(task: Task, work: Callable[..., list], splits: Sequence[Split]) -> list:
    teams = [team_of(split.subject) for split in splits]
    return share_splits(task.workers, work, Shared.of(task.cohort), splits, teams)


def _with_weights(
    splits: Sequence[Split], results: list, trial_evidence: np.ndarray
) -> Iterator[tuple[Any, np.ndarray]]:
    """Each split's result, with its team's weights in place of the trials."""
    weights = {}
    for split, (result, trials) in zip(splits, results, strict=True):
        team = team_of(split.subject)
        if team not in weights:
            weights[team] = fit_weights(trials, trial_evidence)
        yield result, weights[team]


@dataclass(frozen=True, kw_only=True)
class Ensemble(Method):
    """A weighted product of three parts:

        log p(class) = w₁ linear evidence + w₂ quadratic evidence + w₃ forest evidence + w₄ log share + a constant.

    The weights are those that would have served the other subjects best, drawn towards defaults. They need not sum
    to 1, so they also calibrate the probabilities. Where the features hold covariances, that evidence is blended
    with that of logistic regressions in tangent space. docs/method.md has the rest.
    """

    name = "ensemble"
    title = "partial pooling with a forest"
    explanation = (
        "a weighted combination of the subject's own random forest with linear and quadratic discriminants that are "
        "drawn towards those of the other subjects"
    )
    references = ("breiman2001", "ledoit2004")
    version = 2
    uses_trees = True
    uses_seed = True
    needs_own_cases = False

    def predict(self, task: Task, splits: Sequence[Split]) -> list[Prediction]:
        own_votes, trial_evidence = _forest_votes(task, splits)
        # Nearly all the time goes into the parts that neither the forest size nor the seed touches.
        key = self, *(split.key for split in splits)
        if key not in task.lasting:
            task.lasting[key] = _by_teams(task, _predict_team, splits)
        weighed = _with_weights(splits, task.lasting[key], trial_evidence)
        return [
            Prediction(opinion.probabilities(weights, votes))
            for (opinion, weights), votes in zip(weighed, own_votes, strict=True)
        ]

    def fit(self, task: Task, splits: Sequence[Split]) -> list[Model]:
        _, trial_evidence = _forest_votes(task, [])
        learnt = _with_weights(splits, _by_teams(task, _fit_team, splits), trial_evidence)
        forests = iter(OWN_FORESTS.fit(task, [split for split in splits if split.has_own_cases(task.cohort)]))
        return [
            Model(arrays | {"weights": weights}, next(forests).mixture if split.has_own_cases(task.cohort) else None)
            for split, (arrays, weights) in zip(splits, learnt, strict=True)
        ]

    def fit_newcomer(self, task: Task) -> Model:
        shared, everyone = Shared.of(task.cohort), task.cohort.cases(task.cohort.everyone)
        _, trial_evidence = _forest_votes(task, [])
        weights = fit_weights(run_trials(task.cohort, everyone, shared.trial_subjects), trial_evidence)
        [arrays] = _learn(shared, everyone, [NO_CASES])
        return Model(arrays | {"weights": weights})

    def votes(self, model: Model, features: np.ndarray, workers: Workers) -> np.ndarray:
        forest_shares = None
        if model.mixture:
            votes = model.mixture.votes(features, workers)
            forest_shares = votes / votes.sum(axis=1, keepdims=True)
        return Opinion.of(model.arrays, features).probabilities(model.arrays["weights"], forest_shares)

    def upgrade(self, arrays: Arrays, version: int) -> Arrays:
        if version == 1:  # the classes' shares had no weight of their own
            return arrays | {"weights": np.append(arrays["weights"], 1.0)}
        return arrays

    def effort(self, cohort: Cohort, splits: Sequence[Split]) -> Effort:
        # The trials and the quadratic part take some three times as long as the linear model.
        pooling = pooling_effort(cohort, splits)
        forests = OWN_FORESTS.effort(cohort, splits) + OWN_FORESTS.effort(cohort, _trial_splits(cohort))
        effort = Effort(4 * pooling.seconds, pooling.bytes) + forests
        if cohort.matrix_columns.size:  # each subject's mean and the others' regression cost as much as a few splits
            effort += tangent_effort(cohort, [*splits, *[Split.with_all_cases(0)] * 3 * len(cohort.subjects)])
        return effort
