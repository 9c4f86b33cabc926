"""The ensemble on waveforms: matched filters for the subject's own evoked response, and for the lenders' mean one.

The noise is taken to have one covariance across channels and one across time. Those two need far fewer cases than a
covariance of all the points together. A ridge regression uses that whole covariance, and wins where cases abound.
"""

from typing import NamedTuple

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.groups import group_means
from mixedwood.data.views import Views, map_eigenvalues
from mixedwood.strategies.base.arrays import Arrays, from_arrays, part_of, to_arrays, under
from mixedwood.strategies.base.costs import Work
from mixedwood.strategies.common.covariance import whitener
from mixedwood.strategies.common.screening import MEDIAN_DEVIATION
from mixedwood.strategies.ensemble.mending import Usual, by_fault, stand_ins
from mixedwood.strategies.ensemble.part import Evidence, Part, linear_evidence, ridge_regression

LIMIT = 5  # robust standard deviations, at which artefacts are clipped
SPATIAL_RIDGE = 0.003  # of each channel's variance; an average reference leaves one direction with none
# A mean of few cases is mostly noise at the frequencies where the EEG is weak, and whitening would bring that out. So
# the covariance across time gets a ridge, which is as large as the variance when a class has this many cases.
TEMPORAL_CASES = 80
RIDGE = 0.5
TINY = np.finfo(float).tiny


class _Space(NamedTuple):
    usual: Usual
    medians: np.ndarray  # (channels, times)
    limits: np.ndarray  # (channels, 1) about those
    whitener: np.ndarray  # (channels, channels)


class _Response(NamedTuple):
    contrasts: np.ndarray  # (classes, channels × times) each class's mean, less the mean of those; 0 if it is absent
    cases: float  # of each class, that would give as sure a mean


def _levels(waveforms: np.ndarray) -> np.ndarray:
    """(cases, channels): the logarithm of the median step from point to point. A blink does not move that."""
    steps = np.abs(waveforms - np.roll(waveforms, 1, axis=2))
    return np.log(np.maximum(np.median(steps, axis=2), TINY))


def _response(cohort: Cohort, cases: np.ndarray) -> tuple[_Response, np.ndarray]:
    """That of these cases, and the mean of their classes' means."""
    labels, classes = cohort.labels[cases], len(cohort.classes)
    counts, means = np.bincount(labels, minlength=classes), group_means(cohort.features[cases], labels, classes)
    centre = means[counts > 0].mean(axis=0)
    return _Response((means - centre) * (counts > 0)[:, None], 1 / np.mean(1 / counts[counts > 0])), centre


def _strong_sources(contrasts: np.ndarray) -> np.ndarray:
    """An evoked response has a few sources, and noise has many. So each spatial pattern is weighed by its strength."""
    scatter = np.einsum("kct,kdt->cd", contrasts, contrasts)
    return map_eigenvalues(scatter, lambda values: np.sqrt(values.clip(0) / max(values[-1], TINY))) @ contrasts


def _matched_filter(response: _Response, centre: np.ndarray, temporal: np.ndarray) -> Arrays:
    """Weights and offsets, scaled so that the evidence of noise has a standard deviation of about 1."""
    contrasts = response.contrasts.reshape(len(response.contrasts), -1, len(temporal))
    whitening = map_eigenvalues(temporal, lambda values: (values.clip(0) + TEMPORAL_CASES / response.cases) ** -0.5)
    filters = _strong_sources(contrasts @ whitening) @ whitening
    spread = np.sqrt((filters @ temporal * filters).sum() / len(filters))
    weights = filters.reshape(len(filters), -1) / (2 * spread or 1)
    return {"weights": weights, "offsets": -(weights * (centre + response.contrasts / 2)).sum(axis=1)}


class WaveformPart(Part):
    name, view, Population = "waveform", "waveforms", _Response
    explanation = (
        "waveforms were whitened across channels, and went to matched filters for the subject's and the others' mean "
        "responses and to a ridge regression"
    )
    work = Work(own=2, prior=0.2)

    def own_space(self, cases: Views, labels: np.ndarray) -> Arrays:
        waveforms = cases.read(self.view)
        levels = _levels(waveforms)
        usual = Usual.of(levels, labels)
        sound = waveforms[usual.sound_cases(levels)]
        medians = np.median(sound, axis=0)
        limits = LIMIT / MEDIAN_DEVIATION * np.median(np.abs(sound - medians), axis=(0, 2))[:, None]
        rows = (sound - medians).clip(-limits, limits).swapaxes(0, 1).reshape(len(medians), -1)
        covariance = rows @ rows.T / rows.shape[1]
        # A channel that never varies is clipped to 0, so any variance will do for it.
        covariance += np.diag(np.where(covariance.diagonal() > 0, SPATIAL_RIDGE * covariance.diagonal(), 1))
        return to_arrays(_Space(usual, medians, limits, whitener(covariance)))

    def align(self, space: Arrays, cases: Views) -> Views:
        usual, medians, limits, whitening = from_arrays(_Space, space)
        waveforms = cases.read(self.view)
        values = (waveforms - medians).clip(-limits, limits)
        for rows, odd in by_fault(usual.odd_channels(_levels(waveforms))):
            values[rows] = stand_ins(whitening.T @ whitening, odd)[0] @ values[rows]
        values = whitening @ values
        # A noisy case is turned down, so that it counts less in the means and is judged with less confidence.
        values /= (1 + (values**2).mean(axis=(1, 2), keepdims=True)) / 2
        return Views(values.reshape(len(values), -1), {"waveform": np.arange(medians.size).reshape(medians.shape)})

    def learn_from(self, lenders: Cohort) -> _Response:
        return _response(lenders, lenders.cases(lenders.everyone))[0]

    def adapt(self, population: _Response | None, cohort: Cohort, cases: np.ndarray) -> Arrays:
        # A person with no cases is taken to have the lenders' noise.
        known = cases if len(cases) else cohort.cases(cohort.everyone)
        own, centre = _response(cohort, known)
        rows = (cohort.features[known] - centre).reshape(-1, cohort.views.layout["waveform"].shape[1])
        temporal = rows.T @ rows / len(rows)
        arrays: Arrays = {}
        if population:
            arrays |= under("pooled", _matched_filter(population, centre, temporal))
        if len(cases):
            arrays |= under("own", _matched_filter(own, centre, temporal))
            arrays |= under("regressed", ridge_regression(cohort, cases, RIDGE))
        return arrays

    def evidence(self, arrays: Arrays, cases: Views) -> Evidence:
        filters = {f"{whose} waveforms": part_of(arrays, whose) for whose in ("pooled", "own", "regressed")}
        return {term: linear_evidence(one, cases) for term, one in filters.items() if one}
