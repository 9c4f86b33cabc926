"""`band_power`: the power in each band, in µV², from Welch's spectrum."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mixedwood.errors import InputError
from mixedwood.features.sets import Curves, FeatureSet, band_name

WELCH_SECONDS = 2  # the length of a Hann window, unless the segment is shorter; they overlap by half


class BandPower(FeatureSet):
    name = "band_power"
    explanation = "the power in {bands}, from Welch's spectrum"
    references = ("welch1967",)
    keys = ("bands",)

    def describe(self) -> str:
        seconds = self._window_length() / self.data.rate
        return f"{super().describe()}, with demeaned Hann windows of {seconds:.3g} s that overlapped by half"

    def names(self) -> list[str]:
        return self.for_each_channel([band_name(band) for band in self.data.bands])

    def highest_frequency(self) -> float:
        return max(high for _, high in self.data.bands)

    def _window_length(self) -> int:
        return min(round(WELCH_SECONDS * self.data.rate), self.data.samples)

    def _is_in_band(self) -> np.ndarray:
        """(frequencies, bands). A band includes its lower edge only, so that neighbours share nothing."""
        length = self._window_length()
        frequencies = np.arange(length // 2 + 1)[:, None] * self.data.rate / length
        low, high = np.transpose(self.data.bands)
        return (low <= frequencies) & (frequencies < high)

    def check(self) -> None:
        step = self.data.rate / self._window_length()
        for band, is_inside in zip(self.data.bands, self._is_in_band().T, strict=True):
            if not is_inside.any():
                raise InputError(f"bands: {band_name(band)} lies between the spectrum's points, {step:.3g} Hz apart.")

    def compute(self, samples: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """As scipy.signal.welch gives it. That takes four times as long on 64 channels, and its import would add 0.4 s
        to every recording's job. benchmarks/numerics.py measures this.
        """
        length = self._window_length()
        hann = np.hanning(length + 1)[:-1]
        weights = self._is_in_band() * 2 / (length * (hann**2).sum())
        weights[0] /= 2  # 0 Hz has no negative twin

        powers = []
        for epochs in self.epochs(samples, starts):
            windows = sliding_window_view(epochs, length, axis=-1)[:, :, :: length - length // 2]
            tapered = windows - windows.mean(axis=-1, keepdims=True)
            tapered *= hann
            spectra = np.fft.rfft(tapered)
            mean_squares = (spectra.real**2 + spectra.imag**2).mean(axis=2)  # (segments, channels, frequencies)
            powers.append((mean_squares @ weights).reshape(len(epochs), -1))
        return np.concatenate(powers)

    def curves(self, features: np.ndarray) -> Curves:
        return Curves("Mean log power", np.mean(self.data.bands, axis=1), "Band's middle, Hz", features, "µV²")
