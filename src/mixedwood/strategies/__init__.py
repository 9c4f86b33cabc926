"""Strategies say which sets of donors, and which weights α, a search tries."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable
from dataclasses import asdict, dataclass, fields
from fractions import Fraction
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import numpy as np
from annotated_types import Ge, Gt, Le, Lt, MinLen

from mixedwood.data.cohort import Group
from mixedwood.errors import InputError, check_known

# Yields sets of donors to try, smallest first, and is sent back the lowest inner error of each.
Proposals = Generator[list[Group], list[int], None]

SMALLEST_ALPHA = 0.001
STRATEGIES: dict[str, type["Strategy"]] = {}


class Recipient(NamedTuple):
    """All that a strategy may know about the subject for whom it picks donors."""

    others: dict[str, int]  # the other subjects' numbers, by name, in order
    by_score: Callable[[float, bool], list[int]]  # the others by Klaschka's score: (base, best first?)


def group(subjects: Iterable[int]) -> Group:
    return tuple(sorted(set(subjects)))


@dataclass(frozen=True, kw_only=True)
class Strategy(ABC):
    """A subclass with a `name` can be used in a config; its fields are its options."""

    name: ClassVar[str]
    pooled: ClassVar[bool] = False  # the "own" forest is grown on every subject's cases
    needs_scores: ClassVar[bool] = False  # it calls `by_score`

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            STRATEGIES[cls.name] = cls

    @abstractmethod
    def propose(self, recipient: Recipient) -> Proposals: ...

    def alphas(self) -> tuple[np.ndarray, int]:
        """The weights α above 0, exactly: their numerators, ascending, and their one denominator."""
        return np.empty(0, np.int64), 1

    def check(self, subjects: list[str], place: str = "") -> None:  # noqa: B027
        """Raise an InputError if the options do not fit these subjects."""

    def options(self) -> dict[str, Any]:
        """The restriction as a config would give it, with every default filled in."""
        return {"strategy": self.name, **asdict(self)}


def option_names(*strategies: type[Strategy]) -> list[str]:
    return [field.name for strategy in strategies for field in fields(strategy)]


@dataclass(frozen=True, kw_only=True)
class Mixing(Strategy):
    max_alpha: Annotated[float, Ge(0), Le(1)] = 1.0
    alpha_step: Annotated[float, Ge(SMALLEST_ALPHA), Le(1)] = 0.1

    def __post_init__(self) -> None:
        if 0 < self.max_alpha < SMALLEST_ALPHA:
            raise InputError(f"max_alpha must be 0, or at least {SMALLEST_ALPHA}; got {self.max_alpha}.")

    def _step(self) -> float:
        """A step beyond `max_alpha` would leave no weight but 0."""
        return min(self.alpha_step, self.max_alpha) if self.max_alpha else self.alpha_step

    def alphas(self) -> tuple[np.ndarray, int]:
        step, most = (Fraction(value).limit_denominator(1000) for value in (self._step(), self.max_alpha))
        return step.numerator * np.arange(1, most // step + 1), step.denominator

    def options(self) -> dict[str, Any]:
        return super().options() | {"alpha_step": self._step()}


@dataclass(frozen=True, kw_only=True)
class Individual(Strategy):
    name = "individual"

    def propose(self, recipient: Recipient) -> Proposals:
        yield []


@dataclass(frozen=True, kw_only=True)
class Global(Individual):
    name = "global"
    pooled = True


@dataclass(frozen=True, kw_only=True)
class AllOthers(Mixing):
    name = "all_others"

    def propose(self, recipient: Recipient) -> Proposals:
        yield [group(recipient.others.values())]


@dataclass(frozen=True, kw_only=True)
class Fixed(Mixing):
    name = "fixed"
    donors: Annotated[tuple[str, ...], MinLen(1)]

    def check(self, subjects: list[str], place: str = "") -> None:
        check_known("donor", self.donors, subjects, place)

    def propose(self, recipient: Recipient) -> Proposals:
        yield [group(number for name, number in recipient.others.items() if name in self.donors)]


@dataclass(frozen=True, kw_only=True)
class Ranked(Mixing):
    """Klaschka's F-strategy."""

    name = "ranked"
    needs_scores = True
    max_donors: Annotated[int, Ge(1)] = 9
    base: Annotated[float, Gt(0), Lt(1)] = (5**0.5 - 1) / 2
    donor_order: Literal["best_first", "worst_first"] = "best_first"

    def propose(self, recipient: Recipient) -> Proposals:
        order = recipient.by_score(self.base, self.donor_order == "best_first")[: self.max_donors]
        yield [group(order[: count + 1]) for count in range(len(order))]


@dataclass(frozen=True, kw_only=True)
class Stepwise(Mixing):
    name = "stepwise"
    max_donors: Annotated[int, Ge(1)] | None = None

    def propose(self, recipient: Recipient) -> Proposals:
        chosen: list[int] = []
        rest = list(recipient.others.values())
        for _ in rest[: self.max_donors]:
            errors = yield [group([*chosen, donor]) for donor in rest]
            chosen.append(rest.pop(errors.index(min(errors))))


@dataclass(frozen=True, kw_only=True)
class Blend(Individual):
    """It proposes nothing to search: blending.py weighs every donor and α."""

    name = "blend"
    # A subject's pooled donors are everyone outside their team, so this many large forests serve all.
    teams: ClassVar[int] = 5

    @staticmethod
    def most_panels(cases: int) -> int:
        """For one subject. Every forest votes on each panel's view of them, so a large cohort gets fewer."""
        return min(max(20_000 // cases, 4), 10)
