"""`waveform`: the mean amplitude in short bins of time, in µV, for evoked responses."""

import numpy as np

from mixedwood.errors import InputError
from mixedwood.features.sets import Curves, FeatureSet


class Waveform(FeatureSet):
    name = "waveform"
    explanation = "the mean amplitudes in adjacent bins"
    keys = ("baseline", "bin_seconds")

    def _marker(self) -> int:
        """The marker's position, counted from the segment's first sample."""
        return -round(self.data.window[0] * self.data.rate) if self.data.window else 0

    def _bin_samples(self) -> int:
        return max(round(self.data.bin_seconds * self.data.rate), 1)

    def _milliseconds(self) -> np.ndarray:
        """When each whole bin starts, after the marker."""
        width = self._bin_samples()
        return 1000 * (width * np.arange(self.data.samples // width) - self._marker()) / self.data.rate

    def _baseline(self) -> slice:
        """The samples whose mean is subtracted: by default, any before the marker."""
        if self.data.baseline is None:
            return slice(0, max(self._marker(), 0))
        start, stop = (self._marker() + round(time * self.data.rate) for time in self.data.baseline)
        return slice(start, stop)

    def describe(self) -> str:
        rate, baseline = self.data.rate, self._baseline()
        start, stop = ((sample - self._marker()) / rate for sample in (baseline.start, baseline.stop))
        less = f"less the mean from {start:.3g} to {stop:.3g} s" if stop > start else "with no baseline taken off"
        return f"{super().describe()} of {self._bin_samples() / rate:.3g} s, {less}"

    def names(self) -> list[str]:
        return self.for_each_channel([f"{round(time, 1):g}ms" for time in self._milliseconds()])

    def check(self) -> None:
        data = self.data
        if self._bin_samples() > data.samples:
            raise InputError(f"bin_seconds: {data.bin_seconds:g} s is longer than a segment.")
        first, last = data.window or (0, data.segment_seconds)
        if data.baseline and not first <= data.baseline[0] < data.baseline[1] <= last:
            raise InputError(f"baseline: it should lie within the segment, from {first:g} to {last:g} s.")
        if data.baseline and self._baseline().start == self._baseline().stop:
            raise InputError(f"baseline: it holds no sample at {data.rate:g} Hz.")

    def compute(self, samples: np.ndarray, starts: np.ndarray) -> np.ndarray:
        baseline, width, bins = self._baseline(), self._bin_samples(), len(self._milliseconds())
        amplitudes = []
        for epochs in self.epochs(samples, starts):
            # A product is much quicker than a mean along so short an axis.
            means = epochs[:, :, : bins * width].reshape(-1, width) @ np.full(width, 1 / width)
            means = means.reshape(len(epochs), len(samples), bins)
            if baseline.stop > baseline.start:
                means -= epochs[:, :, baseline].mean(axis=2, keepdims=True)
            amplitudes.append(means.reshape(len(epochs), -1))
        return np.concatenate(amplitudes)

    def curves(self, features: np.ndarray) -> Curves:
        return Curves("Mean waveform", self._milliseconds(), "ms", features, "µV", is_power=False)
