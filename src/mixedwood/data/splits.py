"""A split: whose cases are predicted, and what may be learnt from."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.folds import even_folds

NO_CASES = np.empty(0, int)
SLACK_SECONDS = 1e-4  # segments that follow each other may seem to overlap by this much, through rounding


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
    others_unseen : ndarray of int, optional
        Positions in the cohort. Given these, the subject is predicted as a newcomer, by a model that has seen neither
        them nor the subject. Cross-validation sees to that, so a method is never handed such a split.
    """

    subject: int
    held_out: np.ndarray
    unseen: np.ndarray
    name: tuple[str, ...] = ()
    others_unseen: np.ndarray | None = None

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

    @property
    def is_plain(self) -> bool:
        """Whether it holds out one case, block or subject, and learns from all the rest."""
        return len(self.name) <= 1 and len(self.unseen) == len(self.held_out) and self.others_unseen is None

    def unseen_cases(self, cohort: Cohort) -> np.ndarray:
        """As positions in the cohort, with those of other subjects."""
        own = cohort.starts[self.subject] + self.unseen
        return own if self.others_unseen is None else np.union1d(own, self.others_unseen)

    def has_own_cases(self, cohort: Cohort) -> bool:
        """Whether any of the subject's are left to learn from."""
        return len(self.unseen) < cohort.sizes[self.subject]

    def held_out_cases(self, cohort: Cohort) -> np.ndarray:
        """As positions in the cohort."""
        return cohort.starts[self.subject] + self.held_out

    def training_counts(self, cohort: Cohort) -> np.ndarray:
        """(classes,) how many of the subject's cases may be learnt from."""
        unseen = cohort.labels[cohort.starts[self.subject] + self.unseen]
        return cohort.class_counts[self.subject] - np.bincount(unseen, minlength=len(cohort.classes))

    def training_cases(self, cohort: Cohort, subjects: Iterable[int] | None = None) -> np.ndarray:
        """The positions in the cohort that may be learnt from, among these subjects' cases or else the split's own."""
        cases = cohort.cases([self.subject] if subjects is None else subjects)
        return np.setdiff1d(cases, cohort.starts[self.subject] + self.unseen, assume_unique=True)


def leave_one_case_out(cohort: Cohort, subject: int) -> list[Split]:
    return [Split(subject, held_out=case, unseen=case) for case in np.arange(cohort.sizes[subject]).reshape(-1, 1)]


def related_cases(cohort: Cohort, subject: int, held_out: np.ndarray) -> np.ndarray:
    """Those of the subject's cases that are copies of these, or share samples with them. These are among them."""
    originals = cohort.originals[cohort.span(subject)]
    is_related = np.isin(originals, originals[held_out])
    if len(cohort.times):
        starts, ends = cohort.times[cohort.span(subject)].T
        begun = np.searchsorted(np.sort(starts[held_out]), ends - SLACK_SECONDS)
        over = np.searchsorted(np.sort(ends[held_out]), starts + SLACK_SECONDS)
        # More held-out cases begin before this one ends than end before it begins, so one of them overlaps it.
        is_related |= begun > over
    return np.flatnonzero(is_related)


def leave_blocks_out(cohort: Cohort, subject: int, most: int | None = None) -> list[Split]:
    """One block at a time, or one of each class where blocks hold one class. `most` limits the number of splits."""
    own = cohort.span(subject)
    names, firsts, block_of_case = np.unique(cohort.blocks[own], return_index=True, return_inverse=True)
    # Blocks are dealt in the order of their first cases, so that those held out together lie close in time.
    in_order = np.argsort(firsts)
    units = np.argsort(in_order)[block_of_case]
    folds = even_folds(cohort.labels[own], units, most, partial(related_cases, cohort, subject))
    splits = [Split(subject, fold.held_out, fold.unseen, tuple(names[in_order[fold.units]].tolist())) for fold in folds]
    return sorted(splits, key=lambda split: split.name)


def deal_cases(cohort: Cohort, subject: int, places: np.ndarray, count: int) -> list[Split]:
    """So many splits, with the cases of each class dealt out in the order of their `places`."""
    folds = even_folds(cohort.labels[cohort.span(subject)], places, count)
    return [Split(subject, fold.held_out, fold.unseen, (f"fold {at + 1}",)) for at, fold in enumerate(folds)]


def leave_subject_out(cohort: Cohort, subject: int) -> Split:
    cases = np.arange(cohort.sizes[subject])
    return Split(subject, held_out=cases, unseen=cases, name=("all",))


def by_subject(splits: Sequence[Split]) -> dict[int, list[int]]:
    """The positions in `splits` of each subject's."""
    positions = defaultdict(list)
    for position, split in enumerate(splits):
        positions[split.subject].append(position)
    return positions
