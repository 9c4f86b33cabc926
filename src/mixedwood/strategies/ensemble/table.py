"""The ensemble on a table of features, such as spectra: the hierarchical model, both linear and quadratic."""

from typing import NamedTuple

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.views import Views
from mixedwood.strategies.base.arrays import Arrays, from_arrays, part_of, to_arrays, under
from mixedwood.strategies.base.costs import Work
from mixedwood.strategies.ensemble.mending import Usual
from mixedwood.strategies.ensemble.part import Evidence, Part
from mixedwood.strategies.gaussian.linear import LinearModel, linear_model, update
from mixedwood.strategies.gaussian.prior import Prior, fit_prior
from mixedwood.strategies.gaussian.quadratic import QuadraticModel, Shapes, fit_shapes, quadratic_model


def _table_columns(views: Views) -> np.ndarray:
    """The features that no other part reads, or all of them if that leaves none."""
    is_left = np.ones(views.features.shape[1], bool)
    for name in {"covariance", "waveform"} & views.layout.keys():
        is_left[views.layout[name]] = False
    return np.flatnonzero(is_left | ~is_left.any())


def _log_spectra(cases: Views) -> np.ndarray:
    """(cases, channels, frequencies)"""
    return np.log(np.maximum(cases.features[:, cases.layout["burg"]], np.finfo(float).tiny))


def _levels(log_spectra: np.ndarray) -> np.ndarray:
    """(cases, channels): the logarithms of the channels' amplitudes."""
    return log_spectra.mean(axis=2) / 2


class _Spectra(NamedTuple):
    usual: Usual
    medians: np.ndarray  # (channels, frequencies) which stand in for an odd channel's


class _Population(NamedTuple):
    prior: Prior
    shapes: Shapes


def _learn(cohort: Cohort, cases: np.ndarray) -> _Population:
    prior, screened = fit_prior(cohort, cases)
    return _Population(prior, fit_shapes(prior, screened, cohort.labels[cases], cohort.subject_of_case[cases]))


class TablePart(Part):
    """It also says how common the classes are."""

    name, view, Population = "table", "features", _Population
    explanation = "spectra or other plain features went to linear and quadratic discriminants"
    work = Work(own=0.5, prior=2)

    def common_space(self, cases: Views, labels: np.ndarray) -> Arrays:
        columns = _table_columns(cases)
        return {"columns": columns} if len(columns) < cases.features.shape[1] else {}

    def own_space(self, cases: Views, labels: np.ndarray) -> Arrays:
        space = self.common_space(cases, labels)
        # Spectra beside other views are surely EEG. A table by itself may hold anything, whatever its names.
        if space and "burg" in cases.layout and cases.features[:, cases.layout["burg"]].min() > 0:
            logs = _log_spectra(cases)
            levels = _levels(logs)
            usual = Usual.of(levels, labels)
            medians = np.exp(np.median(logs[usual.sound_cases(levels)], axis=0))
            space |= under("spectra", to_arrays(_Spectra(usual, medians)))
        return space

    def align(self, space: Arrays, cases: Views) -> Views:
        if "columns" not in space:
            return Views(cases.features)
        features = cases.features.take(space["columns"], axis=1)
        if stored := part_of(space, "spectra"):
            usual, medians = from_arrays(_Spectra, stored)
            rows, channels = usual.odd_channels(_levels(_log_spectra(cases))).nonzero()
            features[rows[:, None], space["columns"].searchsorted(cases.layout["burg"][channels])] = medians[channels]
        return Views(features)

    def learn_from(self, lenders: Cohort) -> _Population:
        return _learn(lenders, lenders.cases(lenders.everyone))

    def adapt(self, population: _Population | None, cohort: Cohort, cases: np.ndarray) -> Arrays:
        prior, shapes = population or _learn(cohort, cases)
        posterior = update(prior, cohort, cases)
        quadratic = quadratic_model(prior, shapes, posterior, cohort.labels[cases])
        return under("linear", linear_model(prior, posterior).arrays()) | under("quadratic", quadratic.arrays())

    def evidence(self, arrays: Arrays, cases: Views) -> Evidence:
        linear = LinearModel.from_arrays(part_of(arrays, "linear"))
        return {
            "linear": linear.evidence(cases.features),
            "quadratic": QuadraticModel.from_arrays(part_of(arrays, "quadratic")).evidence(cases.features),
            "shares": linear.log_shares[None].repeat(len(cases.features), axis=0),
        }
