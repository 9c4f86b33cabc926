"""A first manifest for a folder of recordings. Subjects, and any states or blocks, are guessed from the names."""

import csv
import io
import re
from collections import Counter
from os.path import commonprefix
from pathlib import Path

from mixedwood.cli.first_config.draft import Draft
from mixedwood.cli.first_config.recordings import Inspection, draft_recordings, inspect_recording, settings_of
from mixedwood.errors import InputError
from mixedwood.io.recordings.formats import is_recording
from mixedwood.io.recordings.manifest import Part, Recording

MANIFEST = "manifest.csv"
EVENTS_NAME = re.compile(r"hypno|stages|scoring|events|[-_](eve|annot)\.", re.IGNORECASE)
SUBJECT = re.compile(r"(?<![a-z])(subject|subj|sub|participant|patient|s|p)[-_ ]?\d+", re.IGNORECASE)
FIRST_WORD = re.compile(r"[^\W_]+")
FILLER = re.compile(r"[\W_]*(raw|eeg)$|^[\W_]+|[\W_]+$", re.IGNORECASE)


def _find_files(folder: Path) -> tuple[list[Path], list[Path]]:
    """The folder's files that are named like recordings, and those that are named like events."""
    recordings, events = [], []
    for path in sorted(folder.rglob("*")):
        parts = path.relative_to(folder).parts
        is_within_one = any(is_recording(Path(part)) for part in parts[:-1])  # some formats are folders
        is_brainvision_data = path.suffix.lower() != ".vhdr" and path.with_suffix(".vhdr").exists()
        if not is_recording(path) or is_within_one or any(part.startswith(".") for part in parts):
            continue
        if EVENTS_NAME.search(path.name):
            events.append(path)
        elif not is_brainvision_data:
            recordings.append(path)
    return recordings, events


def _subject_and_rest(name: Path) -> tuple[str, str]:
    """Split a path within the folder: s01_rest.edf and s01/rest.edf both give s01 and rest."""
    text = name.with_name(Path(name.name.removesuffix(".gz")).stem).as_posix()
    found = SUBJECT.search(text) or FIRST_WORD.search(text)
    if not found:
        return text, ""
    return found[0], FILLER.sub("", text.replace(found[0], ""))


def _events_of(file: Path, files: list[Path], event_files: list[Path]) -> Path | None:
    """The file of events whose name is more like this recording's than like any other's."""

    def likeness(one: Path, other: Path) -> int:
        return len(commonprefix([str(one), str(other)])) if one.parent == other.parent else 0

    for events in event_files:
        if likeness(file, events) > max((likeness(other, events) for other in files if other != file), default=0):
            return events
    return None


def _open_all(draft: Draft, folder: Path) -> list[tuple[Recording, Inspection]]:
    data = settings_of(draft, recordings=MANIFEST)
    files, event_files = _find_files(folder)
    opened, faults = [], []
    for file in files:
        subject, _ = _subject_and_rest(file.relative_to(folder))
        recording = Recording(file=file, subject=subject, parts=[Part(hypnogram=_events_of(file, files, event_files))])
        try:
            opened.append((recording, inspect_recording(recording, data)))
        except InputError as error:
            faults.append(f"Left out: {error}")
    if not opened:
        raise InputError(" ".join([f"{folder} holds no recording that can be read.", *faults[:3]]))
    draft.findings += faults
    return opened


def _manifest_text(recordings: list[Recording], folder: Path) -> str:
    def name(path: Path | None) -> str:
        relative = path.relative_to(folder).as_posix() if path else ""
        return f"./{relative}" if relative.startswith(tuple("=+-@")) else relative  # or a spreadsheet would run it

    rows = []
    for one in recordings:
        [part] = one.parts
        cells = {"state": part.state, "block": part.block, "events": name(part.hypnogram)}
        rows.append({"file": name(one.file), "subject": one.subject, **cells})
    text = io.StringIO()
    filled = [column for column in rows[0] if any(row[column] for row in rows)]
    writer = csv.DictWriter(text, filled, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def draft_folder(draft: Draft, folder: Path) -> None:
    opened = _open_all(draft, folder)
    rests = {one.file: _subject_and_rest(one.file.relative_to(folder))[1] for one, _ in opened}
    kinds_of_event = max(len({event.name for event in inspection.events}) for _, inspection in opened)
    if kinds_of_event > 1:
        draft.findings += [
            f"Left out, having no events: {one.file}." for one, inspection in opened if not inspection.events
        ]
        opened = [(one, inspection) for one, inspection in opened if inspection.events]
        blocks = {(one.subject, rests[one.file]) for one, _ in opened}
        if min(Counter(subject for subject, _ in blocks).values()) > 1:
            for one, _ in opened:
                one.parts[0].block = rests[one.file] or "first"
        guessed = "subject and block"
    else:
        # rest_1 and rest_2 are one state, but 1 and 2 are two.
        for one, _ in opened:
            state = re.sub(r"(?<=[^\W\d_])[-_ ]*((run|rep|trial)[-_ ]?)?\d+$", "", rests[one.file])
            one.parts = [Part(state=state or "unknown")]
        if len({one.parts[0].state for one, _ in opened}) == 1:
            for one, _ in opened:
                one.parts = [Part(state=rests[one.file] or "unknown")]
        if len({one.parts[0].state for one, _ in opened}) == 1:
            draft.findings.append(f"Neither events nor names tell the states apart. Fill them in, in {MANIFEST}.")
        opened = [(one, inspection._replace(events=[])) for one, inspection in opened]
        guessed = "subject and state"

    recordings, inspections = [one for one, _ in opened], [inspection for _, inspection in opened]
    draft.files[MANIFEST] = _manifest_text(recordings, folder)
    draft.guess("recordings", MANIFEST, f"Each file's {guessed} are guessed from its name. Check them there.")
    draft.data["folder"] = draft.path(folder)
    draft_recordings(draft, recordings, inspections)
