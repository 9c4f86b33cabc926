"""`csp`: filter-bank common spatial patterns, and linear discriminants on the logarithms of their variances."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import Ge, MinLen

from mixedwood.data.cohort import Cohort
from mixedwood.data.views import Views
from mixedwood.errors import InputError
from mixedwood.features.filters import EPOCH_FILTER_IN_WORDS, filter_epochs, usable_bands
from mixedwood.features.sets.covariance import ledoit_wolf
from mixedwood.strategies.base.arrays import Arrays, part_of, under
from mixedwood.strategies.base.costs import FILTERING
from mixedwood.strategies.base.pipeline import WHOSE_CASES, Pipeline, StepCosts
from mixedwood.strategies.common.covariance import class_means, spatial_filters
from mixedwood.strategies.lda import Lda

FILTER_BANK = tuple((float(low), low + 4.0) for low in range(4, 40, 4))


def common_patterns(covariances: np.ndarray, labels: np.ndarray, components: int) -> np.ndarray:
    """The filters (bands, components, channels) of pyRiemann's CSP, from (cases, bands, channels, channels)."""
    means = class_means(covariances, labels)
    if len(means) > 2:  # their covariances can be diagonalised together only approximately
        from pyriemann.spatialfilters import CSP

        return np.array([CSP(components).fit(band, labels).filters_ for band in covariances.swapaxes(0, 1)])
    shares, filters = spatial_filters(means[1], means[0] + means[1])
    most_uneven = np.abs(shares - 0.5).argsort(axis=1)[:, ::-1][:, :components]
    return filters[np.arange(len(filters))[:, None], most_uneven]


def _log_variances(covariances: np.ndarray, filters: np.ndarray) -> np.ndarray:
    """(cases, bands × components)"""
    variances = np.vecdot(filters @ covariances, filters)
    return np.log(np.maximum(variances, np.finfo(float).tiny)).reshape(len(covariances), -1)


@dataclass(frozen=True, kw_only=True)
class Csp(Pipeline):
    """One band, such as [[8, 30]], gives plain CSP."""

    name = "csp"
    title = "common spatial patterns"
    explanation = (
        "linear discriminant analysis with a shrunken covariance, on the log variances of common spatial patterns in "
        f"each band of a filter bank, {WHOSE_CASES}"
    )
    references = ("ramoser2000", "ang2008")
    views = ("epochs",)

    bands: Annotated[tuple[tuple[float, float], ...], MinLen(1)] = FILTER_BANK
    components: Annotated[int, Ge(1)] = 4

    def details(self, views: Views) -> list[str]:
        return [EPOCH_FILTER_IN_WORDS]

    def __post_init__(self) -> None:
        if not all(0 <= low < high for low, high in self.bands):
            raise InputError("bands: each should be a lower and then a higher frequency, as in [[8, 30]].")

    def settings(self, views: Views) -> Arrays:
        assert views.epochs
        return {"bands": usable_bands(self.bands, views.epochs.rate), "rate": np.array(views.epochs.rate)}

    def prepare(self, arrays: Arrays, cases: Views) -> np.ndarray:
        """(cases, bands, channels, channels)"""
        if "bands" not in arrays:  # an earlier release saved none if it had only one class to learn from
            return cases.features
        by_band = filter_epochs(cases.read("epochs"), arrays["bands"], float(arrays["rate"]))
        return np.stack([ledoit_wolf(filtered) for filtered in by_band], axis=1)

    def train(self, space: Arrays, values: np.ndarray, labels: np.ndarray, cohort: Cohort) -> Arrays:
        if len(np.unique(labels)) < 2:
            return under("lda", Lda().train_on(values, labels, cohort))
        filters = common_patterns(values, labels, min(self.components, values.shape[-1]))
        return {"filters": filters} | under("lda", Lda().train_on(_log_variances(values, filters), labels, cohort))

    def classify(self, arrays: Arrays, values: np.ndarray) -> np.ndarray:
        if "filters" in arrays:
            values = _log_variances(values, arrays["filters"])
        return Lda().apply_to_scaled(part_of(arrays, "lda"), values)

    def step_costs(self, cohort: Cohort) -> StepCosts:
        assert cohort.views.epochs
        bands, channels, classes = len(self.bands), len(cohort.views.epochs.channels), len(cohort.classes)
        size, preparing = bands * channels**2, (1 + bands) * FILTERING * cohort.views.sizes["epochs"]
        # pyRiemann diagonalises several covariances together by turning one pair of channels at a time.
        fixed = 1e-3 + bands * channels**2 * (5e-7 if classes == 2 else 5e-4)
        return StepCosts(preparing, fitting=3e-9 * size + 1e-6 * bands, fixed=fixed, kept=size, working=2 * size)
