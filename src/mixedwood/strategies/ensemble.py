"""`ensemble`, the method to recommend: the hierarchical model, linear and quadratic, with the subject's own forest."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.splits import NO_CASES, Split, leave_one_block_out, leave_one_case_out
from mixedwood.forest.task import Task
from mixedwood.parallel.effort import Effort
from mixedwood.parallel.workers import Workers
from mixedwood.strategies.base.arrays import Arrays, from_arrays, to_arrays
from mixedwood.strategies.base.method import Method, Model, Prediction
from mixedwood.strategies.base.sharing import share_splits
from mixedwood.strategies.gaussian.linear import softmax
from mixedwood.strategies.gaussian.tangent_pooling import Recentred, adapt_tangent, fit_others
from mixedwood.strategies.gaussian.tangent_space import TangentModel, tangent_effort
from mixedwood.strategies.gaussian.teams import Cases, outsiders, pooling_effort, team_of
from mixedwood.strategies.gaussian.weighing import (
    MOST_TRIAL_SUBJECTS,
    EnsembleModel,
    adapt_ensemble,
    default_population,
    fit_population,
)
from mixedwood.strategies.individual import Individual

OWN_FORESTS = Individual()
TANGENT = "tangent."  # before the names of that part's arrays
TANGENT_SHARE = 2 / 3  # of the evidence; its two regressions count as two parts against the rest


def _trial_splits(cohort: Cohort) -> list[Split]:
    """On which the parts are judged: by block where there are blocks, since neighbouring cases flatter a forest."""
    hold_out = leave_one_block_out if cohort.has_blocks else leave_one_case_out
    each_subjects = (hold_out(cohort, subject) for subject in cohort.everyone)
    divisible = (splits for splits in each_subjects if len(splits) > 1)
    # One more than are needed, since the recipient may be among them.
    return [split for splits in islice(divisible, MOST_TRIAL_SUBJECTS + 1) for split in splits]


def _forest_votes(task: Task, splits: Sequence[Split]) -> tuple[list[np.ndarray | None], np.ndarray]:
    """The own forests' shares on each split, and (cases, classes) in the trials, with NaN for cases in no trial."""
    cohort, trials = task.cohort, _trial_splits(task.cohort)
    with_cases = [split for split in splits if split.has_own_cases(cohort)]
    # In one call, since the trials often need the very same forests.
    shares = [prediction.votes / task.forest_size for prediction in OWN_FORESTS.predict(task, with_cases + trials)]
    trial_votes = np.full((len(cohort.labels), len(cohort.classes)), np.nan)
    for split, votes in zip(trials, shares[len(with_cases) :], strict=True):
        trial_votes[split.held_out_cases(cohort)] = votes
    own_votes = iter(shares)
    return [next(own_votes) if split.has_own_cases(cohort) else None for split in splits], trial_votes


class Shared(NamedTuple):
    """What all splits have in common. Each takes only other subjects' parts of it."""

    cohort: Cohort
    trial_votes: np.ndarray
    recentred: Recentred | None  # if the features hold covariances

    @classmethod
    def of(cls, cohort: Cohort, trial_votes: np.ndarray) -> "Shared":
        return cls(cohort, trial_votes, Recentred.of(cohort) if cohort.matrix_columns.size else None)


def _learn(shared: Shared, others: np.ndarray, own_cases: Iterable[np.ndarray]) -> Iterator[Arrays]:
    """A model for each set of own training cases, all with what is learnt from the cases of these `others`."""
    cohort, trial_votes, recentred = shared
    shared_population = fit_population(*Cases.of(cohort, others), trial_votes[others]) if len(others) else None
    others_tangent = fit_others(cohort, recentred, others) if recentred and len(others) else None
    for cases in own_cases:
        own = Cases.of(cohort, cases)
        population = shared_population or default_population(*own, len(cohort.classes))
        arrays = to_arrays(adapt_ensemble(population, own.features, own.labels, own.blocks))
        tangent = adapt_tangent(others_tangent, cohort, cases) if recentred else None
        yield arrays | (to_arrays(tangent, TANGENT) if tangent else {})


