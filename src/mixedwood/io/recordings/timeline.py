"""What lies along a recording's clock, and that clock from time stamps or a counter. Times are in seconds."""

from bisect import bisect_right
from typing import NamedTuple

import numpy as np

LONGEST_JITTER = 1  # seconds; a longer wait between two samples is always a gap
RATE_TOLERANCE = 1e-3  # a rate so near a whole number is that number, measured by another clock


class Event(NamedTuple):
    """An annotation, a marker, or a row of a hypnogram."""

    onset: float
    duration: float
    name: str

    @property
    def end(self) -> float:
        return self.onset + self.duration


class Piece(NamedTuple):
    """A stretch that was stored without a gap."""

    onset: float  # by the clock
    start: float  # these two count the seconds that are stored
    stop: float

    @property
    def end(self) -> float:
        return self.onset + self.stop - self.start


class Span(NamedTuple):
    """Time in one state: an annotation, or a row of the manifest."""

    onset: float
    end: float
    state: str
    block: str  # empty if it is yet to be chosen

    @property
    def duration(self) -> float:
        return self.end - self.onset


def clock_time(pieces: list[Piece], stored: float) -> float:
    """The time of the sample that comes after so many stored seconds."""
    piece = pieces[bisect_right(pieces, stored, key=lambda piece: piece.start) - 1]
    return piece.onset + stored - piece.start


def _is_gap(steps: np.ndarray) -> np.ndarray:
    """Stamps are rounded, or come in bursts, so a gap is a step well beyond nearly all the others."""
    return steps > min(1.5 * np.percentile(steps, 99), LONGEST_JITTER)


def rate_of(times: np.ndarray) -> float:
    steps = np.diff(times)
    rate = float(1 / steps[~_is_gap(steps)].mean())
    return float(round(rate)) if abs(rate - round(rate)) < RATE_TOLERANCE * rate else rate


def _lost_by_counter(counter: np.ndarray) -> np.ndarray:
    """The samples that are lost after each but the last. The counter may wrap, and may go up by twos."""
    steps = np.diff(counter) % (np.ptp(counter) + 1)
    usual = max(np.median(steps), 1)
    return np.maximum(steps / usual - 1, 0)


def pieces_of(count: int, rate: float, times: np.ndarray | None, counter: np.ndarray | None) -> list[Piece]:
    lost_seconds = np.zeros(count - 1)
    if counter is not None:
        lost_seconds = _lost_by_counter(counter) / rate
    if times is not None:
        steps = np.diff(times)
        # A counter is exact, but cannot show a gap that is longer than its cycle.
        is_gap = _is_gap(steps) & (steps > 1.5 / rate) if counter is None else steps > LONGEST_JITTER
        lost_seconds = np.where(is_gap, steps - 1 / rate, lost_seconds)
    starts = np.append(0, 1 + np.flatnonzero(lost_seconds))
    stops = np.append(starts[1:], count)
    lost_before = np.append(0, np.cumsum(lost_seconds))[starts]
    columns = (starts / rate + lost_before).tolist(), (starts / rate).tolist(), (stops / rate).tolist()
    return [Piece(*row) for row in zip(*columns, strict=True)]
