"""From a recording to labelled segments with Burg spectra."""

import re
from collections.abc import Iterator
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.signal import resample_poly
from statsmodels.tsa.stattools import pacf_burg

from mixedwood.config import Recordings
from mixedwood.errors import InputError, listing
from mixedwood.manifest import Part, Recording
from mixedwood.segments import Segments
from mixedwood.sheets import read_sheet
from mixedwood.signals import Channel, Event, Piece, Signals, read_edf_hypnogram, read_signals
from mixedwood.spelling import fold

# Annotations that mark unusable time or a splice, as MNE, BrainVision and EEGLAB write them.
UNUSABLE = re.compile(r"bad|edge|boundary|new segment|comment/(bad|edge|boundary)", re.IGNORECASE)
UNLABELLED, SPOILT = -1, -2


class Span(NamedTuple):
    onset: float
    end: float
    state: str
    block: str


def burg_spectra(segments: np.ndarray, order: int, frequencies: np.ndarray, rate: float) -> np.ndarray:
    """One-sided densities, (segments, frequencies), from samples of shape (segments, length). Means are removed."""
    coefficients, variances = np.empty((len(segments), order)), np.empty((len(segments), 1))
    for row, samples in enumerate(segments):
        partial, variance = pacf_burg(samples, order)
        coefficients[row], variances[row] = partial[1:], variance[-1]
    # Levinson's recursion, from partial correlations to coefficients. Row by row it would take longer than Burg.
    for lag in range(1, order):
        coefficients[:, :lag] -= coefficients[:, lag, None] * coefficients[:, lag - 1 :: -1]
    delays = np.exp(-2j * np.pi * np.outer(1 + np.arange(order), frequencies) / rate)
    return 2 * variances / rate / np.abs(1 - coefficients @ delays) ** 2


def _read_hypnogram(path: Path, recording: Path, column: str) -> list[Event]:
    if path.suffix.lower() in (".edf", ".bdf"):
        return read_edf_hypnogram(path, recording)
    sheet = read_sheet(path, "onset")
    times = sheet.numbers(["onset", "duration"]).tolist()
    return [
        Event(onset, duration, name) for (onset, duration), name in zip(times, sheet.text(column).tolist(), strict=True)
    ]


def _spans(recording: Recording, part: Part, signals: Signals, data: Recordings) -> Iterator[Span]:
    last = signals.pieces[-1]
    length = last.onset + last.stop - last.start
    end = length if part.duration is None else part.onset + part.duration
    if max(end, part.onset) > length + 0.5:
        raise InputError(
            f"{recording.file} lasts {length:g} s, but the manifest goes on to {max(end, part.onset):g} s."
        )
    if part.state:
        yield Span(part.onset, end, part.state, part.block)
        return
    events = _read_hypnogram(part.hypnogram, recording.file, data.label) if part.hypnogram else signals.events
    states = {fold(name): state for name, state in data.states.items()}
    for onset, duration, name in events:
        if fold(name) in states if states else not UNUSABLE.match(name):
            yield Span(max(onset, part.onset), min(onset + duration, end), states.get(fold(name), name), part.block)


def _cut(piece: Piece, spans: list[Span], events: list[Event], data: Recordings) -> Iterator[tuple[int, Span]]:
    """Each segment's first sample in the piece, and its span. Time that two states claim is not used."""
    kinds = list({(span.state, span.block): span for span in spans}.items())
    number = {kind: at for at, (kind, _) in enumerate(kinds)}
    claims = np.full(int((piece.stop - piece.start) * data.rate + 1e-6), UNLABELLED, np.int32)

    def sample(seconds: float) -> int:
        return min(max(0, round((seconds - piece.onset) * data.rate)), len(claims))

    for span in spans:
        claimed, kind = claims[sample(span.onset) : sample(span.end)], number[span.state, span.block]
        claimed[:] = np.where((claimed == UNLABELLED) | (claimed == kind), kind, SPOILT)
    breaks = {0, len(claims)}
    for event in (event for event in events if UNUSABLE.match(event.name)):
        claims[sample(event.onset) : sample(event.onset + event.duration)] = SPOILT
        breaks.add(sample(event.onset))
    for start, stop in pairwise(sorted(breaks.union((1 + np.flatnonzero(np.diff(claims))).tolist()))):
        if claims[start] >= 0:
            yield from (
                (first, kinds[claims[start]][1]) for first in range(start, stop - data.samples + 1, data.samples)
            )


def _channel_spectra(channel: Channel, piece: Piece, starts: np.ndarray, data: Recordings) -> np.ndarray:
    """NaN for a flat segment."""
    stored = channel.microvolts[round(piece.start * channel.rate) : round(piece.stop * channel.rate)]
    ratio = Fraction(data.rate / channel.rate).limit_denominator(10_000)
    # Judged before resampling, which would smear the neighbours into a flat stretch.
    bounds = np.ceil(np.column_stack([starts, starts + data.samples]) * ratio.denominator / ratio.numerator).astype(int)
    live = np.array([np.ptp(stored[start:stop]) > 0 for start, stop in bounds])
    # The filter pads with zeros, so an amplifier's offset would ring at both ends.
    resampled = resample_poly(stored - stored.mean(), ratio.numerator, ratio.denominator)
    segments = resampled.take(starts[live, None] + np.arange(data.samples), mode="clip")
    spectra = np.full((len(starts), len(data.frequencies)), np.nan)
    with np.errstate(all="ignore"):
        spectra[live] = burg_spectra(segments, data.order, np.array(data.frequencies), data.rate)
    return spectra


def _stretches(onsets: np.ndarray, data: Recordings) -> np.ndarray:
    """Which of the equal stretches of the labelled time each segment's middle lies in, from 1."""
    since = onsets - onsets[0] + data.segment_seconds / 2
    return (1 + data.blocks * since // (since[-1] + data.segment_seconds / 2)).astype(int).astype(str)


def extract(recording: Recording, data: Recordings) -> Segments:
    signals = read_signals(recording.file, data.channels)
    for name, channel in zip(data.channels, signals.channels, strict=True):
        if channel.rate < 2 * max(data.frequencies):
            raise InputError(
                f"{recording.file}: {name}, at {channel.rate:g} Hz, is too slow for {max(data.frequencies):g} Hz."
            )
    spans = [span for part in recording.parts for span in _spans(recording, part, signals, data)]
    found, spectra = [], []
    for piece in signals.pieces:
        if cuts := list(_cut(piece, spans, signals.events, data)):
            starts = np.array([start for start, _ in cuts])
            found += [(piece.onset + start / data.rate, span.state, span.block) for start, span in cuts]
            spectra.append(np.hstack([_channel_spectra(channel, piece, starts, data) for channel in signals.channels]))
    if not found:
        raise InputError(
            f"{recording.file} has no state that lasts a segment of {data.segment_seconds:g} s. Its annotations are: "
            f"{listing(sorted({event.name for event in signals.events})) or 'none'}."
        )
    features, (onsets, labels, blocks) = np.vstack(spectra), map(np.array, zip(*found, strict=True))
    blocks = blocks if blocks[0] else _stretches(onsets, data)
    live = np.isfinite(features).all(axis=1)
    names = np.array([f"{channel}_{hertz:g}Hz" for channel in data.channels for hertz in data.frequencies])
    note = f"{recording.file}: {live.sum()} segments, and {(~live).sum()} dropped as flat."
    # Single precision holds all that an EEG does, and hides the last bits, which differ between CPUs.
    features = features[live].astype(np.float32).astype(float)
    return Segments(features, names, np.full(live.sum(), recording.subject), labels[live], blocks[live], notes=(note,))
