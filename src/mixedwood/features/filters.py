"""Filters that are run forwards and backwards, and so shift no phase. SciPy is imported only to use one."""

import math

import numpy as np

from mixedwood.errors import InputError
from mixedwood.io.settings import Extraction

ORDER = 4  # of the Butterworth filters, as in MNE
NOTCH_QUALITY = 30  # the notch's frequency over its width
DIED_AWAY = 1e-7  # the share of a filter's ringing that single precision no longer shows
ROWS_AT_A_TIME = 2  # SciPy makes several copies, which then stay in the CPU's cache


def check_band(key: str, band: list[float], rate: float) -> None:
    if band[1] >= rate / 2:
        raise InputError(f"{key}: at a rate of {rate:g}, a filter's band must end below {rate / 2:g} Hz.")


def band_filter(band: list[float], rate: float) -> np.ndarray:
    """As second-order sections. From 0 Hz it is a low-pass."""
    from scipy.signal import butter

    if band[0] == 0:
        return butter(ORDER, band[1], "lowpass", fs=rate, output="sos")
    return butter(ORDER, band, "bandpass", fs=rate, output="sos")


def cleaning_filters(data: Extraction) -> list[np.ndarray]:
    filters = [band_filter(data.band_pass, data.rate)] if data.band_pass else []
    for hertz in data.notch or []:
        if hertz < data.rate / 2:  # resampling has removed the rest
            from scipy.signal import iirnotch, tf2sos

            filters.append(tf2sos(*iirnotch(hertz, NOTCH_QUALITY, fs=data.rate)))
    return filters


def ringing_samples(sections: np.ndarray) -> int:
    slowest_pole = max(np.abs(np.roots(section[3:])).max() for section in sections)
    return math.ceil(math.log(DIED_AWAY) / math.log(slowest_pole))


def zero_phase(sections: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """For (channels, samples) with no gap. Each end is continued by its mirror image, turned over as MNE does."""
    from scipy.signal import sosfiltfilt

    padding = min(ringing_samples(sections), samples.shape[1] - 1)
    filtered = np.empty_like(samples)
    for first in range(0, len(samples), ROWS_AT_A_TIME):
        rows = slice(first, first + ROWS_AT_A_TIME)
        filtered[rows] = sosfiltfilt(sections, samples[rows], padlen=padding)
    return filtered
