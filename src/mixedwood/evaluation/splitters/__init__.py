"""The ways to hold cases out, one to a module."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.splits import Split
from mixedwood.errors import InputError, check_known, listing
from mixedwood.registry import Registry
from mixedwood.strategies.base.method import Method

SPLITTERS: Registry[type["Splitter"]] = Registry(__name__)


class Splitter(ABC):
    """Turns a cohort into splits. A subclass with a `name` is a config's `hold_out`.

    Attributes
    ----------
    name : str
        Also the word for what one split holds out.
    explanation : str
        A sentence for the report, on how cases were held out.
    leaves_own_cases : bool
        Whether a subject has cases of their own to learn from.
    caution, optimism_note : str
        What the report should say about errors, and about optimism, that were measured in this way.
    """

    name: ClassVar[str]
    explanation: ClassVar[str] = ""
    leaves_own_cases: ClassVar[bool] = True
    caution: ClassVar[str] = ""
    optimism_note: ClassVar[str] = ""

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            SPLITTERS.enter(cls.name, cls)

    @abstractmethod
    def splits(self, cohort: Cohort) -> list[Split]:
        """Of a cohort that has passed `check`. A case may be held out by any number of them."""

    def check(self, cohort: Cohort) -> None:
        """Raise an InputError if the cohort cannot be split so, or if that would give held-out cases away."""
        if self.leaves_own_cases and cohort.is_between_subjects:
            raise InputError(
                f"Here the class goes with the person, so with one {self.name} held out a method need only recognise "
                "the person. Set hold_out to 'subject', or leave it out."
            )
        owners = cohort.subject_of_case
        if len(copies := np.flatnonzero(owners != owners[cohort.originals])):
            subjects = cohort.names(tuple(np.union1d(owners[copies], owners[cohort.originals[copies]])))
            raise InputError(
                f"{describe_copies(cohort, copies)} They stand under different subjects, {listing(subjects)}, who "
                "would lend each other their held-out cases. Keep each segment, or recording, under one subject only."
            )

    def suits(self, method: Method) -> bool:
        return self.leaves_own_cases or not method.needs_own_cases

    def folds(self, cohort: Cohort) -> list[Split]:
        """Splits with names, and few enough for each to have models of its own."""
        return self.splits(cohort)

    def describe(self, cohort: Cohort, split: Split) -> str:
        """What the split holds out, as the user knows it."""
        return f"{self.name} {' + '.join(split.name)}"


def describe_copies(cohort: Cohort, copies: np.ndarray) -> str:
    first, second = sorted(1 + cohort.rows[[copies[0], cohort.originals[copies[0]]]])
    more = f", and {len(copies) - 1} more are copies too" if len(copies) > 1 else ""
    return f"Segments {first} and {second} of the data have identical features{more}."


def has_one_block_a_class(cohort: Cohort) -> bool:
    """Whether that is so for everyone. Holding out a class's block then leaves none of it to learn from."""
    if not cohort.has_blocks:
        return False
    for subject in cohort.everyone:
        blocks, labels = cohort.blocks[cohort.span(subject)].tolist(), cohort.labels[cohort.span(subject)].tolist()
        if not len(set(zip(blocks, labels, strict=True))) == len(set(blocks)) == len(set(labels)):
            return False
    return True


def needs_whole_subjects(cohort: Cohort) -> bool:
    """Whether a subject's own cases would give the class away, or could not teach it."""
    return cohort.is_between_subjects or (len(cohort.subjects) > 1 and has_one_block_a_class(cohort))


def within_subjects(cohort: Cohort) -> Splitter:
    """Blocks are held out wherever there are any, since single cases flatter."""
    return SPLITTERS["block" if len(cohort.blocks) else "case"]()


def choose_splitter(hold_out: str | None, cohort: Cohort) -> Splitter:
    """The one that is asked for, if it suits the cohort. By default, whole subjects are held out only where needed."""
    if hold_out is not None:
        check_known("hold_out", [hold_out], SPLITTERS)
        splitter = SPLITTERS[hold_out]()
    elif needs_whole_subjects(cohort):
        splitter = SPLITTERS["subject"]()
    else:
        splitter = within_subjects(cohort)
    splitter.check(cohort)
    return splitter
