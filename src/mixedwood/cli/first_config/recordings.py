"""A first config for recordings that a manifest or a BIDS data set lists."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mixedwood.cli.first_config.arrays import guess_arrays
from mixedwood.cli.first_config.draft import Draft
from mixedwood.data.cohort import Cohort
from mixedwood.data.segments import Segments
from mixedwood.data.spelling import fold
from mixedwood.data.validation import validate
from mixedwood.data.views import Views
from mixedwood.data.words import counted
from mixedwood.errors import InputError, listing
from mixedwood.features.accounting import check_few_are_odd
from mixedwood.features.settling import shared_eeg
from mixedwood.io.recordings.bids import Entry, find_entries, read_bids
from mixedwood.io.recordings.channels import Channel
from mixedwood.io.recordings.event_kinds import starts_before_cues
from mixedwood.io.recordings.event_tables import USUAL_LABELS, label_columns
from mixedwood.io.recordings.formats import UnstatedUnit
from mixedwood.io.recordings.manifest import Recording, read_manifest
from mixedwood.io.recordings.signals import open_signals
from mixedwood.io.recordings.states import score
from mixedwood.io.recordings.timeline import Event
from mixedwood.io.settings import ALL, Recordings
from mixedwood.strategies.common.adapting import surely_adapts

SHORTEST_STATE = 1  # seconds; shorter events are taken for markers
# An event that lasts between these seconds is a trial. A shorter one may be only its cue, and a longer one is a state.
SHORTEST_TRIAL, LONGEST_TRIAL = 2, 10
# An evoked response takes the first of these seconds, however soon the next flash comes.
SHORTEST_WINDOW, LONGEST_WINDOW = 0.8, 5
SLEEP_EPOCH = 30
ONE_SAMPLE, WINDOW_STEP = 0.008, 0.04  # seconds: one sample at the usual rate, and five
MOST_CLASSES = 20  # a column of events with more values is no likely label
FOR_RHYTHMS = """\
  tangent: {strategy: tangent}
  csp: {strategy: csp}
"""
FOR_RESPONSES = """\
  xdawn: {strategy: xdawn}
  lda: {strategy: lda, features: [waveform]}
