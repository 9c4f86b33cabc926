"""`auto`: every view that the data allows. Covariances over a filter bank, Burg spectra and, at markers, the waveform.

All three come from a segment's own samples, with no filter that reaches beyond it. So epochs that were cut elsewhere
get the same features, and no later sample can change them.
"""

import math
from itertools import pairwise
from typing import Any

import numpy as np

from mixedwood.data.feature_names import entry_names
from mixedwood.data.views import Layout, columns_of_vectors, map_eigenvalues, response_span, to_vectors
from mixedwood.errors import InputError
from mixedwood.features.filters import USABLE_SHARE
from mixedwood.features.sets import Curves, FeatureSet, band_name
from mixedwood.features.sets.burg import Burg, burg_spectra

# The edges of the bands, in Hz. Many channels make each band costly, so they get the second set.
FINE_EDGES, WIDE_EDGES = (1, 4, 8, 12, 16, 20, 24, 32, 45), (1, 8, 13, 30, 45)
SHORT_SECONDS, FEW_CHANNELS, MANY_CHANNELS = 2, 8, 32
TAPERED_SHARE = 0.05  # of a segment at each end, so that strong slow waves stay out of the other bands
SHRINKAGE = 0.01  # of a covariance towards its diagonal, which suits channels of any gain
POINT_SECONDS = 0.032  # between the points of the waveform
# A channel is kept within this factor of the median one. Beyond it, its size would drown the others in a matrix.
WIDEST_RATIO = 16


def _widened(edges: list[int], least_width: float) -> list[int]:
    """The edges that remain when narrow bands are joined to the next."""
    kept = edges[:1]
    for edge in edges[1:-1]:
        if min(edge - kept[-1], edges[-1] - edge) >= least_width:
            kept.append(edge)
    return [*kept, edges[-1]]


def _detrended(epochs: np.ndarray) -> np.ndarray:
    ramp = np.linspace(-1, 1, epochs.shape[-1])
    return epochs - epochs.mean(axis=-1, keepdims=True) - (epochs @ ramp / (ramp @ ramp))[..., None] * ramp


def _taper(length: int) -> np.ndarray:
    """Tukey's window, with a mean square of 1."""
    from_end = np.minimum(np.arange(length), np.arange(length)[::-1]) + 0.5
    taper = np.sin(np.pi / 2 * np.minimum(from_end / (TAPERED_SHARE * length), 1)) ** 2
    return taper / np.sqrt(np.mean(taper**2))


def _gains(covariances: np.ndarray, is_dead: np.ndarray) -> np.ndarray:
    """(segments, channels): the factors that bring wild channels to the edge of the allowed range, and 1 for others."""
    levels = np.log(covariances.diagonal(axis1=2, axis2=3)).mean(axis=1) / 2
    middle = np.ma.median(np.ma.array(levels, mask=is_dead), axis=1).filled(np.nan)[:, None]
    lowest, highest = middle - np.log(WIDEST_RATIO), middle + np.log(WIDEST_RATIO)
    return np.exp(np.where(is_dead, lowest, levels.clip(lowest, highest)) - levels)


