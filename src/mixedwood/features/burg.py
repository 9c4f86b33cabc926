"""The Burg spectra of one channel's segments."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np
from statsmodels.tsa.stattools import pacf_burg

from mixedwood.features.resampling import downsample
from mixedwood.io.recordings.signals import Channel
from mixedwood.io.settings import Recordings

FLAT_SECONDS = 1  # no live electrode holds one value for so long
BATCH_SAMPLES = 50_000  # are resampled at a time, which bounds the memory


class Spectra(NamedTuple):
    densities: np.ndarray  # (segments, frequencies), NaN for a segment that is left out
    missing: np.ndarray  # (segments,) whether it lacks a sample


def burg_spectra(segments: np.ndarray, order: int, frequencies: np.ndarray, rate: float) -> np.ndarray:
    """One-sided densities, (segments, frequencies), from samples of shape (segments, length). Means are removed."""
    coefficients = np.empty((len(segments), order))
    variances = np.empty((len(segments), 1))
    for row, samples in enumerate(segments):
        partial, variance = pacf_burg(samples, order)
        coefficients[row] = partial[1:]
        variances[row] = variance[-1]
    # Levinson's recursion, from partial correlations to coefficients. Row by row it would take longer than Burg.
    for lag in range(1, order):
        coefficients[:, :lag] -= coefficients[:, lag, None] * coefficients[:, lag - 1 :: -1]
    delays = np.exp(-2j * np.pi * np.outer(1 + np.arange(order), frequencies) / rate)
    return 2 * variances / rate / np.abs(1 - coefficients @ delays) ** 2


def _runs(mask: np.ndarray) -> np.ndarray:
    """The start and stop of each run of True, (runs, 2)."""
    changes = np.diff(mask, prepend=False, append=False)
    return np.flatnonzero(changes).reshape(-1, 2)


def _flat_runs(samples: np.ndarray, shortest: int) -> np.ndarray:
    runs = _runs(samples[1:] == samples[:-1])
    runs[:, 1] += 1  # n equal pairs are n + 1 samples
    return runs[runs[:, 1] - runs[:, 0] >= shortest]


def _touches(runs: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Which segments share a sample with any of these runs, which are in order."""
    begun = runs[:, 0].searchsorted(stops, side="left")
    ended = runs[:, 1].searchsorted(starts, side="right")
    return begun > ended


def channel_spectra(channel: Channel, starts: np.ndarray, breaks: np.ndarray, data: Recordings) -> Spectra:
    """For a channel without gaps. `starts` count samples at the study's rate.

    The signal may jump at the `breaks`, in seconds, so resampling never reaches across one.
    """
    samples = channel.microvolts
    ratio = Fraction(data.rate / channel.rate).limit_denominator(100_000)
    # Each segment's stored samples. They are judged before resampling, which would smear their neighbours in.
    stored_starts = np.ceil(starts * ratio.denominator / ratio.numerator).astype(int)
    stored_stops = np.ceil((starts + data.samples) * ratio.denominator / ratio.numerator).astype(int)
    missing_runs = _runs(~np.isfinite(samples))
    flat_runs = _flat_runs(samples, int(min(FLAT_SECONDS, data.samples / data.rate) * channel.rate))
    missing = _touches(missing_runs, stored_starts, stored_stops)
    usable = ~missing & ~_touches(flat_runs, stored_starts, stored_stops)

    # Between two neighbouring edges the samples are all usable or all not.
    stored_breaks = np.round(breaks * channel.rate).astype(int).clip(0, len(samples))
    edges = np.unique(np.concatenate([[0, len(samples)], stored_breaks, missing_runs.ravel(), flat_runs.ravel()]))
    stretches = edges.searchsorted((stored_starts + stored_stops) // 2, side="right") - 1
    batches = starts // BATCH_SAMPLES

    densities = np.full((len(starts), len(data.frequencies)), np.nan)
    usable_batches = np.unique(np.column_stack([stretches, batches])[usable], axis=0)
    for stretch, batch in usable_batches:
        chosen = usable & (stretches == stretch) & (batches == batch)
        sound = range(edges[stretch], edges[stretch + 1])
        wanted = range(starts[chosen][0], starts[chosen][-1] + data.samples)
        resampled = downsample(samples, sound, wanted, ratio)
        positions = starts[chosen, None] - wanted.start + np.arange(data.samples)  # (segments, samples)
        # Rounding can put the last segment's end one sample past the channel's.
        segments = resampled.take(positions, mode="clip")
        with np.errstate(all="ignore"):
            densities[chosen] = burg_spectra(segments, data.order, np.array(data.frequencies), data.rate)
    return Spectra(densities, missing)
