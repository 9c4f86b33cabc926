"""Filters that are run forwards and backwards, and so shift no phase. SciPy is imported only to use one."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mixedwood.errors import InputError

if TYPE_CHECKING:  # pydantic is slow to import, and a cell that filters epochs does without
    from mixedwood.io.settings import Extraction

ORDER = 4  # of the Butterworth filters, as in MNE
NOTCH_QUALITY = 30  # the notch's frequency over its width
USABLE_SHARE = 0.45  # of the rate; resampling has weakened what lies above
DIED_AWAY = 1e-7  # the share of a filter's ringing that single precision no longer shows
EPOCH_FILTER_IN_WORDS = (
    f"each epoch was filtered alone, by a Butterworth filter of order {ORDER} that was run both ways"
)
ROWS_AT_A_TIME = 4  # SciPy transforms a few rows side by side, and more would not stay in the CPU's cache


class Filter(NamedTuple):
    """A digital filter. Importing scipy.signal to design one would take longer than filtering a recording does."""

    zeros: np.ndarray
    poles: np.ndarray
    gain: float

    def squared_gain(self, frequencies: np.ndarray) -> np.ndarray:
        """What running it both ways does to each of these frequencies, which are in radians a sample."""
        points, response = np.exp(1j * frequencies), np.full(len(frequencies), self.gain, complex)
        for zero, pole in zip(self.zeros, self.poles, strict=True):
            response *= (points - zero) / (points - pole)
        return np.abs(response) ** 2


def check_band(key: str, band: list[float], rate: float) -> None:
    if band[1] >= rate / 2:
        raise InputError(f"{key}: at a rate of {rate:g}, a filter's band must end below {rate / 2:g} Hz.")


def band_filter(band: list[float], rate: float) -> Filter:
    """A Butterworth filter, as SciPy's `butter` designs it. A band from 0 Hz gives a low-pass."""
    # The bilinear transform turns an analogue filter into a digital one. It warps frequencies by this tangent.
    low, high = np.tan(np.pi * np.array(band) / rate)
    poles = -(high - low) * np.exp(1j * np.pi * np.arange(1 - ORDER, ORDER, 2) / (2 * ORDER))
    zeros = -np.ones(ORDER)
    if low > 0:  # each pole of the low-pass becomes two, on either side of the band's middle
        offsets = np.sqrt(poles**2 / 4 - low * high)
        poles, zeros = np.append(poles / 2 + offsets, poles / 2 - offsets), np.append(zeros, -zeros)
    return Filter(zeros, (1 + poles) / (1 - poles), (high - low) ** ORDER / np.prod(1 - poles).real)


def notch_filter(hertz: float, rate: float) -> Filter:
    """A notch of the second order, as SciPy's `iirnotch` designs it."""
    middle = 2 * np.pi * hertz / rate
    gain = 1 / (1 + np.tan(middle / NOTCH_QUALITY / 2))
    return Filter(np.exp([1j * middle, -1j * middle]), np.roots([1, -2 * gain * np.cos(middle), 2 * gain - 1]), gain)


def cleaning_filters(data: Extraction) -> list[Filter]:
    filters = [band_filter(data.band_pass, data.rate)] if data.band_pass else []
    # Resampling has removed what lies above half the rate.
    return filters + [notch_filter(hertz, data.rate) for hertz in data.notch or [] if hertz < data.rate / 2]


def ringing_samples(one: Filter) -> int:
    return math.ceil(math.log(DIED_AWAY) / math.log(np.abs(one.poles).max()))


def _padded(samples: np.ndarray, count: int, length: int) -> np.ndarray:
    """Each end goes on as its mirror image, turned over as MNE does, for `count` samples. After that it is level."""
    mirrored = min(count, samples.shape[1] - 1)
    reflected = np.pad(samples, [(0, 0), (mirrored, mirrored)], "reflect", reflect_type="odd")
    before = count - mirrored
    return np.pad(reflected, [(0, 0), (before, length - before - reflected.shape[1])], "edge")


def usable_bands(bands: Iterable[Sequence[float]], rate: float) -> np.ndarray:
    """(bands, 2): those that a filter can have at this rate. One that reaches too high is cut short."""
    usable = [(low, min(high, USABLE_SHARE * rate)) for low, high in bands if low < USABLE_SHARE * rate]
    if not usable:
        raise InputError(f"At a rate of {rate:g}, a band must begin below {USABLE_SHARE * rate:g} Hz.")
    return np.array(usable)


def filter_epochs(epochs: np.ndarray, bands: np.ndarray, rate: float) -> Iterator[np.ndarray]:
    """(cases, channels, samples) in each band in turn. Each epoch is filtered alone, between its mirror images."""
    from scipy.fft import dct, idct

    # The cosine transform is that of such a mirrored signal, so the filter's squared gain only has to scale it.
    coefficients, frequencies = dct(epochs), np.pi * np.arange(epochs.shape[2]) / epochs.shape[2]
    for band in bands:
        yield idct(coefficients * band_filter(list(band), rate).squared_gain(frequencies), overwrite_x=True)


def zero_phase(filters: list[Filter], samples: np.ndarray) -> np.ndarray:
    """(filters, channels, samples): what each filter makes of (channels, samples) that have no gap.

    Running a filter both ways multiplies the spectrum by its squared gain. That gives the numbers of SciPy's
    `sosfiltfilt`, and a bank of filters shares one transform. On an hour of 64 channels, four filters take 0.7 s in
    place of 2.5 s; benchmarks/numerics.py measures this.
    """
    from scipy.fft import irfft, next_fast_len, rfft

    channels, count = samples.shape
    padding = max(map(ringing_samples, filters))
    length = next_fast_len(count + 2 * padding, real=True)
    frequencies = 2 * np.pi * np.arange(length // 2 + 1) / length
    gains = [one.squared_gain(frequencies) for one in filters]
    filtered = np.empty((len(filters), channels, count))
    for first in range(0, channels, ROWS_AT_A_TIME):
        rows = slice(first, first + ROWS_AT_A_TIME)
        spectrum = rfft(_padded(samples[rows], padding, length))
        for at, gain in enumerate(gains):
            filtered[at, rows] = irfft(spectrum * gain, length)[:, padding : padding + count]
    return filtered
