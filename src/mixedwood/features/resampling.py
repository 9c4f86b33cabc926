"""Lower a signal's rate, leaving its spectrum as it is up to nearly the new Nyquist frequency.

Burg's model fits the whole band, so a filter that droops near its top bends the spectrum at every frequency. A
polyphase filter that is steep enough is slow, so the work is done by Fourier transform.
"""

import math
from fractions import Fraction

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

TAPER = 0.01  # the share of the band, at its top, in which the gain falls to zero; a sheer edge would ring for long
MARGIN = 600  # samples at the new rate on each side, within which that ringing dies away
SLOPE_SAMPLES = 64  # at the new rate, from which the drift at an end is estimated


def _lead_in(samples: np.ndarray, count: int, slope_samples: int) -> np.ndarray:
    """Samples to put before these: their mirror image, tilted so that an offset and a drift carry on smoothly."""
    if count <= 0:
        return samples[:, :0]
    nearest = samples[:, :slope_samples]
    slopes = np.polyfit(np.arange(nearest.shape[1]), nearest.T, 1)[0][:, None]
    mirrored = samples[:, : count + 1]
    level = mirrored - slopes * np.arange(mirrored.shape[1])
    reflection = np.pad(level, [(0, 0), (count, 0)], mode="reflect")[:, :count]
    drift = slopes * np.arange(-count, 0)
    return reflection + drift


def _excerpt(samples: np.ndarray, start: int, stop: int, slope_samples: int) -> np.ndarray:
    """A copy of samples[:, start:stop], where both may lie outside."""
    before = _lead_in(samples, -start, slope_samples)
    after = _lead_in(samples[:, ::-1], stop - samples.shape[1], slope_samples)[:, ::-1]
    return np.hstack([before, samples[:, max(start, 0) : stop], after])


def _shorten(samples: np.ndarray, count: int) -> np.ndarray:
    """The same stretch of time in `count` samples. The margins at its ends are spoilt, and `samples` is used up."""
    # The transform joins the ends, so the slope between them is taken out, and put back afterwards.
    rises = samples[:, -1] - samples[:, 0]
    ramp = np.linspace(0, 1, samples.shape[1], endpoint=False)
    for row, rise in zip(samples, rises, strict=True):
        row -= rise * ramp
    spectrum = rfft(samples, norm="forward")[:, : count // 2 + 1]
    tapered = math.ceil(TAPER * spectrum.shape[1])
    spectrum[:, -tapered:] *= np.cos(np.linspace(0, np.pi / 2, tapered)) ** 2
    return irfft(spectrum, count, norm="forward") + np.outer(rises, np.linspace(0, 1, count, endpoint=False))


def reach(wanted: range, ratio: Fraction) -> range:
    """The old samples from which the `wanted` new ones are made. `ratio` is the new rate over the old."""
    if ratio == 1:
        return wanted
    # Old and new samples coincide once in each period, so the excerpt is made of whole periods.
    new_per_period, old_per_period = ratio.numerator, ratio.denominator
    first_period = (wanted.start - MARGIN) // new_per_period
    periods = next_fast_len(math.ceil((wanted.stop + MARGIN) / new_per_period) - first_period, real=True)
    return range(first_period * old_per_period, (first_period + periods) * old_per_period)


def downsample(sound: np.ndarray, first: int, wanted: range, ratio: Fraction) -> np.ndarray:
    """The `wanted` samples at the new rate, (channels, len(wanted)).

    `sound` is a stretch of (channels, samples) with no gap or jump, from their sample number `first` on.
    """
    reached = reach(wanted, ratio)
    start, stop = reached.start - first, reached.stop - first
    if ratio == 1:
        if start >= 0 and stop <= sound.shape[1]:
            return sound[:, start:stop]
        return sound.take(np.arange(start, stop), axis=1, mode="clip")  # rounding can put an end one sample outside
    old = _excerpt(sound, start, stop, round(SLOPE_SAMPLES / ratio))
    new = _shorten(old, int(len(reached) * ratio))
    skipped = wanted.start - int(reached.start * ratio)
    return new[:, skipped : skipped + len(wanted)]
