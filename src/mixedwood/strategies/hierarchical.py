"""`hierarchical`: linear discriminants whose means and covariance are drawn towards those of the other subjects."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from mixedwood.data.cohort import Cohort
from mixedwood.data.views import Views
from mixedwood.parallel.workers import Workers
from mixedwood.strategies.base.arrays import Arrays
from mixedwood.strategies.base.costs import Work
from mixedwood.strategies.base.method import Method, Model
from mixedwood.strategies.base.split_by_split import PartialPooling
from mixedwood.strategies.gaussian.linear import LinearModel, linear_model, update
from mixedwood.strategies.gaussian.prior import Prior, fit_prior


@dataclass(frozen=True, kw_only=True)
class Hierarchical(PartialPooling, Method):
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

    def learn_from(self, cohort: Cohort, prepared: None, cases: np.ndarray) -> Prior:
        return fit_prior(cohort, cases)[0]

    def adapt(self, cohort: Cohort, population: Prior | None, cases: np.ndarray) -> Arrays:
        # With nobody else, the prior is the subject's own, and the model is a shrinkage LDA.
        prior = population or self.learn_from(cohort, None, cases)
        return linear_model(prior, update(prior, cohort, cases)).arrays()

    def votes(self, model: Model, cases: Views, workers: Workers) -> np.ndarray:
        linear = LinearModel.from_arrays(model.arrays)
        return softmax(linear.evidence(cases.features) + linear.log_shares, axis=1)
