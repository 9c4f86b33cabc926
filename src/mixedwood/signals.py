"""Read channels and annotations from EDF, BDF and BrainVision files, through MNE."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import mne
import numpy as np

from mixedwood.errors import InputError, listing

# The 10-10 system renamed four electrodes of the 10-20 system.
OLD_NAMES = {"t7": "t3", "t8": "t4", "p7": "t5", "p8": "t6"}
MICROVOLTS = {"v": 1e6, "mv": 1e3, "uv": 1.0, "µv": 1.0, "nv": 1e-3}
MNE_UNITS = {"uV": 1.0, "µV": 1.0, "mV": 1e3}  # it takes any other for volts


class Event(NamedTuple):
    onset: float
    duration: float
    name: str


class Piece(NamedTuple):
    """A stretch without a gap."""

    onset: float  # by the clock
    start: float  # these two count the seconds that are stored
    stop: float


class Channel(NamedTuple):
    microvolts: np.ndarray
    rate: float


class Signals(NamedTuple):
    channels: list[Channel]
    pieces: list[Piece]
    events: list[Event]


def _electrode(label: str) -> str:
    name = re.sub(r"^eeg[\s_-]*|[\s.]+$", "", label.strip().casefold())
    name = re.sub(r"\s*[-:_]\s*(ref|le|avg|av|car|[am][12])$", "", name)
    return OLD_NAMES.get(name, name)


def find_channel(path: Path, wanted: str, labels: list[str]) -> int:
    """The channel with exactly this label, or else the one that names the same electrode."""
    found = [at for at, label in enumerate(labels) if label.casefold() == wanted.casefold()]
    found = found or [at for at, label in enumerate(labels) if _electrode(label) == _electrode(wanted)]
    if len(found) != 1:
        fault = f"could be any of {listing(labels[at] for at in found)}" if found else "is missing"
        raise InputError(f"{path}: the channel {wanted!r} {fault}. The file has {listing(labels, most=300)}.")
    return found[0]


@contextmanager
def _reading(path: Path) -> Iterator[list[warnings.WarningMessage]]:
    """Collect MNE's warnings, and name the file in its errors."""
    try:
        with warnings.catch_warnings(record=True) as caught, mne.use_log_level("WARNING"):
            warnings.simplefilter("always")
            yield caught
    except InputError:
        raise
    except Exception as error:  # on a damaged file MNE raises anything, down to a bare Exception
        raise InputError(f"Cannot read {path}; it may be cut off or damaged: {error}") from error


def _events(annotations: Any) -> list[Event]:
    columns = annotations.onset.tolist(), annotations.duration.tolist(), annotations.description.tolist()
    return [Event(*row) for row in zip(*columns, strict=True)]


