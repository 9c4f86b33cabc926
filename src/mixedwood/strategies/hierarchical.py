"""`hierarchical`: linear discriminants whose means and covariance are drawn towards those of the other subjects."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.splits import Split, other_groups
from mixedwood.forest.task import Task
from mixedwood.strategies.base.arrays import Arrays
from mixedwood.strategies.base.costs import MOST_PRIORS, Work
from mixedwood.strategies.base.method import Model
from mixedwood.strategies.base.split_by_split import SplitBySplit
from mixedwood.strategies.gaussian.linear import LinearModel, adapt
from mixedwood.strategies.gaussian.prior import Cases, Prior, fit_prior


def _prior_from(cohort: Cohort, positions: np.ndarray) -> Prior:
    cases = Cases.of(cohort, positions)
    return fit_prior(cohort, cases, cases.screened())


@dataclass(frozen=True, kw_only=True)
class Hierarchical(SplitBySplit):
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
    work = Work(own=0.2, prior=1)

    def batch_of(self, subject: int) -> int:
        return subject % MOST_PRIORS

    def learn_batch(self, cohort: Cohort, splits: Sequence[Split]) -> Iterator[Arrays]:
        lenders = other_groups(cohort, splits[0].subject, MOST_PRIORS)
        shared_prior = _prior_from(cohort, cohort.cases(lenders)) if lenders else None
        for split in splits:
            cases = split.training_cases(cohort)
            own = Cases.of(cohort, cases)
            # With nobody else, the prior is the subject's own, and the model is a shrinkage LDA.
            prior = shared_prior or _prior_from(cohort, cases)
            yield adapt(prior, own.features, own.labels, own.blocks).arrays()

    def learn(self, cohort: Cohort, split: Split) -> Arrays:
        return next(self.learn_batch(cohort, [split]))

    def fit_newcomer(self, task: Task) -> Model:
        cohort = task.cohort
        prior = _prior_from(cohort, cohort.cases(cohort.everyone))
        return Model(adapt(prior, cohort.features[:0], cohort.labels[:0], None).arrays())

    def apply(self, arrays: Arrays, features: np.ndarray) -> np.ndarray:
        return LinearModel.from_arrays(arrays).probabilities(features)
