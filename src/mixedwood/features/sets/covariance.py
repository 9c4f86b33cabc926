"""`covariance`: Ledoit-Wolf covariances of the channels behind a filter bank, stored as data/views.py says."""

from typing import Any

import numpy as np

from mixedwood.data.feature_names import Row, entry_name, entry_names
from mixedwood.data.views import Layout, columns_of_vectors, map_eigenvalues, to_vectors
from mixedwood.features.filters import ORDER, band_filter, check_band, ringing_samples, zero_phase
from mixedwood.features.sets import Curves, FeatureSet, band_name

MOST_STACKED_ROWS = 64  # by default; the features grow with the square of the rows


def ledoit_wolf(epochs: np.ndarray) -> np.ndarray:
    """(segments, rows, rows) from (segments, rows, samples), as pyRiemann's "lwf" gives them.

    That goes one segment at a time, and so takes 5 to 40 times as long; benchmarks/numerics.py measures this.
    """
    _, rows, length = epochs.shape
    centred = epochs - epochs.mean(axis=2, keepdims=True)
    covariances = centred @ centred.swapaxes(1, 2) / length
    mean_variance = np.trace(covariances, axis1=1, axis2=2) / rows
    target = mean_variance[:, None, None] * np.eye(rows)

    distance_to_target = ((covariances - target) ** 2).sum(axis=(1, 2))
    squared_norms = np.einsum("srt,srt->st", centred, centred)
    sampling_error = ((squared_norms**2).mean(axis=1) - (covariances**2).sum(axis=(1, 2))) / length
    shrinkage = np.ones(len(epochs))
    np.divide(sampling_error, distance_to_target, out=shrinkage, where=sampling_error < distance_to_target)
    return covariances + shrinkage[:, None, None] * (target - covariances)


class Covariance(FeatureSet):
    name = "covariance"
    explanation = "the matrix logarithms of the channels' Ledoit-Wolf covariances in {bands}"
    references = ("ledoit2004",)
    keys = ("bands", "across_bands")

    def _is_stacked(self) -> bool:
        data = self.data
        if data.across_bands is None:
            return len(data.bands) * len(data.channels) <= MOST_STACKED_ROWS
        return data.across_bands

    def describe(self) -> str:
        text = f"{super().describe()}, after a Butterworth filter of order {ORDER} that was run both ways"
        if len(self.data.bands) == 1:
            return text
        return f"{text}, with {'all the bands in one matrix' if self._is_stacked() else 'a matrix for each band'}"

    def _bands_of_matrices(self) -> list[list[list[float]]]:
        return [self.data.bands] if self._is_stacked() else [[band] for band in self.data.bands]

    def _rows(self, bands: list[list[float]]) -> list[Row]:
        return [(channel, band_name(band)) for band in bands for channel in self.data.channels]

    def names(self) -> list[str]:
        return [name for bands in self._bands_of_matrices() for name in entry_names(self._rows(bands))]

    def layout(self) -> Layout:
        by_matrix = self._bands_of_matrices()
        return {self.name: columns_of_vectors(len(by_matrix), len(self._rows(by_matrix[0])))}

    def highest_frequency(self) -> float:
        return max(high for _, high in self.data.bands)

    def check(self) -> None:
        for band in self.data.bands:
            check_band("bands", band, self.data.rate)

    def settle(self, rate: float) -> dict[str, Any]:
        return {"across_bands": self._is_stacked()}

    def margin(self) -> int:
        return max(ringing_samples(band_filter(band, self.data.rate)) for band in self.data.bands)

    def copies(self) -> int:
        return len(self.data.bands)

    def compute(self, samples: np.ndarray, starts: np.ndarray) -> np.ndarray:
        filtered = zero_phase([band_filter(band, self.data.rate) for band in self.data.bands], samples)
        features = []
        for rows in filtered.reshape(len(self._bands_of_matrices()), -1, samples.shape[1]):
            logarithms = (map_eigenvalues(ledoit_wolf(epochs), np.log) for epochs in self.epochs(rows, starts))
            features.append(np.concatenate([to_vectors(some) for some in logarithms]))
        return np.hstack(features)

    def curves(self, features: np.ndarray) -> Curves:
        data = self.data
        column_of = {name: column for column, name in enumerate(self.names())}
        diagonal = [column_of[entry_name(row, row)] for row in self._rows(data.bands)]
        by_channel = features[:, diagonal].reshape(len(features), len(data.bands), -1).swapaxes(1, 2)
        title, middles = "Mean diagonal of the log covariance", np.mean(data.bands, axis=1)
        return Curves(title, middles, "Band's middle, Hz", by_channel, "log µV²", is_power=False)
