"""Which state each time of a recording is in, from the manifest, hypnograms and the file's own annotations."""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from mixedwood.data.spelling import fold, tidy
from mixedwood.errors import InputError
from mixedwood.io.recordings.event_files import events_beside, read_events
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


def is_bad(event: Event, states: Collection[str] = ()) -> bool:
    """`states` are the annotations that the user listed, folded. Those are wanted, whatever they are called."""
    return bool(UNUSABLE.match(tidy(event.name))) and fold(event.name) not in states


def own_events(signals: Signals, data: Recordings) -> list[Event]:
    """The file's annotations. If none gives a state, also its trigger channel's codes, or else a file beside it."""
    listed = {fold(name) for name in data.states}

    def any_gives_a_state(events: list[Event]) -> bool:
        if listed:
            return any(fold(event.name) in listed for event in events)
        return not all(is_bad(event) for event in events)

    events = signals.annotations
    if data.trigger or not any_gives_a_state(events):
        events = events + signals.trigger_events(data.trigger)
    beside = events_beside(signals.path)
    if beside and not any_gives_a_state(events):
        events = events + read_events(beside, signals, data)
        signals.remarks["The events are taken from a file beside the recording"] = str(beside)
    return events


def _span_of(event: Event, part: Part, state: str, data: Recordings) -> Span | None:
    """The event's time within this row of the manifest. A window is taken whole, if its marker lies in the row."""
    end = math.inf if part.duration is None else part.onset + part.duration
    if data.window:
        before, after = data.window
        is_within = part.onset <= max(event.onset, 0) < end
        return Span(event.onset + before, event.onset + after, state, part.block) if is_within else None
    span = Span(max(event.onset, part.onset), min(event.end, end), state, part.block)
    return span if span.duration > 0 else None


def score(recording: Recording, signals: Signals, data: Recordings) -> Scoring:
    """Label a recording's time with states, as a sleep scorer would, and set apart the time that is marked as bad."""
    states = {fold(name): state for name, state in data.states.items()}
    length = signals.pieces[-1].end
    scoring = Scoring()

    def is_wanted(event: Event) -> bool:
        if states:
            return fold(event.name) in states
        return not is_bad(event)

    def state_of(event: Event) -> str:
        if event.name in data.states:  # two keys may differ only in letter case
            return data.states[event.name]
        return states.get(fold(event.name), tidy(event.name))

    sources = dict.fromkeys(part.hypnogram for part in recording.parts if not part.state)  # each once, in order
    events_of: dict[Path | None, list[Event]] = {}  # by hypnogram
    events_of[None] = own_events(signals, data) if None in sources else signals.annotations
    for path in recording.hypnograms():
        events_of[path] = read_events(path, signals, data)
        scored = max((event.end for event in events_of[path]), default=0)
        if scored > length + SLACK_SECONDS:
            remark = "A hypnogram runs past the end of its recording, so check that they belong together"
            signals.remarks[remark] = f"{length:g} s, but {path} scores {scored:g} s"
    # Bad time is bad wherever it is marked, and wherever the states come from.
    scoring.bad = [event for events in events_of.values() for event in events if is_bad(event, states)]

    for source in sources:
        sound = [event for event in events_of[source] if not is_bad(event, states)]
        scoring.wanted += [event for event in sound if is_wanted(event)]
        scoring.unlisted += [event for event in sound if not is_wanted(event)]

    spans = []
    for part in recording.parts:
        _check_length(recording, part, length)
        if part.state:
            spans.append(_span_of(Event(part.onset, length - part.onset, ""), part, part.state, data))
        else:
            events = filter(is_wanted, events_of[part.hypnogram])
            spans += [_span_of(event, part, state_of(event), data) for event in events]
    scoring.spans = sorted({span for span in spans if span})
    if not data.window:
        scoring.spans = _trim_slight_overlaps(scoring.spans)
    return scoring
