"""The default blocks: equal stretches of a recording's labelled time, which never cut through a trial."""

from dataclasses import replace

import numpy as np

from mixedwood.features.cutting import Cuts, cut, cut_windows
from mixedwood.io.recordings.states import SLACK_SECONDS, Scoring
from mixedwood.io.recordings.timeline import Piece, Span
from mixedwood.io.settings import Recordings

# A span is a trial if it fits in a stretch, or lasts no longer than this.
TRIAL_SECONDS = 20


def _join_overlapping(spans: list[Span]) -> list[Span]:
    """Spans of one state that share time are one trial."""
    joined: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.state, span.onset)):
        if joined and joined[-1].state == span.state and span.onset < joined[-1].end:
            joined[-1] = joined[-1]._replace(end=max(span.end, joined[-1].end))
        else:
            joined.append(span)
    return joined


def cut_into_blocks(scoring: Scoring, pieces: list[Piece], data: Recordings) -> Cuts:
    """A trial goes to the stretch that its middle lies in. In a longer state, each segment does."""
    cuts = cut_windows(scoring, pieces, data) if data.window else cut(scoring, pieces, data)
    if not len(cuts.starts) or cuts.blocks[0]:  # the manifest names all blocks or none
        return cuts
    first = cuts.starts[0] / data.rate
    labelled = (cuts.starts[-1] + data.samples) / data.rate - first

    def stretch_at(time: float) -> str:
        number = 1 + int(data.blocks * (time - first) / labelled + 1e-9)
        return str(min(max(number, 1), data.blocks))

    spans = _join_overlapping(scoring.spans)
    # A file in one state is divided however short it is, unless `trial_files` finds it to be one trial of several.
    is_one_state = len(spans) == 1 and spans[0].duration > pieces[-1].end - SLACK_SECONDS
    if not is_one_state and not data.window:  # a window is a whole trial already
        # The stretches are measured without the last remainder, which may be nearly a segment long.
        longest_trial = max(TRIAL_SECONDS, (labelled + data.segment_seconds) / data.blocks)
        for at, span in enumerate(spans):
            if span.duration <= longest_trial:
                spans[at] = span._replace(block=stretch_at((span.onset + span.end) / 2))
        # Cut again, so that no segment lies across adjacent trials of one state that went to different blocks.
        cuts = cut(replace(scoring, spans=spans), pieces, data)
    middles = (cuts.starts + data.samples / 2) / data.rate
    blocks = [block or stretch_at(middle) for block, middle in zip(cuts.blocks, middles, strict=True)]
    return cuts._replace(blocks=np.array(blocks, str))


def has_few_trials(scoring: Scoring, blocks: int) -> bool:
    """Whether a recording cannot fill the default blocks alone, as when each trial is saved to a file of its own."""
    spans = _join_overlapping(scoring.spans)
    return len(spans) < blocks and all(span.duration <= TRIAL_SECONDS and not span.block for span in spans)