class EdfHeader:
    """The parts of an EDF or BDF header that MNE passes over: units, gaps, and the length that it promises."""

    def __init__(self, path: Path) -> None:
        with path.open("rb") as stream:
            fixed = stream.read(256).decode("latin-1")
            count = int(fixed[252:])
            rest = stream.read(256 * count).decode("latin-1")

        def column(offset: int, width: int) -> list[str]:
            return [rest[offset * count + width * at :][:width].strip("\0 ") for at in range(count)]

        self.path, self.start, self.has_gaps = path, fixed[168:184], fixed[195:197] == "+D"
        self.labels, self.units, self.record_seconds = column(0, 16), column(96, 8), float(fixed[244:252])
        sample_bytes = 3 if path.suffix.lower() == ".bdf" else 2
        self.offsets = sample_bytes * np.cumsum([0, *map(int, column(216, 8))])
        self.length = 256 * (count + 1)
        self.records, spare = divmod(path.stat().st_size - self.length, int(self.offsets[-1]))
        promised = int(fixed[236:244])  # -1 if the recorder was never told to stop
        if self.records < promised or (spare and promised < 0):
            raise InputError(f"{path} is cut off: it holds {self.records} whole records, and more were written.")

    def pieces(self) -> list[Piece]:
        onsets = stored = self.record_seconds * np.arange(self.records)
        if self.has_gaps:  # each record's first annotation is its time
            at = next(at for at, label in enumerate(self.labels) if label.endswith("DF Annotations"))
            records = np.memmap(self.path, np.uint8, "r", self.length, (self.records, self.offsets[-1]))
            onsets = np.array([float(bytes(row).split(b"\x14")[0]) for row in records[:, self.offsets[at] :][:, :32]])
        if (np.diff(onsets - stored) < -1e-4).any():
            raise InputError(f"{self.path}: its records overlap or go back in time.")
        starts = np.flatnonzero(np.abs(np.diff(onsets - stored, prepend=np.inf)) > 1e-4)
        stops = [*stored[starts[1:]], self.records * self.record_seconds]
        return [Piece(onsets[at] - onsets[0], stored[at], stop) for at, stop in zip(starts, stops, strict=True)]

    def scale(self, at: int) -> float:
        """From MNE's numbers to microvolts."""
        unit = self.units[at].replace("Âµ", "µ").replace("Î¼", "µ")  # UTF-8, in a field that should be ASCII
        if unit.lower() not in MICROVOLTS:
            raise InputError(f"{self.path}: the channel {self.labels[at]!r} is in {unit!r}, which is not a voltage.")
        return MICROVOLTS[unit.lower()] * 1e6 / MNE_UNITS.get(self.units[at], 1e6)


def _read_edf(path: Path, wanted: list[str]) -> Signals:
    header, channels = EdfHeader(path), []
    for at in (find_channel(path, name, header.labels) for name in wanted):
        # One at a time, since MNE would bring them all to the highest rate among them.
        raw = mne.io.read_raw(path, include=[header.labels[at]], stim_channel=None, encoding="utf-8")
        channels.append(Channel(raw.get_data()[0] * header.scale(at), raw.info["sfreq"]))
    # MNE drops annotations past the stored length, which gaps make shorter than the clock's.
    return Signals(
        channels, header.pieces(), _events(mne.read_annotations(path) if header.has_gaps else raw.annotations)
    )


def _read_brainvision(path: Path, wanted: list[str], caught: list[warnings.WarningMessage]) -> Signals:
    raw = mne.io.read_raw_brainvision(path)
    header = path.read_text(errors="replace")
    promised = re.search(r"(?m)^DataPoints=(\d+)", header)
    ragged = "DataFormat=BINARY" in header and raw.filenames[0].stat().st_size % raw.n_times
    if ragged or (promised and int(promised[1]) > raw.n_times) or any("Omitted" in str(one.message) for one in caught):
        raise InputError(f"{raw.filenames[0]} is cut off: it is shorter than {path} or its markers say.")
    picks = [find_channel(path, name, raw.ch_names) for name in wanted]
    for at in (at for at in picks if raw.info["chs"][at]["unit"] != mne.io.constants.FIFF.FIFF_UNIT_V):
        raise InputError(f"{path}: the channel {raw.ch_names[at]!r} is not a voltage.")
    channels = [Channel(row * 1e6, raw.info["sfreq"]) for row in raw.get_data(picks)]
    events = _events(raw.annotations)
    breaks = sorted({0.0, raw.duration, *(one.onset for one in events if one.name.startswith("New Segment"))})
    return Signals(
        channels, [Piece(start, start, stop) for start, stop in zip(breaks, breaks[1:], strict=False)], events
    )


def read_signals(path: Path, wanted: list[str]) -> Signals:
    with _reading(path) as caught:
        return _read_brainvision(path, wanted, caught) if path.suffix.lower() == ".vhdr" else _read_edf(path, wanted)


def read_edf_hypnogram(path: Path, recording: Path) -> list[Event]:
    with _reading(path):
        start = EdfHeader(path).start
        if recording.suffix.lower() != ".vhdr" and start != (expected := EdfHeader(recording).start):
            raise InputError(f"{path} starts at {start}, but {recording} at {expected}. Are they of the same night?")
        return _events(mne.read_annotations(path))