class Auto(FeatureSet):
    name = "auto"
    explanation = "the matrix logarithms of the channels' covariances in {bands}"
    references = ("burg1975",)
    keys = ("bands", "order", "frequencies")
    bears_dead_channels = True

    def _is_in_band(self, band: list[float], rate: float) -> np.ndarray:
        """(frequencies,) of a segment's Fourier transform."""
        hertz = np.fft.rfftfreq(round(rate * self.data.segment_seconds), 1 / rate)
        return (band[0] <= hertz) & (hertz < band[1]) & (hertz > 0)

    def settle(self, rate: float) -> dict[str, Any]:
        """Whatever the config has not set follows from the segments, within the `band_pass`."""
        data, seconds = self.data, self.data.segment_seconds
        low, high = data.band_pass or (0, math.inf)
        high = min(high, math.floor(USABLE_SHARE * rate))
        edges = list(WIDE_EDGES if len(data.channels) > MANY_CHANNELS else FINE_EDGES)
        if seconds < SHORT_SECONDS:  # a band needs as many Fourier coefficients as there are channels
            edges = _widened(edges, len(data.channels) / (2 * seconds))
        bands = [[max(lower, low), min(upper, high)] for lower, upper in pairwise(edges)]
        step = max(math.ceil(SHORT_SECONDS / seconds), 1 if len(data.channels) <= FEW_CHANNELS else 2)  # in Hz
        chosen = {
            "bands": [band for band in bands if self._is_in_band(band, rate).any()],
            "frequencies": [hertz for hertz in range(step, FINE_EDGES[-1], step) if low <= hertz <= high],
        }
        unset = {key: value for key, value in chosen.items() if key not in data.model_fields_set}
        if not all(unset.values()):
            raise InputError(f"`auto` finds no band from 1 to 45 Hz in segments of {seconds:g} s. Set `features`.")
        return unset | {"order": max(min(data.order, round(rate * seconds) // 4), 1)}

    def describe(self) -> str:
        parts = [
            f"{super().describe()}, from the Fourier coefficients of the detrended segment with {TAPERED_SHARE:.0%} of "
            f"each end tapered, and shrunk by {SHRINKAGE:.0%} towards their diagonal",
            Burg(self.data).describe(),
        ]
        if count := len(self._points()):
            assert self.data.window
            first = self.data.window[0] + self._points()[0] / self.data.rate
            parts.append(
                f"the demeaned waveform at {count} points {1000 * POINT_SECONDS:g} ms apart from {1000 * first:.0f} "
                "ms, "
                "smoothed by Hann windows"
            )
        return f"{'; '.join(parts)}; a channel's gain was first held to within {WIDEST_RATIO} times the median one's"

    def highest_frequency(self) -> float:
        given = self.data.model_fields_set
        of_bands = [high for _, high in self.data.bands] if "bands" in given else []
        return max([0, *of_bands, *(self.data.frequencies if "frequencies" in given else [])])

    def check(self) -> None:
        if repeated := {"covariance", "burg", "waveform"}.intersection(self.data.features):
            raise InputError(f"features: `auto` has its own {min(repeated)}. Leave one of the two out.")
        for band in self.data.bands if "bands" in self.data.model_fields_set else []:
            if not self._is_in_band(band, self.data.rate).any():
                raise InputError(f"bands: {band_name(band)} is too narrow for so short a segment.")

    def _points(self) -> np.ndarray:
        """The samples at which the waveform is taken."""
        data = self.data
        if not data.window:
            return np.empty(0)
        step, (first, stop) = POINT_SECONDS * data.rate, response_span(data.window[0], data.samples, data.rate)
        return first - 0.5 + step * (0.5 + np.arange(int((stop - first) / step + 1e-6)))

    def _smoothing(self) -> np.ndarray:
        """(samples, points). Overlapping Hann windows keep out the mains, which plain bins would let through."""
        width = max(POINT_SECONDS * self.data.rate, 1)
        distances = np.abs(np.arange(self.data.samples)[:, None] - self._points()) / width
        weights = np.cos(np.pi / 2 * distances) ** 2 * (distances < 1)
        return weights / weights.sum(axis=0)

    def names(self) -> list[str]:
        data = self.data
        matrices = [[(channel, band_name(band)) for channel in data.channels] for band in data.bands]
        first_sample = round(data.window[0] * data.rate) if data.window else 0
        times = [f"{round(1000 * (first_sample + point) / data.rate)}ms" for point in self._points()]
        entries = [name for rows in matrices for name in entry_names(rows)]
        return entries + Burg(data).names() + self.for_each_channel(times)

    def layout(self) -> Layout:
        channels = len(self.data.channels)
        layout = {"covariance": columns_of_vectors(len(self.data.bands), channels)}
        first = layout["covariance"].max() + 1
        for name, count in {"burg": len(self.data.frequencies), "waveform": len(self._points())}.items():
            if count:
                layout[name] = first + np.arange(channels * count).reshape(channels, count)
            first += channels * count
        return layout

    def _covariances(self, epochs: np.ndarray) -> np.ndarray:
        """(segments, bands, channels, channels) in µV², from the Fourier coefficients that lie in each band."""
        length, covariances = epochs.shape[2], []
        coefficients = np.fft.rfft(_detrended(epochs) * _taper(length)) * np.sqrt(2) / length
        for band in self.data.bands:
            inside = coefficients[:, :, self._is_in_band(band, self.data.rate)]
            rows = np.concatenate([inside.real, inside.imag], axis=2)
            covariances.append(rows @ rows.mT)
        return np.stack(covariances, axis=1) * np.where(np.eye(epochs.shape[1]), 1, 1 - SHRINKAGE)

    def _features(self, epochs: np.ndarray) -> np.ndarray:
        data, (count, channels, length) = self.data, epochs.shape
        # A dead channel has no logarithm. It is given a faint hiss, always the same, by which a model can tell it.
        is_dead = np.ptp(epochs, axis=2) == 0
        epochs = epochs - epochs.mean(axis=2, keepdims=True)
        epochs[is_dead] = np.sin((length * is_dead.nonzero()[1][:, None] + np.arange(length, dtype=float)) ** 2)
        covariances = self._covariances(epochs)
        gains = _gains(covariances, is_dead)
        is_usable = np.isfinite(gains).all(axis=1)
        gains[~is_usable], covariances[~is_usable] = 1, np.eye(channels)
        epochs *= gains[..., None]
        covariances *= gains[:, None, :, None] * gains[:, None, None, :]

        views = [
            to_vectors(map_eigenvalues(covariances, np.log)),
            burg_spectra(epochs.reshape(-1, length), data.order, np.array(data.frequencies), data.rate),
            epochs @ self._smoothing(),
        ]
        return np.where(is_usable[:, None], np.hstack([view.reshape(count, -1) for view in views]), np.nan)

    def compute(self, samples: np.ndarray, starts: np.ndarray) -> np.ndarray:
        return np.concatenate([self._features(epochs) for epochs in self.epochs(samples, starts)])

    def curves(self, features: np.ndarray) -> Curves:
        """Where a segment is short and follows a marker, its waveform says more than its spectrum."""
        data, layout = self.data, self.layout()
        if data.window and data.segment_seconds < SHORT_SECONDS and "waveform" in layout:
            milliseconds = 1000 * (data.window[0] + self._points() / data.rate)
            return Curves("Mean waveform", milliseconds, "ms", features[:, layout["waveform"]], "µV", is_power=False)
        return Burg(data).curves(features[:, layout["burg"]])
