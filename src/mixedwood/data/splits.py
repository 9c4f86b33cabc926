"""A split: whose cases are predicted, and what may be learnt from."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from mixedwood.data.cohort import Cohort

NO_CASES = np.empty(0, int)


class Split(NamedTuple):
    """A method may learn from every case of the cohort but the `unseen` ones, and predicts the `held_out` ones.

    Attributes
    ----------
    subject : int
    held_out : ndarray of int
        Positions among the subject's cases, ascending.
    unseen : ndarray of int
        Likewise. They include the held-out ones.
    name : tuple of str
        Tells the split from the subject's others, and keys its random draws. A split that leaves out a single case
        needs none, and such splits can then share their trees.
    """

    subject: int
    held_out: np.ndarray
    unseen: np.ndarray
    name: tuple[str, ...] = ()

    @classmethod
    def with_all_cases(cls, subject: int) -> "Split":
        """For a model to keep."""
        return cls(subject, NO_CASES, NO_CASES)

    @property
    def key(self) -> tuple:
        """Equal for equal splits, and fit for a dict."""
        return self.subject, self.held_out.tobytes(), self.unseen.tobytes(), self.name

    @property
    def is_leave_one_out(self) -> bool:
        return len(self.unseen) == 1 and not self.name

    def has_own_cases(self, cohort: Cohort) -> bool:
        """Whether any of the subject's are left to learn from."""
        return len(self.unseen) < cohort.sizes[self.subject]

    def held_out_cases(self, cohort: Cohort) -> np.ndarray:
        """As positions in the cohort."""
        return cohort.starts[self.subject] + self.held_out

    def training_cases(self, cohort: Cohort, subjects: Iterable[int] | None = None) -> np.ndarray:
        """The positions in the cohort that may be learnt from, among these subjects' cases or else the split's own."""
        cases = cohort.cases([self.subject] if subjects is None else subjects)
        return np.setdiff1d(cases, cohort.starts[self.subject] + self.unseen, assume_unique=True)


def leave_one_case_out(cohort: Cohort, subject: int) -> list[Split]:
    return [Split(subject, held_out=case, unseen=case) for case in np.arange(cohort.sizes[subject]).reshape(-1, 1)]


def leave_one_block_out(cohort: Cohort, subject: int) -> list[Split]:
    blocks, block_of_case = np.unique(cohort.blocks[cohort.span(subject)], return_inverse=True)
    splits = []
    for number, block in enumerate(blocks.tolist()):
        cases = np.flatnonzero(block_of_case == number)
        splits.append(Split(subject, held_out=cases, unseen=cases, name=(block,)))
    return splits


def leave_subject_out(cohort: Cohort, subject: int) -> Split:
    cases = np.arange(cohort.sizes[subject])
    return Split(subject, held_out=cases, unseen=cases, name=("all",))


def by_subject(splits: Sequence[Split]) -> dict[int, list[int]]:
    """The positions in `splits` of each subject's."""
    positions = defaultdict(list)
    for position, split in enumerate(splits):
        positions[split.subject].append(position)
    return positions