"""
FOR_STATES = "  lda: {strategy: lda, features: [burg]}\n"


class Inspection(NamedTuple):
    """What was seen of one recording."""

    channels: list[Channel]
    events: list[Event]  # those that could give a state
    lacks_unit: bool
    epoch: tuple[float, float] | None  # if it holds epochs
    files: list[Path]  # all that it is stored in


def settings_of(draft: Draft, **source: object) -> Recordings:
    return validate(Recordings, source | draft.file_options)


def inspect_recording(recording: Recording, data: Recordings) -> Inspection:
    recording.check()
    with open_signals(recording.file, [], data) as signals:
        channels, lacks_unit = signals.reader.channels, False
        first_eeg = [at for at, channel in enumerate(channels) if channel.is_eeg][:1]
        try:
            if first_eeg:
                with signals.reading(recording.file):
                    signals.reader.microvolts(first_eeg, 0, 1)
        except UnstatedUnit:
            lacks_unit = True
        return Inspection(
            channels, score(recording, signals, data).wanted, lacks_unit, signals.reader.epoch, signals.reader.files()
        )


def _usual_pause(inspections: Sequence[Inspection], states: Sequence[str]) -> float:
    """The seconds from one of these events to the next."""
    onsets = [sorted({event.onset for event in one.events if event.name in states}) for one in inspections]
    pauses = np.concatenate([np.diff(each) for each in onsets])
    return float(np.median(pauses)) if len(pauses) else math.inf


def _guess_window(draft: Draft, seconds: float, comment: str) -> None:
    length = math.floor(10 * min(max(seconds, SHORTEST_WINDOW), LONGEST_WINDOW) + 1e-6) / 10
    draft.guess("window", [0, length], comment)
    draft.baselines = FOR_RESPONSES if length < SHORTEST_TRIAL else FOR_RHYTHMS + FOR_RESPONSES


def _guess_window_within(draft: Draft, epochs: Sequence[tuple[float, float]]) -> None:
    """From the event on, as far as all the epochs go."""
    first, last = max(start for start, _ in epochs), min(end for _, end in epochs)
    start = round(first if first > 0 or last < SHORTEST_WINDOW / 2 else 0, 3)
    # Rounding to the study's rate may move a window by a sample.
    seconds = min(last - start - (ONE_SAMPLE if start != first else 0), LONGEST_WINDOW)
    _guess_window(draft, seconds, f"The files hold epochs from {first:.3g} to {last:.3g} s, and this lies within them.")
    draft.data["window"] = [start, round(start + math.floor(seconds / WINDOW_STEP + 1e-6) * WINDOW_STEP, 3)]


def _guess_segments(draft: Draft, inspections: Sequence[Inspection]) -> None:
    durations: dict[str, list[float]] = defaultdict(list)
    for inspection in inspections:
        for event in inspection.events:
            durations[event.name].append(event.duration)
    counts = [f"{name!r} ({len(each)} of {np.median(each):.3g} s)" for name, each in sorted(durations.items())]
    draft.findings.append(f"Events: {', '.join(counts[:60])}{' and more' * (len(counts) > 60)}.")

    by_recording = [set(starts_before_cues(one.events)) for one in inspections if one.events]
    if starts := sorted(set.intersection(*by_recording)):
        draft.findings.append(f"Left out of `states`, since they come with every cue: {listing(starts)}.")
        durations = {name: each for name, each in durations.items() if name not in starts}
    usual = {name: float(np.median(each)) for name, each in sorted(durations.items())}
    states = [name for name, seconds in usual.items() if seconds >= SHORTEST_STATE]
    if len(states) < 2:
        # A marker that comes once in a recording is its start or its end, unless there are no others.
        repeated = [name for name, each in durations.items() if len(each) > len(inspections)]
        states = sorted(repeated if len(repeated) > 1 else durations)
    shortest, longest = min(usual[name] for name in states), max(usual[name] for name in states)
    if epochs := [one.epoch for one in inspections if one.epoch]:
        states = sorted(durations)
        _guess_window_within(draft, epochs)
    elif shortest < SHORTEST_STATE or longest < SHORTEST_TRIAL:
        comment = "The events are markers, so each gives one segment. Set the seconds after it that a trial lasts."
        _guess_window(draft, _usual_pause(inspections, states), comment)
    elif longest <= LONGEST_TRIAL:
        _guess_window(
            draft, shortest, "The events are trials, so each gives one segment: these seconds from its start."
        )
    elif any("stage" in name.lower() for name in states) and shortest >= SLEEP_EPOCH:
        draft.guess("segment_seconds", SLEEP_EPOCH, "One epoch of sleep.")
    elif shortest < Recordings.model_fields["segment_seconds"].default:
        draft.guess("segment_seconds", math.floor(shortest), "So that the shortest state holds a segment.")
    comment = "Each event to use, and the state that it stands for. Delete those that are no class."
    draft.guess("states", {name: name for name in states}, comment)


def _trials(draft: Draft, recordings: Sequence[Recording], inspections: Sequence[Inspection]) -> Cohort:
    """The cases that the events will give, with no features."""
    rows, stretches = [], Recordings.model_fields["blocks"].default
    for recording, inspection in zip(recordings, inspections, strict=True):
        trials = sorted({event for event in inspection.events if event.name in draft.data["states"]})
        for place, trial in enumerate(trials):
            block = recording.parts[0].block or trial.block or str(stretches * place // len(trials))
            rows.append((recording.subject, trial.name, block))
    subjects, labels, blocks = np.array(rows).T
    segments = Segments(Views(np.empty((len(rows), 0))), np.empty(0, str), subjects, labels, blocks)
    return Cohort.of(segments, segments.classes)


def draft_recordings(draft: Draft, recordings: Sequence[Recording], inspections: Sequence[Inspection]) -> None:
    subjects = sorted({recording.subject for recording in recordings})
    eeg, notes = shared_eeg(recordings, [inspection.channels for inspection in inspections], [])
    rates = sorted(
        {round(channel.rate, 3) for inspection in inspections for channel in inspection.channels if channel.is_eeg}
    )
    draft.findings += [
        f"{counted(len(recordings), 'recording')} of {counted(len(subjects), 'subject')}: {listing(subjects)}.",
        f"{len(eeg)} EEG channels: {listing(eeg, 300)}.",
        *notes,
        f"Rates: {', '.join(f'{rate:g}' for rate in rates)} Hz.",
    ]
    draft.baselines = FOR_RHYTHMS + FOR_STATES
    draft.data |= {"channels": ALL, **draft.file_options}
    if any(inspection.lacks_unit for inspection in inspections):
        draft.guess("unit", "uV", "Some files state no unit. Check that this is theirs.")
    if any(inspection.events for inspection in inspections):
        _guess_segments(draft, inspections)
        # A state that is cut into several segments makes a run of one class.
        is_by_event = "window" in draft.data and not any(part.state for one in recordings for part in one.parts)
        draft.can_adapt = is_by_event and surely_adapts(_trials(draft, recordings, inspections))
    elif epochs := [one.epoch for one in inspections if one.epoch]:
        _guess_window_within(draft, epochs)
    states = sorted({part.state for recording in recordings for part in recording.parts if part.state})
    if states:
        draft.findings.append(f"States of whole recordings: {listing(states)}.")
    states_of: dict[str, set[str]] = defaultdict(set)
    for recording, inspection in zip(recordings, inspections, strict=True):
        states_of[recording.subject] |= {part.state for part in recording.parts if part.state} or {
            event.name for event in inspection.events
        }
    if len(subjects) > 1 and all(len(own) == 1 for own in states_of.values()):
        draft.has_own_cases = False
        draft.findings.append("The class goes with the person, so whole subjects are held out.")
    draft.guess("features", "auto", "Every view that the data allows. The paper's are `burg`: see docs/features.md.")


def draft_manifest(draft: Draft, manifest: Path) -> None:
    data = settings_of(draft, recordings=manifest)
    recordings = read_manifest(data)
    draft.data["recordings"] = draft.path(manifest)
    guess_arrays(draft, [recording.file for recording in recordings])
    data = settings_of(draft, recordings=manifest)
    draft_recordings(draft, recordings, [inspect_recording(recording, data) for recording in recordings])


def _inspect_bids(data: Recordings) -> tuple[list[Recording], list[Inspection], list[str]]:
    """The recordings that can be read, what was seen of them, and each recording's fault, if it has one."""
    recordings, inspections, faults = [], [], []
    for recording in read_bids(data):
        try:
            inspections.append(inspect_recording(recording, data))
        except InputError as error:
            faults.append(str(error))
        else:
            recordings.append(recording)
            faults.append("")
    return recordings, inspections, faults


