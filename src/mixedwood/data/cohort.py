"""One classification problem's cases, grouped by subject."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from mixedwood.data.copies import find_originals
from mixedwood.data.matrices import find_matrices
from mixedwood.data.segments import Segments

Group = tuple[int, ...]  # subjects by number, ascending


def _on_one_clock(segments: Segments) -> np.ndarray:
    """The segments' times, with the recordings laid end to end."""
    if not len(segments.times):
        return segments.times
    return segments.times - segments.times.min() + (np.ptp(segments.times) + 1) * segments.recordings[:, None]


def count_classes(labels: np.ndarray, groups: np.ndarray, classes: int) -> np.ndarray:
    """(groups, classes): the number of cases. `groups` numbers each case's group from 0."""
    return np.bincount(groups * classes + labels, minlength=(groups.max() + 1) * classes).reshape(-1, classes)


def class_weights(counts: np.ndarray) -> np.ndarray:
    """(classes,) the weight of a case with which classes of these sizes count alike. An absent class gets 1."""
    return np.divide(counts.sum() / max(np.count_nonzero(counts), 1), counts, np.ones(len(counts)), where=counts > 0)


def balanced_weights(counts: np.ndarray, between_subjects: bool) -> np.ndarray:
    """How much each subject's cases of each class count together, from `counts` of shape (..., subjects, classes).

    Every subject counts alike, and so does each of their classes. If classes go with people, every class counts
    alike, and so does each of its people.
    """
    is_present = counts > 0
    return is_present / np.maximum(is_present.sum(axis=-2 if between_subjects else -1, keepdims=True), 1)


def _take(values: np.ndarray, cases: np.ndarray) -> np.ndarray:
    """What is not known of the cases is empty, and stays so."""
    return values[cases] if len(values) else values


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
    times: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))  # (cases, 2) starts and ends, or empty
    balanced: bool = False  # whether a method should count every class alike, however rare it is

    @classmethod
    def of(cls, segments: Segments, classes: Sequence[str], balanced: bool = False) -> "Cohort":
        """The segments of these classes. A subject who has none of them is left out."""
        labels = np.full(len(segments.labels), -1)
        for number, name in enumerate(classes):
            labels[segments.labels == name] = number
        rows = np.flatnonzero(labels >= 0)
        rows = rows[np.argsort(segments.subjects[rows], kind="stable")]
        subjects, starts = np.unique(segments.subjects[rows], return_index=True)
        blocks, times = _take(segments.blocks, rows), _take(_on_one_clock(segments), rows)
        starts = np.append(starts, len(rows))
        features, names = segments.features[rows], tuple(segments.feature_names.tolist())
        return cls(
            features, labels[rows], blocks, rows, starts, subjects.tolist(), list(classes), names, times, balanced
        )

    @classmethod
    def of_one_subject(cls, features: np.ndarray, labels: np.ndarray, subject: str, classes: list[str]) -> "Cohort":
        rows, starts = np.arange(len(labels)), np.array([0, len(labels)])
        return cls(features, labels, np.empty(0, str), rows, starts, [subject], classes)

    def without(self, cases: np.ndarray) -> "Cohort":
        """A subject who has no other cases is left out."""
        kept = np.delete(np.arange(len(self.labels)), cases)
        subjects, starts = np.unique(self.subject_of_case[kept], return_index=True)
        return replace(
            self,
            features=self.features[kept],
            labels=self.labels[kept],
            blocks=_take(self.blocks, kept),
            rows=self.rows[kept],
            starts=np.append(starts, len(kept)),
            subjects=[self.subjects[one] for one in subjects],
            times=_take(self.times, kept),
        )

    @cached_property
    def class_counts(self) -> np.ndarray:
        """(subjects, classes): each one's number of cases."""
        return count_classes(self.labels, self.subject_of_case, len(self.classes))

    @cached_property
    def has_one_class(self) -> np.ndarray:
        """(subjects,)"""
        return np.count_nonzero(self.class_counts, axis=1) == 1

    @cached_property
    def is_between_subjects(self) -> bool:
        """Whether the class goes with the person, as a diagnosis does. A few people may still have several."""
        counts = self.class_counts[self.has_one_class].sum(axis=0)
        return bool(np.count_nonzero(counts) > 1 and counts.sum() > len(self.labels) / 2)

    @cached_property
    def originals(self) -> np.ndarray:
        """(cases,) the first case of which each is a copy, or else the case itself."""
        return find_originals(self.features)

    @cached_property
    def case_weights(self) -> np.ndarray:
        """(cases,) how much each counts in an error. They have a mean of 1."""
        if not self.balanced:
            return np.ones(len(self.labels))
        weights = balanced_weights(self.class_counts, self.is_between_subjects) / np.maximum(self.class_counts, 1)
        of_cases = weights[self.subject_of_case, self.labels]
        return of_cases / of_cases.mean()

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
