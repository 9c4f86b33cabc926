"""Read a recording a few minutes at a time, at the study's rate. That bounds the memory, however long it is."""

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mixedwood.features.cutting import piece_samples
from mixedwood.features.dropouts import flat_runs, runs_of, touches
from mixedwood.features.resampling import downsample, reach
from mixedwood.features.resources import BATCH_SAMPLES, READ_VALUES
from mixedwood.io.recordings.signals import Signals
from mixedwood.io.recordings.timeline import Event, Piece
from mixedwood.io.settings import Extraction

FLAT_SECONDS = 1  # no live electrode holds one value for so long


class Batch(NamedTuple):
    """Segments with no gap or jump between them. Times and samples count from the start of their piece."""

    segments: slice  # among the recording's
    starts: np.ndarray  # their first samples, at the study's rate
    piece: Piece
    begin: float  # seconds: the breaks on either side, which neither resampling nor a filter may cross
    end: float


class Excerpt(NamedTuple):
    samples: np.ndarray  # (channels, samples) microvolts at the study's rate, NaN where there are none to use
    starts: np.ndarray  # (segments,) positions in these
    missing: np.ndarray  # (channels, segments) whether it lacks a sample
    flat: np.ndarray  # (channels, segments)


def batches(pieces: list[Piece], bad: list[Event], starts: np.ndarray, data: Extraction) -> Iterator[Batch]:
    """`starts` are on the recording's clock, and ascend. The signal may jump at either end of a `bad` event."""
    all_breaks = np.array([(event.onset, event.end) for event in bad]).ravel()
    for piece in pieces:
        clock = piece_samples(piece, data.rate)
        first, last = starts.searchsorted([clock.start, clock.stop])
        if first == last:
            continue
        own_starts, length = starts[first:last] - clock.start, piece.stop - piece.start
        breaks = np.unique([0, length, *(all_breaks - piece.onset).clip(0, length)])
        stretches = breaks.searchsorted((own_starts + data.samples / 2) / data.rate, side="right") - 1
        changes = (np.diff(stretches) != 0) | (np.diff(own_starts // BATCH_SAMPLES) != 0)
        for start, stop in pairwise([0, *(1 + np.flatnonzero(changes)), len(own_starts)]):
            begin, end = breaks[stretches[start] : stretches[start] + 2]
            yield Batch(slice(first + start, first + stop), own_starts[start:stop], piece, begin, end)


def _stored_channels(
    signals: Signals, channels: list[int], batch: Batch, needed: range, ratio: Fraction
) -> Iterator[tuple[int, np.ndarray]]:
    """Each of these channels of one rate, with the `needed` samples of the batch's piece."""
    offset = round(batch.piece.start * signals.rates[channels[0]])
    # The same channels go together in every batch, since a reader may open the file anew for each lot.
    count = max(int(READ_VALUES * ratio / BATCH_SAMPLES), 1)
    for first in range(0, len(channels), count):
        some = channels[first : first + count]
        yield from zip(some, signals.read(some, offset + needed.start, offset + needed.stop), strict=True)


def _fill(excerpt: Excerpt, signals: Signals, rate: float, batch: Batch, margin: int, data: Extraction) -> None:
    """Fill in the channels of this rate. Dropouts are judged before resampling, which would smear them."""
    channels = [at for at, own_rate in enumerate(signals.rates) if own_rate == rate]
    ratio = Fraction(data.rate / rate).limit_denominator(100_000)
    new, old = ratio.numerator, ratio.denominator
    origin = int(batch.starts[0] - excerpt.starts[0])
    whole = range(origin, origin + excerpt.samples.shape[1])

    shortest_flat = int(min(FLAT_SECONDS, data.samples / data.rate) * rate)
    stored = round(batch.piece.stop * rate) - round(batch.piece.start * rate)
    reached = reach(whole, ratio)
    needed = range(max(reached.start - shortest_flat, 0), min(reached.stop + shortest_flat, stored))
    unbroken = max(round(batch.begin * rate), needed.start), min(round(batch.end * rate), needed.stop)
    stored_starts = np.ceil(batch.starts * old / new).astype(int)
    stored_stops = np.ceil((batch.starts + data.samples) * old / new).astype(int)
    middles = (stored_starts + stored_stops) // 2

    for at, samples in _stored_channels(signals, channels, batch, needed, ratio):
        missing = needed.start + runs_of(~np.isfinite(samples))
        flat = needed.start + flat_runs(samples, shortest_flat)
        excerpt.missing[at] = touches(missing, stored_starts, stored_stops)
        excerpt.flat[at] = touches(flat, stored_starts, stored_stops)
        usable = ~excerpt.missing[at] & ~excerpt.flat[at]

        # Between two neighbouring edges the samples are all usable or all not.
        dropouts = np.concatenate([missing, flat])
        edges = np.unique([*unbroken, *dropouts.ravel().clip(*unbroken)])
        stretches = edges.searchsorted(middles, side="right") - 1
        for stretch in np.unique(stretches[usable]):
            begin, end = edges[stretch : stretch + 2].tolist()
            starts = batch.starts[usable & (stretches == stretch)]
            wanted = _with_margins(starts, data.samples, margin, begin * ratio, end * ratio)
            wanted = range(max(wanted.start, whole.start), min(wanted.stop, whole.stop))
            sound = samples[begin - needed.start : end - needed.start]
            excerpt.samples[at, wanted.start - origin : wanted.stop - origin] = downsample(sound, begin, wanted, ratio)
        # A dropout of a single sample must still stop a filter.
        for position in dropouts[:, 0] * new // old:
            if whole.start <= position < whole.stop:
                excerpt.samples[at, position - origin] = np.nan


def _with_margins(
    starts: np.ndarray, length: int, margin: int, begin: float | Fraction, end: float | Fraction
) -> range:
    """The samples of these segments, and as much of a margin as lies between `begin` and `end`."""
    first, last = int(starts[0]), int(starts[-1]) + length
    return range(min(first, max(first - margin, math.ceil(begin))), max(last, min(last + margin, math.floor(end))))


def read_excerpt(signals: Signals, batch: Batch, margin: int, data: Extraction) -> Excerpt:
    """The batch's samples, with a `margin` on each side for filters to settle in."""
    wanted = _with_margins(batch.starts, data.samples, margin, batch.begin * data.rate, batch.end * data.rate)
    flags = len(signals.rates), len(batch.starts)
    samples = np.full((len(signals.rates), len(wanted)), np.nan)
    excerpt = Excerpt(samples, batch.starts - wanted.start, np.zeros(flags, bool), np.zeros(flags, bool))
    for rate in set(signals.rates):
        _fill(excerpt, signals, rate, batch, margin, data)
    return excerpt
