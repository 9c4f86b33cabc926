"""The interface of every method. The jackknife, `fit`, `plan` and the report know no more of one than this."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Any, ClassVar, NamedTuple

import numpy as np

from mixedwood.data.cohort import Cohort, Group
from mixedwood.data.splits import Split
from mixedwood.forest.mixture import Mixture
from mixedwood.forest.task import Task
from mixedwood.parallel.effort import Effort
from mixedwood.parallel.workers import Workers
from mixedwood.registry import Registry

METHODS: Registry[type["Method"]] = Registry("mixedwood.strategies")


class Choice(NamedTuple):
    """What a split borrowed from other subjects, and how well that did on its training cases."""

    donors: Group
    alpha: float
    inner_errors: int
    inner_cases: int
    ties: int  # the candidates with the winner's inner error, the winner included

    @property
    def inner_error(self) -> float:
        return self.inner_errors / self.inner_cases if self.inner_cases else np.nan


class Prediction(NamedTuple):
    votes: np.ndarray  # (held-out cases, classes), in proportion to the classes' probabilities
    choice: Choice | None = None  # of a method that chooses donors


@dataclass(frozen=True)
class Model:
    """One subject's fitted model. It holds numbers and no code, so that a file can store it."""

    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    mixture: Mixture | None = None
    donors: tuple[str, ...] = ()
    alpha: float | None = None


@dataclass(frozen=True, kw_only=True)
class Method(ABC):
    """A way to predict a subject's classes. A subclass with a `name` is a config's `strategy`.

    Its fields are its options. For most methods it is less work to subclass `SplitBySplit` or `Mixing`.

    Attributes
    ----------
    name : str
    version : int
        Raise it with any change to the method's numbers. Studies then redo its cells, and no others.
    uses_trees, uses_seed : bool
        Whether the numbers depend on the forest size, and on the seed. A study runs only the cells that can differ.
    is_baseline : bool
        Whether the report should test the other methods against this one.
    donors_note : str
        For the report, if the method's donors need explaining.
    """

    name: ClassVar[str]
    version: ClassVar[int] = 1
    uses_trees: ClassVar[bool] = False
    uses_seed: ClassVar[bool] = False
    is_baseline: ClassVar[bool] = False
    donors_note: ClassVar[str] = ""

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            METHODS.enter(cls.name, cls)

    @abstractmethod
    def predict(self, task: Task, splits: Sequence[Split]) -> list[Prediction]:
        """One prediction for each split. They come all at once, so that they can share work."""

    @abstractmethod
    def fit(self, task: Task, splits: Sequence[Split]) -> list[Model]:
        """One model for each split, which votes on its held-out cases as `predict` does."""

    @abstractmethod
    def votes(self, model: Model, features: np.ndarray, workers: Workers) -> np.ndarray:
        """(rows, classes), from features of shape (rows, features)."""

    @abstractmethod
    def effort(self, cohort: Cohort, splits: Sequence[Split]) -> Effort:
        """An estimate for `predict`, from which a job's time and memory are requested."""

    def check(self, subjects: list[str], place: str = "") -> None:  # noqa: B027
        """Raise an InputError if the options do not fit these subjects."""

    @classmethod
    def tidy_options(cls, options: dict[str, Any]) -> dict[str, Any]:
        """The options as the user gave them, brought into one form before their types are checked."""
        return options

    def options(self) -> dict[str, Any]:
        """The restriction as a config would give it, with every default filled in."""
        return {"strategy": self.name, **asdict(self)}

    def limits(self) -> list[str]:
        """The options that a figure's legend should show."""
        return []


def option_names(*methods: type[Method]) -> list[str]:
    return [option.name for method in methods for option in fields(method)]


def method_of(options: Mapping[str, Any]) -> Method:
    """The method whose `options()` these are. They are not checked again."""
    given = dict(options)
    return METHODS[given.pop("strategy")](**given)
