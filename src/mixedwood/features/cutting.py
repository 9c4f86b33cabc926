"""Cut a recording's labelled time into segments, and account for the time that is left out.

Times here are counted in samples at the study's rate, along the recording's clock.
"""

from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mixedwood.io.recordings.states import Scoring
from mixedwood.io.recordings.timeline import Event, Piece, Span
from mixedwood.io.settings import Recordings

UNLABELLED, DISPUTED = -1, -2


class Cuts(NamedTuple):
    starts: np.ndarray  # each segment's first sample
    states: np.ndarray
    blocks: np.ndarray
    left_out: dict[str, float]  # seconds, by cause


def piece_samples(piece: Piece, rate: float) -> range:
    first = round(piece.onset * rate)
    count = int((piece.stop - piece.start) * rate + 1e-6)
    return range(first, first + count)


def _bounds(items: Iterable[Event | Span], rate: float) -> list[tuple[int, int]]:
    return [(round(item.onset * rate), round(item.end * rate)) for item in items]


def _covered(edges: np.ndarray, bounds: list[tuple[int, int]]) -> np.ndarray:
    """Which of the intervals between the edges lie within any of these bounds."""
    covered = np.zeros(len(edges) - 1, bool)
    for first, last in edges.searchsorted(bounds).reshape(-1, 2):
        covered[first:last] = True
    return covered


def _claims(edges: np.ndarray, bounds: list[tuple[int, int]], kinds: list[int]) -> np.ndarray:
    """The kind of span that claims each interval between the edges."""
    claims = np.full(len(edges) - 1, UNLABELLED)
    for (first, last), kind in zip(edges.searchsorted(bounds).reshape(-1, 2), kinds, strict=True):
        earlier = claims[first:last]
        claims[first:last] = np.where((earlier == UNLABELLED) | (earlier == kind), kind, DISPUTED)
    return claims


def cut(scoring: Scoring, pieces: list[Piece], data: Recordings) -> Cuts:
    """Adjacent spans of one state and block are cut as one."""
    stored = [(samples.start, samples.stop) for samples in (piece_samples(piece, data.rate) for piece in pieces)]
    spans = _bounds(scoring.spans, data.rate)
    bad = _bounds(scoring.bad, data.rate)
    wanted = _bounds(scoring.wanted, data.rate)
    unlisted = _bounds(scoring.unlisted, data.rate)
    # Between two neighbouring edges nothing changes, so each such interval is used or left out as a whole.
    edges = np.unique(stored + spans + bad + wanted + unlisted)

    kinds = sorted({(span.state, span.block) for span in scoring.spans})
    kind_number = {kind: number for number, kind in enumerate(kinds)}
    claims = _claims(edges, spans, [kind_number[span.state, span.block] for span in scoring.spans])

    # An interval is put down to the first of these causes that applies.
    causes = {
        "before the start of the recording": edges[:-1] < 0,
        "past the end of the recording": edges[:-1] >= stored[-1][1],
        "in gaps of the recording": ~_covered(edges, stored),
        "outside the manifest's onset and duration": (claims == UNLABELLED) & _covered(edges, wanted),
        "under annotations that are not in `states`": claims == UNLABELLED,
        "marked as bad": _covered(edges, bad),
        "where two states or blocks overlap": claims == DISPUTED,
    }
    usable = _covered(edges, spans + wanted + unlisted)
    left_out: Counter[str] = Counter()
    for cause, applies in causes.items():
        left_out[cause] = int(np.diff(edges)[usable & applies].sum())
        usable &= ~applies
    claims[~usable] = UNLABELLED

    # A bad event of no duration, such as a splice, still ends a run of segments.
    is_break = np.isin(edges, stored + bad)
    is_break[1:-1] |= claims[1:] != claims[:-1]
    is_break[[0, -1]] = True
    starts, states, blocks = [], [], []
    for first, last in pairwise(np.flatnonzero(is_break)):
        if claims[first] == UNLABELLED:
            continue
        count, remainder = divmod(int(edges[last] - edges[first]), data.samples)
        left_out["in remainders shorter than a segment"] += remainder
        state, block = kinds[claims[first]]
        for number in range(count):
            starts.append(edges[first] + number * data.samples)
            states.append(state)
            blocks.append(block)
    seconds = {cause: samples / data.rate for cause, samples in left_out.items() if samples}
    return Cuts(np.array(starts, int), np.array(states, str), np.array(blocks, str), seconds)
