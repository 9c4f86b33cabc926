"""Which state each time of a recording is in, from the manifest, hypnograms and the file's own annotations."""

import math
import re
from dataclasses import dataclass, field
from pathlib import Path

from mixedwood.data.spelling import fold, tidy
from mixedwood.errors import InputError
from mixedwood.io.recordings.hypnograms import read_hypnogram
from mixedwood.io.recordings.manifest import Part, Recording
from mixedwood.io.recordings.signals import Signals
from mixedwood.io.recordings.timeline import Event, Span
from mixedwood.io.settings import Recordings

# Annotations that mark unusable time or a splice, as MNE, BrainVision and EEGLAB write them.
UNUSABLE = re.compile(r"bad|edge|boundary|new segment|comment/(bad|edge|boundary)", re.IGNORECASE)
# Times that are typed, or logged by stimulus software, are often a little off.
SLACK_SECONDS = 0.5
SLACK_SHARE = 0.1  # of the shorter of two overlapping spans


@dataclass
class Scoring:
    spans: list[Span] = field(default_factory=list)  # the time to use
    bad: list[Event] = field(default_factory=list)
    wanted: list[Event] = field(default_factory=list)  # in full, while spans are cropped to the manifest's rows
    unlisted: list[Event] = field(default_factory=list)  # not in `states`
    remarks: dict[str, str] = field(default_factory=dict)  # for the user: what happened, and any detail


def _check_length(recording: Recording, part: Part, length: float) -> None:
    end = part.onset + (part.duration or 0)
    if end > length + SLACK_SECONDS:
        raise InputError(f"{recording.file} lasts {length:g} s, but the manifest goes on to {end:g} s.")


def _trim_slight_overlaps(spans: list[Span]) -> list[Span]:
    """A span that runs slightly into the next ends where that begins: onsets are logged better than durations."""
    trimmed = sorted(set(spans))
    for at in range(len(trimmed) - 1):
        span, following = trimmed[at : at + 2]
        slack = min(SLACK_SECONDS, SLACK_SHARE * span.duration, SLACK_SHARE * following.duration)
        if 0 < span.end - following.onset <= slack:
            trimmed[at] = span._replace(end=following.onset)
    return trimmed


def score(recording: Recording, signals: Signals, data: Recordings) -> Scoring:
    """Label a recording's time with states, as a sleep scorer would, and set apart the time that is marked as bad."""
    states = {fold(name): state for name, state in data.states.items()}
    length = signals.pieces[-1].end
    scoring = Scoring(remarks=dict.fromkeys(signals.remarks, ""))

    def is_bad(event: Event) -> bool:
        return bool(UNUSABLE.match(tidy(event.name))) and fold(event.name) not in states

    def is_wanted(event: Event) -> bool:
        if states:
            return fold(event.name) in states
        return not is_bad(event)

    def state_of(event: Event) -> str:
        if event.name in data.states:  # two keys may differ only in letter case
            return data.states[event.name]
        return states.get(fold(event.name), tidy(event.name))

    events_of: dict[Path | None, list[Event]] = {None: signals.events}  # by hypnogram
    for path in recording.hypnograms():
        events_of[path], remarks = read_hypnogram(path, recording.file, data.label)
        scoring.remarks |= dict.fromkeys(remarks, str(path))
        scored = max((event.end for event in events_of[path]), default=0)
        if scored > length + SLACK_SECONDS:
            remark = "A hypnogram runs past the end of its recording, so check that they belong together"
            scoring.remarks[remark] = f"{length:g} s, but {path} scores {scored:g} s"
    # Bad time is bad wherever it is marked, and wherever the states come from.
    scoring.bad = [event for events in events_of.values() for event in events if is_bad(event)]

    sources = dict.fromkeys(part.hypnogram for part in recording.parts if not part.state)  # each once, in order
    for source in sources:
        scoring.wanted += [event for event in events_of[source] if is_wanted(event)]
        scoring.unlisted += [event for event in events_of[source] if not is_wanted(event) and not is_bad(event)]

    for part in recording.parts:
        _check_length(recording, part, length)
        end = math.inf if part.duration is None else part.onset + part.duration
        if part.state:
            scoring.spans.append(Span(part.onset, min(end, length), part.state, part.block))
            continue
        for event in filter(is_wanted, events_of[part.hypnogram]):
            state = state_of(event)
            scoring.spans.append(Span(max(event.onset, part.onset), min(event.end, end), state, part.block))
    scoring.spans = _trim_slight_overlaps([span for span in scoring.spans if span.duration > 0])
    return scoring
