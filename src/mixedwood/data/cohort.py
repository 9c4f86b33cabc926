"""One classification problem's cases, grouped by subject."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from mixedwood.data.segments import Segments
from mixedwood.errors import InputError, listing

HoldOut = Literal["case", "block"]
Group = tuple[int, ...]  # subjects by number, ascending


@dataclass(frozen=True)
class Cohort:
    features: np.ndarray  # (cases, features)
    labels: np.ndarray  # (cases,) positions in `classes`
    blocks: np.ndarray  # (cases,) text, or empty
    rows: np.ndarray  # (cases,) each case's position among all the segments
    starts: np.ndarray  # (subjects + 1,) where each subject's cases begin
    subjects: list[str]
    classes: list[str]

    @classmethod
    def of(cls, segments: Segments, classes: Sequence[str]) -> "Cohort":
        """The segments of these classes. A subject who has none of them is left out."""
        labels = np.full(len(segments.labels), -1)
        for number, name in enumerate(classes):
            labels[segments.labels == name] = number
        rows = np.flatnonzero(labels >= 0)
        rows = rows[np.argsort(segments.subjects[rows], kind="stable")]
        subjects, starts = np.unique(segments.subjects[rows], return_index=True)
        blocks = segments.blocks[rows] if len(segments.blocks) else segments.blocks
        starts = np.append(starts, len(rows))
        return cls(segments.features[rows], labels[rows], blocks, rows, starts, subjects.tolist(), list(classes))

    @property
    def everyone(self) -> Group:
        return tuple(range(len(self.subjects)))

    def names(self, group: Group) -> tuple[str, ...]:
        return tuple(self.subjects[one] for one in group)

    def span(self, subject: int) -> slice:
        return slice(self.starts[subject], self.starts[subject + 1])

    def cases(self, subjects: Iterable[int]) -> np.ndarray:
        return np.concatenate([np.arange(self.starts[one], self.starts[one + 1]) for one in subjects])

    def check(self, hold_out: HoldOut) -> None:
        """Refuse a hold-out that would leave a subject nothing to train on."""
        if hold_out == "case":
            return
        if not len(self.blocks):
            raise InputError("hold_out is 'block', but the data has no blocks. Give a block column, or use 'case'.")
        single = [name for one, name in enumerate(self.subjects) if len(set(self.blocks[self.span(one)])) < 2]
        if single:
            raise InputError(
                f"Holding out a block leaves nothing to train on for a subject with a single block: "
                f"{listing(single)}. Divide their segments into more blocks, or set hold_out to 'case'."
            )