def _label_of(entries: Sequence[Entry], data: Recordings) -> str | None:
    """The column of the events that gives classes, unless that is the one which is read anyway."""
    values: dict[str, set[str]] = defaultdict(set)
    for file in {entry.events for entry in entries if entry.events}:
        with suppress(InputError):  # the file is named when its recording is inspected
            for column, names in label_columns(Path(file), data).items():
                values[fold(column)] |= names
    usual = [column for column in USUAL_LABELS if values.get(column)]
    if usual and len(values[usual[0]]) > 1:
        return None
    return next((column for column in [*usual, *values] if 1 < len(values[column]) <= MOST_CLASSES), None)


def draft_bids(draft: Draft, root: Path) -> None:
    entries = find_entries(root)
    tasks = Counter(entry.task for entry in entries)
    draft.findings.append(f"Tasks: {listing(sorted(tasks))}.")
    draft.data["bids"] = draft.path(root)
    # The commonest task whose events make classes. If none has any, the tasks themselves are the classes.
    for task, _ in tasks.most_common():
        data = settings_of(draft, bids=root, task=task)
        label = None if "label" in draft.file_options else _label_of([one for one in entries if one.task == task], data)
        recordings, inspections, faults = _inspect_bids(data.model_copy(update={"label": label or data.label}))
        kinds = {event.name for inspection in inspections for event in inspection.events}
        if data.label != "task" and (len(tasks) == 1 or len(kinds) > 1):
            draft.data["task"] = task
            if label:
                draft.guess("label", label, "The column of the events in which they differ.")
            break
    else:
        draft.guess("label", "task", "No task has several kinds of event, so each task is a state.")
        recordings, inspections, faults = _inspect_bids(data.model_copy(update={"label": "task", "task": None}))
    check_few_are_odd(faults)
    draft.findings += [f"Left out: {fault}" for fault in faults if fault]
    draft_recordings(draft, recordings, inspections)
