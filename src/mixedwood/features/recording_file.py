"""What one recording's job stores, and what it asks the cluster for."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np
from pydantic import BaseModel

from mixedwood.data.views import Epochs
from mixedwood.errors import InputError
from mixedwood.features.sets import feature_sets
from mixedwood.io.files import atomic
from mixedwood.io.recordings.formats import Contents
from mixedwood.io.settings import Extraction

ARRAYS = ("features", "labels", "blocks", "onsets")
BATCH_SAMPLES = 50_000  # of each channel, at the study's rate
READ_VALUES = 16_000_000  # are read from the file at a time
# Windows of fewer seconds than the first number may overlap, and begin as often as the second.
LONGEST_RESPONSE, QUICKEST_FLASH = 2, 0.08
START_MEGABYTES = 700  # for the libraries, and for Snakemake in the job
START_MINUTES, MINUTES_A_FILE, BYTES_A_MINUTE = 10, 0.1, 1e8


class Account(BaseModel):
    """What became of a recording's labelled time."""

    file: str
    subject: str
    used: float = 0  # seconds
    left_out: dict[str, float] = {}  # seconds, by cause
    remarks: dict[str, str] = {}  # what else the user should know, and any detail
    annotations: list[str] = []  # those that could give a state
    states: list[str] = []  # those with any labelled time
    has_few_trials: bool = False
    rejected: dict[str, int] = {}  # the segments of too large an amplitude, by state
    fault: str = ""  # why it could not be used at all
    epochs_checksum: str = ""  # if it has epochs


class Extract(NamedTuple):
    features: np.ndarray  # (segments, features)
    labels: np.ndarray
    blocks: np.ndarray
    onsets: np.ndarray  # seconds
    account: Account
    epochs: np.ndarray | Path | None = None  # (segments, channels, samples), or their file

    def save(self, path: Path) -> None:
        # Epochs have a file of their own, which cells can map. It comes first, since the other marks the job as done.
        if isinstance(self.epochs, np.ndarray):
            with atomic(path.with_suffix(".npy")) as stream:
                np.save(stream, self.epochs)
        arrays: dict[str, Any] = {name: getattr(self, name) for name in ARRAYS}
        with atomic(path) as stream:
            np.savez(stream, account=self.account.model_dump_json(), **arrays)

    @classmethod
    def load(cls, path: Path) -> Extract:
        try:
            with np.load(path) as arrays:
                account = Account.model_validate_json(str(arrays["account"]))
                epochs = path.resolve().with_suffix(".npy") if account.epochs_checksum else None
                if epochs:
                    np.load(epochs, mmap_mode="r")  # a file that is cut off fails here, and not in every cell
                return cls(**{name: arrays[name] for name in ARRAYS}, account=account, epochs=epochs)
        except (BadZipFile, FileNotFoundError, EOFError, KeyError, ValueError) as error:
            raise InputError(f"{path} is damaged. Delete it and run again.") from error


def epochs_in(
    parts: Sequence[np.ndarray | Path], counts: Sequence[int], data: Extraction, checksum: str = ""
) -> Epochs:
    """Join several recordings' epochs, without reading them."""
    places = np.array([(part, position) for part, count in enumerate(counts) for position in range(count)])
    first_sample = round(data.window[0] * data.rate) if data.window else 0
    times = (first_sample + np.arange(data.samples)) / data.rate
    return Epochs(tuple(parts), places, tuple(data.channels), data.rate, times, checksum)


def job_request(contents: Contents, data: Extraction, values: int, stored_bytes: int) -> dict[str, int]:
    """The memory that it takes to read a recording, and its size. Samples are read in batches, so beyond a few
    minutes only the output grows. `values` counts what is stored of one segment.
    """
    channels, fastest = len(data.all_channels), max(channel.rate for channel in contents.channels)
    # MNE makes two more copies of what it reads.
    reading = 3 * 8 * min(channels * contents.seconds * fastest, READ_VALUES)
    copies = 3 + max(one.copies() for one in feature_sets(data))
    batch = copies * 8 * channels * min(contents.seconds * data.rate, 1.5 * BATCH_SAMPLES)  # with its margins
    # In single precision: all segments' values, and a copy of those that are kept.
    are_flashes = data.window and data.segment_seconds < LONGEST_RESPONSE
    output = 2 * 4 * values * contents.seconds / (QUICKEST_FLASH if are_flashes else data.segment_seconds)
    return {
        "mem_mb": math.ceil(START_MEGABYTES + (contents.memory + reading + batch + output) / 1e6),
        "bytes": stored_bytes,
    }


def lot_request(requests: Sequence[dict[str, int]]) -> dict[str, int]:
    """The memory and time of a job that reads these recordings in turn."""
    minutes = START_MINUTES + sum(one["bytes"] / BYTES_A_MINUTE + MINUTES_A_FILE for one in requests)
    return {"mem_mb": max(one["mem_mb"] for one in requests), "runtime": math.ceil(minutes)}
