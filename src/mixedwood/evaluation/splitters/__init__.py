"""The ways to hold cases out, one to a module."""

from abc import ABC, abstractmethod
from typing import ClassVar

from mixedwood.data.cohort import Cohort
from mixedwood.data.splits import Split
from mixedwood.errors import check_known, listing
from mixedwood.registry import Registry
from mixedwood.strategies.base.method import METHODS, Method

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
        """A case may be held out by any number of them. Raises an InputError if the cohort cannot be split so."""

    def suits(self, method: Method) -> bool:
        return self.leaves_own_cases or not method.needs_own_cases

    def why_unsuited(self, names: list[str]) -> str:
        """For the methods of these names."""
        able = [name for name, method in METHODS.items() if not method.needs_own_cases]
        return (
            f"A person's own cases are needed by {listing(names, 100)}, and hold_out {self.name!r} leaves none. "
            f"The strategies {listing(able)} can do without."
        )

    def folds(self, cohort: Cohort) -> list[Split]:
        """Splits with names, and few enough for each to have models of its own."""
        return self.splits(cohort)

    def describe(self, cohort: Cohort, split: Split) -> str:
        """What the split holds out, as the user knows it."""
        return " ".join([self.name, *split.name])


def choose_splitter(hold_out: str | None, has_blocks: bool) -> Splitter:
    """By default blocks are held out wherever there are any, since single cases flatter."""
    if hold_out is None:
        hold_out = "block" if has_blocks else "case"
    check_known("hold_out", [hold_out], SPLITTERS)
    return SPLITTERS[hold_out]()
