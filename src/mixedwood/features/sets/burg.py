"""`burg`: autoregressive spectra, as in Klaschka's paper."""

from typing import Any

import numpy as np

from mixedwood.errors import InputError
from mixedwood.features.sets import Curves, FeatureSet


def burg_spectra(segments: np.ndarray, order: int, frequencies: np.ndarray, rate: float) -> np.ndarray:
    """One-sided densities, (segments, frequencies), from samples of shape (segments, length). Means are removed."""
    from mixedwood.kernel.burg import fit_burg

    coefficients, variances = fit_burg(segments, order)
    # Levinson's recursion, from partial correlations to coefficients.
    for lag in range(1, order):
        coefficients[:, :lag] -= coefficients[:, lag, None] * coefficients[:, lag - 1 :: -1]
    delays = np.exp(-2j * np.pi * np.outer(1 + np.arange(order), frequencies) / rate)
    return 2 * variances[:, None] / rate / np.abs(1 - coefficients @ delays) ** 2


class Burg(FeatureSet):
    name = "burg"
    explanation = (
        "autoregressive power spectra of order {order}, fitted to the demeaned segment by Burg's method, at "
        "{frequencies}"
    )
    references = ("burg1975",)
    keys = ("order", "frequencies")

    def names(self) -> list[str]:
        return self.for_each_channel([f"{hertz:g}Hz" for hertz in self.data.frequencies])

    def highest_frequency(self) -> float:
        return max(self.data.frequencies)

    def check(self) -> None:
        if self.data.samples < 2 * self.data.order:
            raise InputError(f"a segment of {self.data.samples} samples is too short for order {self.data.order}.")

    def settle(self, rate: float) -> dict[str, Any]:
        """At a lower rate, the model spans the same time."""
        data = self.data
        if rate == data.rate:
            return {}
        order = min(round(data.order * rate / data.rate), round(rate * data.segment_seconds) // 2)
        return {"order": max(order, 1)}

    def compute(self, samples: np.ndarray, starts: np.ndarray) -> np.ndarray:
        data, spectra = self.data, []
        for epochs in self.epochs(samples, starts):
            one_a_row = epochs.reshape(-1, data.samples)
            densities = burg_spectra(one_a_row, data.order, np.array(data.frequencies), data.rate)
            spectra.append(densities.reshape(len(epochs), -1))
        return np.concatenate(spectra)

    def curves(self, features: np.ndarray) -> Curves:
        return Curves("Mean log spectrum", np.array(self.data.frequencies), "Hz", features, "µV²/Hz")
