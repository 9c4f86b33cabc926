"""A split: whose cases are predicted, and what may be learnt from."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from mixedwood.data.cohort import Cohort, Group
from mixedwood.data.folds import even_folds
from mixedwood.data.groups import number_as_they_come

NO_CASES = np.empty(0, int)
MOST_PRIORS = 20  # beyond this many subjects, several share what a pooled method learns from the others
WHOLE_SUBJECT = ("all",)  # the name of a split that holds one out
SLACK_SECONDS = 1e-4  # segments that follow each other may seem to overlap by this much, through rounding


class Split(NamedTuple):
    """A method predicts the `held_out` cases, and may learn from every case that is neither held out nor withheld.

    Attributes
    ----------
    subject : int
    held_out : ndarray of int
        Positions among the subject's cases, ascending.
    name : tuple of str
        The blocks, or other parts, that are held out. It keys the split's random draws.
    withheld : ndarray of int
        Further cases of the subject's that must not be learnt from, likewise.
    is_leave_one_out : bool
        It is one of the jackknife's splits, which hold out a single case each, withhold none, and share their trees.
    is_newcomer : bool
        The subject is predicted by a method's `fit_newcomer`, which sees neither them nor `others_withheld`.
    others_withheld : ndarray of int
        For a newcomer, positions in the cohort.
    """

    subject: int
    held_out: np.ndarray
    name: tuple[str, ...] = ()
    withheld: np.ndarray = NO_CASES
    is_leave_one_out: bool = False
    is_newcomer: bool = False
    others_withheld: np.ndarray = NO_CASES

    @classmethod
    def with_all_cases(cls, subject: int) -> Split:
        """The split that holds nothing out, for a model to keep."""
        return cls(subject, held_out=NO_CASES)

    @property
    def key(self) -> tuple:
        """Equal for equal splits, and fit for a dict."""
        return self.subject, self.held_out.tobytes(), self.withheld.tobytes(), self.name, self.is_leave_one_out

    @property
    def withholds(self) -> bool:
        return len(self.withheld) > 0

    @property
    def unseen(self) -> np.ndarray:
        """The subject's cases that are held out or withheld. Counting finds them quicker than `np.union1d` would."""
        if not self.withholds:
            return self.held_out
        return np.bincount(np.concatenate([self.held_out, self.withheld])).nonzero()[0]

    @property
    def is_plain(self) -> bool:
        """Whether it holds out one case, block or subject, and learns from all the rest."""
        return len(self.name) <= 1 and not self.withholds and not self.is_newcomer

    def unseen_cases(self, cohort: Cohort) -> np.ndarray:
        """The cases that must not be learnt from, other subjects' included, as positions in the cohort."""
        own = cohort.starts[self.subject] + self.unseen
        return np.union1d(own, self.others_withheld) if self.is_newcomer else own

    def has_own_cases(self, cohort: Cohort) -> bool:
        """Whether any of the subject's are left to learn from."""
        return len(self.unseen) < cohort.sizes[self.subject]

    def holds_out_subject(self, cohort: Cohort) -> bool:
        """Whether it asks for a prediction from the other subjects alone."""
        return self.is_newcomer or (self.name == WHOLE_SUBJECT and not self.has_own_cases(cohort))

    def held_out_cases(self, cohort: Cohort) -> np.ndarray:
        """The held-out cases, as positions in the cohort."""
        return cohort.starts[self.subject] + self.held_out

    def training_counts(self, cohort: Cohort) -> np.ndarray:
        """(classes,) how many of the subject's cases may be learnt from."""
        unseen = cohort.labels[cohort.span(self.subject)][self.unseen]
        return cohort.class_counts[self.subject] - np.bincount(unseen, minlength=len(cohort.classes))

    def training_cases(self, cohort: Cohort, subjects: Iterable[int] | None = None) -> np.ndarray:
        """The positions in the cohort that may be learnt from, among these subjects' cases or else the split's own."""
        cases = cohort.cases([self.subject] if subjects is None else subjects)
        return np.setdiff1d(cases, self.unseen_cases(cohort), assume_unique=True)

    def training_part(self, cohort: Cohort) -> Cohort:
        """The subject's training cases, as a cohort of their own."""
        return replace(cohort.take(self.training_cases(cohort)), is_part_of_blocks=cohort.has_blocks)


def leave_one_case_out(cohort: Cohort, subject: int) -> list[Split]:
    return [Split(subject, case, is_leave_one_out=True) for case in np.arange(cohort.sizes[subject]).reshape(-1, 1)]


def related_cases(cohort: Cohort, subject: int, held_out: np.ndarray) -> np.ndarray:
    """The held-out cases, with all of the subject's that are copies of them or share samples with them."""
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
    # Blocks are dealt in the order of their first cases, so that those held out together lie close in time.
    units = number_as_they_come(cohort.blocks[own])
    names = cohort.blocks[own][np.unique(units, return_index=True)[1]]
    folds = even_folds(cohort.labels[own], units, most, partial(related_cases, cohort, subject))
    splits = [Split(subject, fold.held_out, tuple(names[fold.units].tolist()), fold.withheld) for fold in folds]
    # This order says nothing of time. It numbers the folds in cell files, and so has to stay as it is.
    return sorted(splits, key=lambda split: split.name)


def leave_parts_out(cohort: Cohort, subject: int) -> list[Split]:
    """Blocks where there are any, since neighbouring cases flatter a forest, and otherwise single cases."""
    return leave_blocks_out(cohort, subject) if cohort.has_blocks else leave_one_case_out(cohort, subject)


def deal_cases(cohort: Cohort, subject: int, places: np.ndarray, count: int) -> list[Split]:
    """Make `count` splits, by dealing out each class's cases in the order of their `places`."""
    folds = even_folds(cohort.labels[cohort.span(subject)], places, count)
    return [Split(subject, fold.held_out, (f"fold {at + 1}",), fold.withheld) for at, fold in enumerate(folds)]


def leave_subject_out(cohort: Cohort, subject: int) -> Split:
    return Split(subject, np.arange(cohort.sizes[subject]), WHOLE_SUBJECT)


def other_groups(cohort: Cohort, subject: int, groups: int) -> Group:
    """Everyone outside this subject's group, when the subjects are dealt into so many.

    A group shares what is learnt from the others, so that time grows only linearly with the number of subjects.
    """
    return tuple(one for one in cohort.everyone if one % groups != subject % groups)


def by_subject(splits: Sequence[Split]) -> dict[int, list[int]]:
    """The positions in `splits` of each subject's."""
    positions = defaultdict(list)
    for position, split in enumerate(splits):
        positions[split.subject].append(position)
    return positions


def predicted_cases(cohort: Cohort, splits: Sequence[Split]) -> np.ndarray:
    """Positions in the cohort, ascending. A case comes as often as it is held out."""
    return np.sort(np.concatenate([NO_CASES, *(split.held_out_cases(cohort) for split in splits)]))


def predicted_part(cohort: Cohort, splits: Sequence[Split]) -> Cohort:
    """The cohort of the `predicted_cases`, on which methods are scored and tested."""
    cases = predicted_cases(cohort, splits)
    if np.array_equal(cases, np.arange(len(cohort.labels))):
        return cohort
    part = replace(cohort.take(cases), is_part_of_blocks=cohort.has_blocks)
    if not cohort.has_blocks and len(np.unique(cases)) < len(cases):
        # The predictions of one case are not independent, so tests must take them together, as they do a block.
        return replace(part, blocks=cases.astype(str))
    return part
