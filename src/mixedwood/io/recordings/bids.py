"""The recordings of a BIDS data set, as a manifest would list them. mne-bids finds the files and their sidecars."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from mixedwood.errors import InputError, check_known, listing
from mixedwood.io.files import remembered
from mixedwood.io.recordings.faults import check_is_fetched
from mixedwood.io.recordings.manifest import Part, Recording
from mixedwood.io.settings import Recordings
from mixedwood.io.tables.formats import read_sheet

EXTENSIONS = [".edf", ".bdf", ".vhdr", ".set", ".fif"]


class Entry(NamedTuple):
    """One recording. What it lacks is empty."""

    file: str
    subject: str
    session: str
    task: str
    run: str
    events: str
    channels: str


def is_bids(folder: Path) -> bool:
    return any(folder.glob("sub-*/eeg")) or any(folder.glob("sub-*/ses-*/eeg"))


def _find_entries(root: Path) -> list[Entry]:
    from mne_bids import find_matching_paths

    paths = find_matching_paths(root, datatypes="eeg", suffixes="eeg", extensions=EXTENSIONS, ignore_nosub=True)
    entries = []
    for path in paths:
        if int(path.split or 1) > 1:  # the first part leads to the others
            continue
        sidecars = []
        for suffix in ("events", "channels"):
            sidecar = path.find_matching_sidecar(suffix=suffix, extension=".tsv", on_error="ignore")
            sidecars.append(str(sidecar or ""))
        entities = [entity or "" for entity in (path.subject, path.session, path.task, path.run)]
        entries.append(Entry(str(path.fpath), *entities, *sidecars))
    return sorted(entries)


def find_entries(root: Path) -> list[Entry]:
    if not is_bids(root):
        cause = "has no folder like sub-01/eeg" if root.is_dir() else "is no folder"
        raise InputError(f"data.bids: {root} {cause}. Name the top of a BIDS data set.")
    # mne-bids is slow to import, and its answer depends only on the files' names.
    names = sorted(str(path) for pattern in ("*.tsv", "sub-*/**/*") for path in root.glob(pattern))
    entries = remembered(["bids", Entry._fields, names], lambda: _find_entries(root))
    if not entries:
        raise InputError(f"data.bids: {root} has no recording named like sub-01_task-rest_eeg.edf.")
    return [Entry(*entry) for entry in entries]


def _of_wanted_tasks(entries: list[Entry], data: Recordings) -> list[Entry]:
    tasks = sorted({entry.task for entry in entries})
    if data.task:
        check_known("task", data.task, tasks, "data.task")
        return [entry for entry in entries if entry.task in data.task]
    if len(tasks) > 1 and data.label != "task":
        raise InputError(
            f"{data.bids} has the tasks {listing(tasks)}. Choose one or more with `task`, "
            "or make them the states with `label: task`."
        )
    return entries


def _block_entity(entries: list[Entry], data: Recordings) -> str | None:
    """What makes one subject's blocks: sessions if they have several, or else runs, or else neither."""
    if data.block != "block":
        check_known("block", [data.block], ["session", "run"], "data.block")
        return data.block
    if len({entry.session for entry in entries}) > 1:
        return "session"
    return "run" if len({entry.run for entry in entries}) > 1 else None


def _block(entry: Entry, entity: str | None) -> str:
    if entity is None:
        return ""
    parts = [f"ses-{entry.session}"] if entry.session else []
    if entity == "run" and entry.run:
        parts.append(f"run-{entry.run}")
    return "_".join(parts) or "only"


def _unusable_channels(file: Path) -> tuple[list[str], list[str]]:
    """The channels that a channels.tsv marks as bad, and those that it says are not EEG."""
    sheet = read_sheet(file, "name")
    names = sheet.text("name")
    is_bad = np.zeros(len(names), bool)
    if "status" in sheet:
        is_bad = np.char.lower(sheet.text("status", required=False)) == "bad"
    is_eeg = np.isin(np.char.lower(sheet.text("type", required=False)), ["eeg", "n/a", ""])
    return names[is_bad].tolist(), names[~is_eeg].tolist()


def _recording(entry: Entry, block: str, data: Recordings) -> Recording:
    events = Path(entry.events) if entry.events else None
    if events and len(events.read_bytes().strip().splitlines()) < 2:  # a header alone
        events = None
    part = Part(state=entry.task, block=block) if data.label == "task" else Part(hypnogram=events, block=block)
    bad, non_eeg = _unusable_channels(Path(entry.channels)) if entry.channels else ([], [])
    return Recording(
        file=Path(entry.file),
        subject=entry.subject,
        parts=[part],
        bad_time=events,
        bad_channels=bad,
        non_eeg_channels=non_eeg,
        sidecars=[Path(name) for name in (entry.events, entry.channels) if name],
    )


def read_bids(data: Recordings) -> list[Recording]:
    entries = _of_wanted_tasks(find_entries(data.source), data)
    for entry in entries:
        for name in filter(None, (entry.file, entry.events, entry.channels)):
            check_is_fetched(Path(name))
    recordings = []
    for subject in dict.fromkeys(entry.subject for entry in entries):
        own = [entry for entry in entries if entry.subject == subject]
        entity = _block_entity(own, data)
        recordings += [_recording(entry, _block(entry, entity), data) for entry in own]
    return recordings
