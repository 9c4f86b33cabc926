"""The fields of a recording's header that MNE passes over, or that are needed without the wait for its import."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from mixedwood.errors import InputError
from mixedwood.io.recordings.channels import find_channel
from mixedwood.io.recordings.timeline import Piece

MICROVOLTS = {"v": 1e6, "mv": 1e3, "uv": 1.0, "nv": 1e-3}
# The micro sign in Latin-1, in UTF-8 (twice) and in Shift JIS, in a field that should be ASCII.
MICRO_SIGNS = re.compile("^(\xb5|\xc2\xb5|\xce\xbc|\x83\xca)")
# MNE knows exactly these spellings, and takes any other for volts.
MNE_MICROVOLTS = {"uV": 1.0, "\xb5V": 1.0, "\x83\xcaV": 1.0, "mV": 1e3}
CLOCK_TOLERANCE = 1e-4  # seconds


@contextmanager
def naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # on a damaged file MNE raises anything, down to a bare Exception
        raise InputError(f"Cannot read {path}; it may be cut off or damaged: {error}") from error


def is_brainvision(path: Path) -> bool:
    return path.suffix.lower() == ".vhdr"


def _unpadded(field: str) -> str:
    """Fields should be padded with spaces, but writers in C end them with a NUL, and anything may follow it."""
    return field.split("\0")[0].strip()


class EdfHeader:
    """Of an EDF or BDF file: its format, units, rates and gaps, and the length that it promises."""

    def __init__(self, path: Path) -> None:
        with path.open("rb") as stream:
            fixed = stream.read(256).decode("latin-1")
            count = int(_unpadded(fixed[252:]))
            by_channel = stream.read(256 * count)

        def column(offset: int, width: int) -> list[str]:
            starts = range(offset * count, (offset + width) * count, width)
            return [by_channel[start : start + width].strip().decode("latin-1") for start in starts]

        self.path = path
        self.is_bdf = fixed.startswith("\xff")  # whatever the file is called
        self.start = fixed[168:184]
        self.has_gaps = fixed[195:197] == "+D"
        self.record_seconds = float(_unpadded(fixed[244:252]))
        self.mne_labels = column(0, 16)  # MNE keeps any NULs
        self.mne_units = column(96, 8)
        self.labels = [_unpadded(label) for label in self.mne_labels]
        self.record_samples = [int(_unpadded(field)) for field in column(216, 8)]

        sample_bytes = 3 if self.is_bdf else 2
        self.offsets = sample_bytes * np.cumsum([0, *self.record_samples])  # of each channel within a record
        self.length = 256 * (count + 1)
        self.records, spare = divmod(path.stat().st_size - self.length, int(self.offsets[-1]))
        self.promised = int(_unpadded(fixed[236:244]))  # -1 if the recorder was never told to stop
        if self.records < self.promised or (spare and self.promised < 0):
            raise InputError(f"{path} is cut off: it holds {self.records} whole records, and more were written.")

    def rate(self, at: int) -> float:
        if not self.record_seconds > 0:
            raise InputError(f"{self.path}: its header gives its records no duration, so its rate is unknown.")
        return self.record_samples[at] / self.record_seconds

    def scale(self, at: int) -> float:
        """From MNE's numbers to microvolts."""
        unit = _unpadded(self.mne_units[at])
        plain_unit = MICRO_SIGNS.sub("u", unit).lower()
        if plain_unit not in MICROVOLTS:
            raise InputError(f"{self.path}: the channel {self.labels[at]!r} is in {unit!r}, which is not a voltage.")
        assumed = MNE_MICROVOLTS.get(self.mne_units[at], 1e6)
        return 1e6 * MICROVOLTS[plain_unit] / assumed

    def annotation_records(self) -> list[bytes]:
        """What the annotation channels hold in each record."""
        channels = [at for at, label in enumerate(self.labels) if label in ("EDF Annotations", "BDF Annotations")]
        if not channels:
            return []
        contents = []
        with self.path.open("rb") as stream:
            for record in range(self.records):
                content = b""
                for at in channels:
                    stream.seek(self.length + record * self.offsets[-1] + self.offsets[at])
                    content += stream.read(self.offsets[at + 1] - self.offsets[at])
                contents.append(content)
        return contents

    def pieces(self) -> list[Piece]:
        length = self.records * self.record_seconds
        if not self.has_gaps:
            return [Piece(0.0, 0.0, length)]
        # Each record's first annotation is its time.
        onsets = np.array([float(content.split(b"\x14")[0]) for content in self.annotation_records()])
        stored = self.record_seconds * np.arange(self.records)
        gaps = np.diff(onsets - stored)
        if (gaps < -CLOCK_TOLERANCE).any():
            raise InputError(f"{self.path}: its records overlap or go back in time.")
        after_gaps = 1 + np.flatnonzero(gaps > CLOCK_TOLERANCE)
        first_records = [0, *after_gaps]
        stops = [*stored[after_gaps], length]
        pieces = []
        for record, stop in zip(first_records, stops, strict=True):
            pieces.append(Piece(onset=onsets[record] - onsets[0], start=stored[record], stop=stop))
        return pieces


class BrainVisionHeader:
    def __init__(self, path: Path) -> None:
        self.path = path
        content = path.read_bytes()
        # Headers older than the Codepage field are in the ANSI code page too.
        declares_utf8 = re.search(rb"(?i)Codepage=UTF-?8", content)
        self.text = content.decode("utf-8" if declares_utf8 else "cp1252", errors="replace")

    def field(self, key: str) -> str:
        found = re.search(rf"(?mi)^{key}[ \t]*=(.*)", self.text)
        return found[1].strip() if found else ""

    def rate(self) -> float:
        return 1e6 / float(self.field("SamplingInterval"))

    def data_file(self) -> Path:
        file = self.path.parent / self.field("DataFile")
        if not file.is_file():
            raise InputError(f"{self.path} names the data file {file}, which is missing.")
        return file

    def marker_file(self) -> Path | None:
        name = self.field("MarkerFile")
        if not name:
            return None
        # Like MNE, fall back on the header's own name.
        for file in (self.path.parent / name, self.path.with_suffix(".vmrk")):
            if file.is_file():
                return file
        raise InputError(
            f"{self.path} names the marker file {self.path.parent / name}, which is missing. "
            "Without it, pauses and bad intervals are unknown."
        )


def companions(path: Path) -> list[Path]:
    """The other files that a recording is stored in."""
    if not is_brainvision(path):
        return []
    with naming_damage(path):
        header = BrainVisionHeader(path)
        return [file for file in (header.data_file(), header.marker_file()) if file]


def channel_rates(path: Path, wanted: list[str]) -> dict[str, float]:
    with naming_damage(path):
        if is_brainvision(path):
            return dict.fromkeys(wanted, BrainVisionHeader(path).rate())
        header = EdfHeader(path)
        return {name: header.rate(find_channel(path, name, header.labels)) for name in wanted}
