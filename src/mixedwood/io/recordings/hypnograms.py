"""Read the states of a recording from a file of their own."""

from pathlib import Path

from mixedwood.errors import InputError
from mixedwood.io.recordings.headers import EdfHeader, is_brainvision
from mixedwood.io.recordings.mne_warnings import reading
from mixedwood.io.recordings.signals import edf_events
from mixedwood.io.recordings.timeline import Event
from mixedwood.io.tables.formats import read_sheet


def _read_edf(path: Path, recording: Path) -> tuple[list[Event], list[str]]:
    with reading(path) as remarks:
        header = EdfHeader(path)
        if not is_brainvision(recording):
            expected = EdfHeader(recording).start
            if header.start != expected:
                raise InputError(
                    f"{path} starts at {header.start}, but {recording} at {expected}. Are they of the same night?"
                )
        events = edf_events(header)
    return events, remarks


def _read_table(path: Path, column: str) -> list[Event]:
    sheet = read_sheet(path, "onset")
    onsets, durations = sheet.numbers(["onset", "duration"]).T
    sheet.refuse("duration", durations < 0, "{} is negative.")
    rows = zip(onsets.tolist(), durations.tolist(), sheet.text(column).tolist(), strict=True)
    return [Event(*row) for row in rows]


def read_hypnogram(path: Path, recording: Path, column: str) -> tuple[list[Event], list[str]]:
    """Its events, and any remarks for the user. `column` holds the states, if it is a table."""
    if path.suffix.lower() in (".edf", ".bdf"):
        return _read_edf(path, recording)
    return _read_table(path, column), []
