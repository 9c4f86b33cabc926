"""The ensemble on covariances, in the tangent space at each subject's own mean.

There people look much more alike, so the hierarchical model can borrow from the others. A ridge regression on the
subject's own cases stands beside it, for what is theirs alone.
"""

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.views import Views, mean_from_features, tangent_vectors
from mixedwood.strategies.base.arrays import Arrays, from_arrays, part_of, to_arrays, under
from mixedwood.strategies.base.costs import Work
from mixedwood.strategies.common.covariance import whitener
from mixedwood.strategies.ensemble.mending import Usual, by_fault, stand_ins
from mixedwood.strategies.ensemble.part import Evidence, Part, linear_evidence, ridge_regression
from mixedwood.strategies.gaussian.linear import LinearModel, linear_model, update
from mixedwood.strategies.gaussian.prior import Prior, fit_prior

RIDGE = 0.5


def _levels(cases: Views) -> np.ndarray:
    """(cases, rows): the logarithms of the channels' amplitudes, in the median band. A blink does not move that."""
    return np.median(np.log(cases.read("covariances").diagonal(axis1=2, axis2=3)), axis=1) / 2


class CovariancePart(Part):
    name, view, Population = "tangent", "covariances", Prior
    explanation = (
        "covariances were mapped to the tangent space at the subject's log-Euclidean mean, and went to a linear "
        "discriminant and to a ridge regression"
    )
    work = Work(own=0.15, prior=0.05)

    def own_space(self, cases: Views, labels: np.ndarray) -> Arrays:
        levels = _levels(cases)
        usual = Usual.of(levels, labels)
        mean = mean_from_features(cases.features[usual.sound_cases(levels)], cases.layout["covariance"])
        return {"whitener": whitener(mean)} | under("usual", to_arrays(usual))

    def common_space(self, cases: Views, labels: np.ndarray) -> Arrays:
        """The features as they stand, in which the model can learn how people differ."""
        return {}

    def align(self, space: Arrays, cases: Views) -> Views:
        if "whitener" not in space:
            return Views(cases.features.take(np.unique(cases.layout["covariance"]), axis=1))
        covariances, whitening = cases.read(self.view).copy(), space["whitener"]
        if usual := part_of(space, "usual"):
            for rows, odd in by_fault(from_arrays(Usual, usual).odd_channels(_levels(cases))):
                mixing, missed = stand_ins(whitening.mT @ whitening, odd)
                covariances[rows] = mixing @ covariances[rows] @ mixing.mT + missed
        return Views(tangent_vectors(covariances, whitening))

    def learn_from(self, lenders: Cohort) -> Prior:
        return fit_prior(lenders, lenders.cases(lenders.everyone))[0]

    def adapt(self, population: Prior | None, cohort: Cohort, cases: np.ndarray) -> Arrays:
        arrays: Arrays = {}
        if population:
            arrays |= under("linear", linear_model(population, update(population, cohort, cases)).arrays())
        if len(cases):
            arrays |= under("regression", ridge_regression(cohort, cases, RIDGE))
        return arrays

    def evidence(self, arrays: Arrays, cases: Views) -> Evidence:
        evidence = {}
        if linear := part_of(arrays, "linear"):
            evidence["pooled covariances"] = LinearModel.from_arrays(linear).evidence(cases.features)
        if regression := part_of(arrays, "regression"):
            evidence["own covariances"] = linear_evidence(regression, cases)
        return evidence