def _probabilities(arrays: Arrays, features: np.ndarray, forest_shares: np.ndarray | None) -> np.ndarray:
    model = from_arrays(EnsembleModel, arrays)
    evidence = model.evidence(features, forest_shares)
    if any(name.startswith(TANGENT) for name in arrays):
        tangent = from_arrays(TangentModel, arrays, TANGENT).evidence(features)
        evidence = TANGENT_SHARE * tangent + (1 - TANGENT_SHARE) * evidence
    return softmax(evidence + model.linear.log_shares)


def _learn_for_team(shared: Shared, splits: Sequence[Split]) -> Iterator[Arrays]:
    own_cases = (split.training_cases(shared.cohort) for split in splits)
    return _learn(shared, outsiders(shared.cohort, splits[0].subject), own_cases)


def _predict_team(shared: Shared, items: list[tuple[Split, np.ndarray | None]]) -> list[Prediction]:
    cohort = shared.cohort
    models = _learn_for_team(shared, [split for split, _ in items])
    return [
        Prediction(_probabilities(arrays, cohort.features[split.held_out_cases(cohort)], votes))
        for arrays, (split, votes) in zip(models, items, strict=True)
    ]


def _fit_team(shared: Shared, splits: list[Split]) -> list[Arrays]:
    return list(_learn_for_team(shared, splits))


@dataclass(frozen=True, kw_only=True)
class Ensemble(Method):
    """A weighted product of three parts:

        log p(class) = log share + w₁ linear evidence + w₂ quadratic evidence + w₃ forest evidence + a constant.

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
    version = 1
    uses_trees = True
    uses_seed = True
    needs_own_cases = False

    def predict(self, task: Task, splits: Sequence[Split]) -> list[Prediction]:
        own_votes, trial_votes = _forest_votes(task, splits)
        items = list(zip(splits, own_votes, strict=True))
        teams = [team_of(split.subject) for split in splits]
        return share_splits(task.workers, _predict_team, Shared.of(task.cohort, trial_votes), items, teams)

    def fit(self, task: Task, splits: Sequence[Split]) -> list[Model]:
        _, trial_votes = _forest_votes(task, [])
        teams = [team_of(split.subject) for split in splits]
        learnt = share_splits(task.workers, _fit_team, Shared.of(task.cohort, trial_votes), splits, teams)
        forests = iter(OWN_FORESTS.fit(task, [split for split in splits if split.has_own_cases(task.cohort)]))
        return [
            Model(arrays, next(forests).mixture if split.has_own_cases(task.cohort) else None)
            for split, arrays in zip(splits, learnt, strict=True)
        ]

    def fit_newcomer(self, task: Task) -> Model:
        cohort = task.cohort
        _, trial_votes = _forest_votes(task, [])
        [arrays] = _learn(Shared.of(cohort, trial_votes), cohort.cases(cohort.everyone), [NO_CASES])
        return Model(arrays)

    def votes(self, model: Model, features: np.ndarray, workers: Workers) -> np.ndarray:
        forest_shares = None
        if model.mixture:
            votes = model.mixture.votes(features, workers)
            forest_shares = votes / votes.sum(axis=1, keepdims=True)
        return _probabilities(model.arrays, features, forest_shares)

    def effort(self, cohort: Cohort, splits: Sequence[Split]) -> Effort:
        # The trials and the quadratic part take some three times as long as the linear model.
        pooling = pooling_effort(cohort, splits)
        forests = OWN_FORESTS.effort(cohort, splits) + OWN_FORESTS.effort(cohort, _trial_splits(cohort))
        effort = Effort(4 * pooling.seconds, pooling.bytes) + forests
        if cohort.matrix_columns.size:  # each subject's mean and the others' regression cost as much as a few splits
            effort += tangent_effort(cohort, [*splits, *[Split.with_all_cases(0)] * 3 * len(cohort.subjects)])
        return effort
