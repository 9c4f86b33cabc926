"""A study's labelled segments, wherever they came from."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mixedwood.data.views import Views
from mixedwood.errors import InputError

# The kernel packs a case's number into 19 bits and its class into 8.
LIMITS = {
    "rows": 500_000,
    "classes": 256,
    "features": 50_000,
    "values": 100_000_000,
    "subjects": 1_000,
    "bytes": 2_000_000_000,
}


def check_limits(source: object, **counts: int) -> None:
    for what, count in counts.items():
        if count > LIMITS[what]:
            raise InputError(f"{source} has {count:,} {what}; the limit is {LIMITS[what]:,}.")


class Origin(NamedTuple):
    """What a report has to say of the recordings."""

    recordings: int
    rates: list[float]  # in Hz, at which the channels that are used were recorded
    seconds_left_out: dict[str, float]  # of the labelled time, by cause
    rejected: int  # segments
    subjects_left_out: list[str]
    stretches: int  # the blocks into which a recording was divided, or 0 if each came with its block
    credit: str  # the public data set that they are from, if that is known


@dataclass(frozen=True)
class Segments:
    views: Views
    feature_names: np.ndarray  # (features,) text, like the three below
    subjects: np.ndarray  # (cases,)
    labels: np.ndarray  # (cases,)
    blocks: np.ndarray  # (cases,), or empty if there are none
    simulated: bool = False
    origin: Origin | None = None  # if they were cut from recordings
    notes: tuple[str, ...] = ()  # on what reading left out or changed
    extraction: str = "{}"  # JSON: how the features were made from recordings, if that is known
    # Where each segment was cut from. These are empty if that is not known.
    recordings: np.ndarray = field(default_factory=lambda: np.empty(0, int))  # (cases,) numbers from 0
    times: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))  # (cases, 2) its start and end, in seconds

    @property
    def features(self) -> np.ndarray:
        """(cases, features)"""
        return self.views.features

    @cached_property
    def classes(self) -> list[str]:
        return sorted(np.unique(self.labels).tolist(), key=lambda label: (label.casefold(), label))

    @cached_property
    def digest(self) -> str:
        """A checksum of all but the epochs: saving the same table in another way leaves it as it is."""
        checksum = hashlib.sha256(np.ascontiguousarray(self.features).data)
        texts = [part.tolist() for part in (self.feature_names, self.subjects, self.labels, self.blocks)]
        checksum.update(ascii([texts, self.simulated]).encode())
        return checksum.hexdigest()
