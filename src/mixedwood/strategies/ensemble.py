"""`ensemble`, the method to recommend: the hierarchical model, linear and quadratic, with the subject's own forest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.splits import Split, leave_one_block_out, leave_one_case_out
from mixedwood.forest.task import Task
from mixedwood.parallel.effort import Effort
from mixedwood.parallel.workers import Workers
from mixedwood.strategies.base.arrays import Arrays, from_arrays, to_arrays
from mixedwood.strategies.base.method import Method, Model, Prediction
from mixedwood.strategies.base.sharing import share_splits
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


def _models(cohort: Cohort, trial_votes: np.ndarray, splits: Sequence[Split]) -> Iterator[EnsembleModel]:
    """For splits of one team."""
    others = outsiders(cohort, splits[0].subject)
    shared_population = fit_population(*Cases.of(cohort, others), trial_votes[others]) if len(others) else None
    for split in splits:
        own = Cases.of(cohort, split.training_cases(cohort))
        population = shared_population or default_population(*own, len(cohort.classes))
        yield adapt_ensemble(population, own.features, own.labels, own.blocks)


def _predict_team(shared: tuple[Cohort, np.ndarray], items: list[tuple[Split, np.ndarray | None]]) -> list[Prediction]:
    cohort, trial_votes = shared
    models = _models(cohort, trial_votes, [split for split, _ in items])
    return [
        Prediction(model.probabilities(cohort.features[split.held_out_cases(cohort)], votes))
        for model, (split, votes) in zip(models, items, strict=True)
    ]


def _fit_team(shared: tuple[Cohort, np.ndarray], splits: list[Split]) -> list[Arrays]:
    return [to_arrays(model) for model in _models(*shared, splits)]


@dataclass(frozen=True, kw_only=True)
class Ensemble(Method):
    """A weighted product of three parts:

        log p(class) = log share + w₁ linear evidence + w₂ quadratic evidence + w₃ forest evidence + a constant.

    The weights are those that would have served the other subjects best, drawn towards defaults. They need not sum
    to 1, so they also calibrate the probabilities. docs/method.md has the rest.
    """

    name = "ensemble"
    version = 1
    uses_trees = True
    uses_seed = True
    needs_own_cases = False

    def predict(self, task: Task, splits: Sequence[Split]) -> list[Prediction]:
        own_votes, trial_votes = _forest_votes(task, splits)
        items = list(zip(splits, own_votes, strict=True))
        teams = [team_of(split.subject) for split in splits]
        return share_splits(task.workers, _predict_team, (task.cohort, trial_votes), items, teams)

    def fit(self, task: Task, splits: Sequence[Split]) -> list[Model]:
        _, trial_votes = _forest_votes(task, [])
        teams = [team_of(split.subject) for split in splits]
        learnt = share_splits(task.workers, _fit_team, (task.cohort, trial_votes), splits, teams)
        forests = iter(OWN_FORESTS.fit(task, [split for split in splits if split.has_own_cases(task.cohort)]))
        return [
            Model(arrays, next(forests).mixture if split.has_own_cases(task.cohort) else None)
            for split, arrays in zip(splits, learnt, strict=True)
        ]

    def fit_newcomer(self, task: Task) -> Model:
        cohort = task.cohort
        _, trial_votes = _forest_votes(task, [])
        population = fit_population(*Cases.of(cohort, cohort.cases(cohort.everyone)), trial_votes)
        return Model(to_arrays(adapt_ensemble(population, cohort.features[:0], cohort.labels[:0], None)))

    def votes(self, model: Model, features: np.ndarray, workers: Workers) -> np.ndarray:
        forest_shares = None
        if model.mixture:
            votes = model.mixture.votes(features, workers)
            forest_shares = votes / votes.sum(axis=1, keepdims=True)
        return from_arrays(EnsembleModel, model.arrays).probabilities(features, forest_shares)

    def effort(self, cohort: Cohort, splits: Sequence[Split]) -> Effort:
        # The trials and the quadratic part take some three times as long as the linear model.
        pooling = pooling_effort(cohort, splits)
        forests = OWN_FORESTS.effort(cohort, splits) + OWN_FORESTS.effort(cohort, _trial_splits(cohort))
        return Effort(4 * pooling.seconds, pooling.bytes) + forests
