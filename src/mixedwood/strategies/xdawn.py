"""`xdawn`: the usual pipeline for evoked responses, on xDAWN covariances in tangent space."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import Ge

from mixedwood.data.cohort import Cohort
from mixedwood.data.views import Views, response_span
from mixedwood.errors import InputError
from mixedwood.features.filters import EPOCH_FILTER_IN_WORDS, filter_epochs, usable_bands
from mixedwood.features.sets.covariance import ledoit_wolf
from mixedwood.strategies.base.arrays import Arrays
from mixedwood.strategies.base.costs import FILTERING, decomposing_seconds
from mixedwood.strategies.base.pipeline import CASES_AT_A_TIME, WHOSE_CASES, Pipeline, StepCosts
from mixedwood.strategies.common.covariance import class_means, spatial_filters
from mixedwood.strategies.common.riemann import MEAN_PASSES
from mixedwood.strategies.common.tangent_space import (
    TANGENT_IN_WORDS,
    learn_tangent_space,
    regression_seconds,
    regression_votes,
    to_tangent_space,
    train_regression,
)


def _covariances(arrays: Arrays, filtered: np.ndarray) -> np.ndarray:
    """(cases, 1, rows, rows), of the classes' mean responses stacked on each epoch, both under the spatial filters."""
    covariances = []
    for first in range(0, len(filtered), CASES_AT_A_TIME):
        sources = arrays["filters"] @ filtered[first : first + CASES_AT_A_TIME]
        responses = np.broadcast_to(arrays["responses"], sources.shape)
        covariances.append(ledoit_wolf(np.concatenate([responses, sources], axis=1)))
    return np.concatenate(covariances)[:, None]


@dataclass(frozen=True, kw_only=True)
class Xdawn(Pipeline):
    """pyRiemann's XdawnCovariances and TangentSpace with a logistic regression, on the second at the marker."""

    name = "xdawn"
    title = "xDAWN covariances"
    explanation = (
        "logistic regression in tangent space, on the covariances of each epoch with the classes' mean responses "
        f"under xDAWN's spatial filters, {WHOSE_CASES}"
    )
    references = ("rivet2009", "barachant2012")
    views = ("epochs",)

    band: tuple[float, float] = (0.5, 20.0)
    components: Annotated[int, Ge(1)] = 3  # for each class

    def details(self, views: Views) -> list[str]:
        return [
            "one second of each epoch was used, starting as near to its marker as possible",
            EPOCH_FILTER_IN_WORDS,
            TANGENT_IN_WORDS,
        ]

    def __post_init__(self) -> None:
        if not 0 <= self.band[0] < self.band[1]:
            raise InputError("band: it should be a lower and then a higher frequency, as in [1, 20].")

    def settings(self, views: Views) -> Arrays:
        assert views.epochs
        rate, times = views.epochs.rate, views.epochs.times
        span = response_span(times[0], len(times), rate)
        return {"bands": usable_bands([self.band], rate), "rate": np.array(rate), "span": np.array(span)}

    def prepare(self, arrays: Arrays, cases: Views) -> np.ndarray:
        """(cases, channels, samples)"""
        if "bands" not in arrays:  # an earlier release saved none if it had only one class to learn from
            return cases.features
        [filtered] = filter_epochs(cases.read("epochs"), arrays["bands"], float(arrays["rate"]))
        return filtered[:, :, slice(*arrays["span"])].copy()

    def learn_space(self, prepared: np.ndarray) -> tuple[Arrays, np.ndarray]:
        """The covariance of the whole signal, against which the responses have to stand out."""
        if not len(prepared):
            return {}, prepared
        return {"signal": ledoit_wolf(prepared.swapaxes(0, 1).reshape(1, prepared.shape[1], -1))[0]}, prepared

    def train(self, space: Arrays, values: np.ndarray, labels: np.ndarray, cohort: Cohort) -> Arrays:
        if len(np.unique(labels)) < 2:
            return train_regression(values, labels, cohort)
        responses = class_means(values, labels)
        filters = spatial_filters(ledoit_wolf(responses), space["signal"])[1][:, ::-1][:, : self.components]
        filters = filters / np.linalg.norm(filters, axis=2, keepdims=True)
        arrays = {"filters": np.vstack(filters), "responses": np.vstack(filters @ responses)}
        tangent_space, vectors = learn_tangent_space(_covariances(arrays, values))
        return arrays | tangent_space | train_regression(vectors, labels, cohort)

    def classify(self, arrays: Arrays, values: np.ndarray) -> np.ndarray:
        if "filters" in arrays:
            values = to_tangent_space(arrays, _covariances(arrays, values))
        return regression_votes(arrays, values)

    def step_costs(self, cohort: Cohort) -> StepCosts:
        epochs, classes = cohort.views.epochs, len(cohort.classes)
        assert epochs
        first, last = response_span(epochs.times[0], len(epochs.times), epochs.rate)
        size, rows = len(epochs.channels) * (last - first), 2 * classes * min(self.components, len(epochs.channels))
        mapping = 1e-8 * (size + rows * (last - first)) + decomposing_seconds(1, rows)
        fitting = mapping + MEAN_PASSES * decomposing_seconds(1, rows) + regression_seconds(rows**2 // 2, classes)
        preparing = 2 * FILTERING * cohort.views.sizes["epochs"]
        return StepCosts(preparing, fitting, fixed=2e-3, kept=size, working=3 * size + 9 * rows**2, voting=mapping)
