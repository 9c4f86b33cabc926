"""Read channels and annotations from EDF, BDF and BrainVision files, through MNE."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import mne
import numpy as np

from mixedwood.errors import InputError
from mixedwood.io.recordings.channels import find_channel
from mixedwood.io.recordings.headers import BrainVisionHeader, EdfHeader, is_brainvision
from mixedwood.io.recordings.mne_warnings import reading
from mixedwood.io.recordings.timeline import Event, Piece

NEW_EPOCH = 1 << 16  # the bit of Biosemi's Status channel that is set when saving starts or resumes


class Channel(NamedTuple):
    microvolts: np.ndarray
    rate: float


class Signals(NamedTuple):
    channels: list[Channel]
    pieces: list[Piece]
    events: list[Event]
    remarks: list[str]  # for the user, without the file's name


def _events(annotations: Any) -> list[Event]:
    columns = annotations.onset.tolist(), annotations.duration.tolist(), annotations.description.tolist()
    return [Event(*row) for row in zip(*columns, strict=True)]


def edf_events(header: EdfHeader) -> list[Event]:
    """All annotations, also those past the stored length, which MNE crops from a recording."""
    # MNE would search a whole file, samples and all, so it is given the annotation channels alone. It also skips
    # any annotation with a line break in it.
    content = b"".join(header.annotation_records()).replace(b"\n", b" ")
    with TemporaryDirectory() as folder:
        excerpt = Path(folder) / "annotations.edf"
        excerpt.write_bytes(content)
        events = _events(mne.read_annotations(excerpt))
    # MNE writes an annotation that concerns some channels once for each, as name@@channel.
    without_channels = [event._replace(name=event.name.split("@@")[0]) for event in events]
    return list(dict.fromkeys(without_channels))


def _edf_channel(header: EdfHeader, at: int, is_status: bool = False) -> np.ndarray:
    """One at a time, since MNE would bring them all to the highest rate among them."""
    label = header.mne_labels[at]
    read = mne.io.read_raw_bdf if header.is_bdf else mne.io.read_raw_edf
    # Given a path, MNE would go by its suffix. Its copy of the annotations is not used, and Latin-1 never fails.
    with header.path.open("rb") as stream:
        raw = read(stream, include=[label], stim_channel=label if is_status else None, encoding="latin1", preload=True)
    return raw.get_data()[0]


def _biosemi_pauses(header: EdfHeader) -> list[Event]:
    # A file with gaps gives their times itself.
    if not header.is_bdf or header.has_gaps or "Status" not in header.labels:
        return []
    at = header.labels.index("Status")
    status = _edf_channel(header, at, is_status=True).astype(np.int32)
    new_epoch = (status & NEW_EPOCH) > 0
    resumed = 1 + np.flatnonzero(new_epoch[1:] & ~new_epoch[:-1])
    return [Event(sample / header.rate(at), 0.0, "boundary") for sample in resumed.tolist()]


def _read_edf(path: Path, wanted: list[str]) -> Signals:
    header = EdfHeader(path)
    channels = []
    for name in wanted:
        at = find_channel(path, name, header.labels)
        samples = _edf_channel(header, at)
        samples *= header.scale(at)
        channels.append(Channel(samples, header.rate(at)))
    remarks = []
    if 0 <= header.promised < header.records:
        remarks.append("More records are stored than the header says, and all are read")
    pauses = _biosemi_pauses(header)
    if pauses:
        remarks.append("The Status channel shows that saving was paused, and no segment spans a pause")
    return Signals(channels, header.pieces(), edf_events(header) + pauses, remarks)


def _brainvision_events(header: BrainVisionHeader) -> list[Event]:
    marker_file = header.marker_file()
    if marker_file is None:
        return []
    events = _events(mne.read_annotations(marker_file, sfreq=header.rate()))
    # The format gives every marker a length of one sample at least, but a new segment's first sample is sound.
    return [event._replace(duration=0.0) if event.name.startswith("New Segment") else event for event in events]


def _read_brainvision(path: Path, wanted: list[str]) -> Signals:
    header = BrainVisionHeader(path)
    events = _brainvision_events(header)
    raw = mne.io.read_raw_brainvision(path)

    is_binary = header.field("DataFormat") == "BINARY"
    ends_within_a_sample = is_binary and header.data_file().stat().st_size % raw.n_times != 0
    lacks_samples = int(header.field("DataPoints") or 0) > raw.n_times
    marked_past_the_end = any(event.onset > raw.duration for event in events)
    if ends_within_a_sample or lacks_samples or marked_past_the_end:
        raise InputError(f"{header.data_file()} is cut off: it is shorter than {path} or its markers say.")

    picks = [find_channel(path, name, raw.ch_names) for name in wanted]
    for at in picks:
        if raw.info["chs"][at]["unit"] != mne.io.constants.FIFF.FIFF_UNIT_V:
            raise InputError(f"{path}: the channel {raw.ch_names[at]!r} is not a voltage.")
    samples = raw.get_data(picks)
    samples *= 1e6
    channels = [Channel(row, raw.info["sfreq"]) for row in samples]
    return Signals(channels, [Piece(0.0, 0.0, raw.duration)], events, [])


def read_signals(path: Path, wanted: list[str]) -> Signals:
    """The wanted channels in microvolts, each of shape (samples,) at its own rate, and the file's annotations."""
    read = _read_brainvision if is_brainvision(path) else _read_edf
    with reading(path) as warnings:
        signals = read(path, wanted)
    return signals._replace(remarks=signals.remarks + warnings)
