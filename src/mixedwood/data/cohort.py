"""One classification problem's cases, grouped by subject."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mixedwood.data.matrices import find_matrices
from mixedwood.data.segments import Segments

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
    feature_names: tuple[str, ...] = ()  # empty if they are unknown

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
        features, names = segments.features[rows], tuple(segments.feature_names.tolist())
        return cls(features, labels[rows], blocks, rows, starts, subjects.tolist(), list(classes), names)

    @classmethod
    def of_one_subject(cls, features: np.ndarray, labels: np.ndarray, subject: str, classes: list[str]) -> "Cohort":
        rows, starts = np.arange(len(labels)), np.array([0, len(labels)])
        return cls(features, labels, np.empty(0, str), rows, starts, [subject], classes)

    @cached_property
    def sizes(self) -> np.ndarray:
        """(subjects,) each one's number of cases."""
        return np.diff(self.starts)

    @cached_property
    def has_blocks(self) -> bool:
        """Whether any subject has more than one."""
        return any(len(set(self.blocks[self.span(subject)])) > 1 for subject in self.everyone)

    @cached_property
    def matrix_columns(self) -> np.ndarray:
        """(matrices, rows, rows): which features hold the entries of covariance matrices. It is empty if none do."""
        return find_matrices(self.feature_names)

    @cached_property
    def subject_of_case(self) -> np.ndarray:
        return np.repeat(self.everyone, self.sizes)

    @cached_property
    def everyone(self) -> Group:
        return tuple(range(len(self.subjects)))

    def names(self, group: Group) -> tuple[str, ...]:
        return tuple(self.subjects[one] for one in group)

    def span(self, subject: int) -> slice:
        return slice(self.starts[subject], self.starts[subject + 1])

    def cases(self, subjects: Iterable[int]) -> np.ndarray:
        return np.concatenate([np.arange(self.starts[one], self.starts[one + 1]) for one in subjects])
