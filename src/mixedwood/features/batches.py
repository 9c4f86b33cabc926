"""Go through a recording a few minutes at a time. That bounds the memory, however long it is."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mixedwood.features.cutting import piece_samples
from mixedwood.features.resources import BATCH_SAMPLES
from mixedwood.io.recordings.timeline import Event, Piece
from mixedwood.io.settings import Extraction


class Batch(NamedTuple):
    """Segments with no gap or jump between them. Times and samples count from the start of their piece."""

    segments: slice  # among the recording's
    starts: np.ndarray  # their first samples, at the study's rate
    piece: Piece
    begin: float  # seconds: the breaks on either side, which neither resampling nor a filter may cross
    end: float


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
