"""`hierarchical`: linear discriminants whose means and covariance are drawn towards those of the other subjects."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from mixedwood.data.cohort import Cohort, Group
from mixedwood.data.splits import MOST_PRIORS, NO_CASES, Split, other_groups
from mixedwood.data.views import Views
from mixedwood.forest.task import Task
from mixedwood.parallel.workers import Workers
from mixedwood.strategies.base.arrays import Arrays, from_arrays, to_arrays
from mixedwood.strategies.base.costs import Work
from mixedwood.strategies.base.method import Method, Model
from mixedwood.strategies.base.split_by_split import InBatches
from mixedwood.strategies.common.logs import LOGS_IN_WORDS
from mixedwood.strategies.common.screening import SCREENING_IN_WORDS
from mixedwood.strategies.gaussian.linear import LinearModel, linear_model, update
from mixedwood.strategies.gaussian.prior import Prior, fit_prior


def _prior_of(cohort: Cohort, subjects: Group) -> Prior:
    return fit_prior(cohort, cohort.cases(subjects))[0]


def _adapted(prior: Prior | None, cohort: Cohort, cases: np.ndarray) -> Model:
    # With nobody else, the prior is the subject's own, and the model is a shrinkage LDA.
    prior = prior or fit_prior(cohort, cases)[0]
    return Model(linear_model(prior, update(prior, cohort, cases)).arrays())


@dataclass(frozen=True, kw_only=True)
class Hierarchical(InBatches, Method):
    """Partial pooling. After whitening by the others' within-class covariance, a case of class k from subject s is

        z = mean[k] + level[s] + contrast[s, k] + drift[block, k] + noise,

    where the last four are independent Gaussians whose variances are estimated from the other subjects. The subject's
    class means are their Gaussian posterior, and a case is classified as LDA would. docs/method.md has the rest.
    """

    name = "hierarchical"
    title = "partial pooling"
    explanation = "linear discriminants whose class means and covariance are drawn towards those of the other subjects"
    references = ("ledoit2004",)
    version = 2
    needs_own_cases = False
    borrows = True
    can_adapt = True
    work = Work(own=0.2, prior=1)

    def details(self, views: Views) -> list[str]:
        return [LOGS_IN_WORDS, SCREENING_IN_WORDS]

    def batch_of(self, subject: int) -> int:
        return subject % MOST_PRIORS

    def models(self, cohort: Cohort, splits: Sequence[Split]) -> Iterator[Model]:
        lenders = other_groups(cohort, splits[0].subject, MOST_PRIORS)
        prior = _prior_of(cohort, lenders) if lenders else None
        return (_adapted(prior, cohort, split.training_cases(cohort)) for split in splits)

    def fit_newcomer(self, task: Task) -> Model:
        return _adapted(_prior_of(task.cohort, task.cohort.everyone), task.cohort, NO_CASES)

    def learn_population(self, task: Task) -> Arrays:
        return to_arrays(_prior_of(task.cohort, task.cohort.everyone))

    def populations_for(self, task: Task, subjects: Sequence[int]) -> dict[int, Arrays]:
        lenders = {subject: other_groups(task.cohort, subject, MOST_PRIORS) for subject in subjects}
        priors = {group: to_arrays(_prior_of(task.cohort, group)) for group in set(lenders.values()) if group}
        return {subject: priors.get(group, {}) for subject, group in lenders.items()}

    def fit_from(self, population: Arrays, task: Task) -> Model:
        return _adapted(from_arrays(Prior, population) if population else None, task.cohort, task.cohort.cases([0]))

    def votes(self, model: Model, cases: Views, workers: Workers) -> np.ndarray:
        linear = LinearModel.from_arrays(model.arrays)
        return softmax(linear.evidence(cases.features) + linear.log_shares, axis=1)
