"""Further questions about a method, one to a module. Each has cells of its own, for every problem and restriction."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from mixedwood.data.cohort import Cohort
from mixedwood.evaluation.splitters import Splitter
from mixedwood.forest.task import Task
from mixedwood.parallel.costs import Effort
from mixedwood.registry import Registry
from mixedwood.strategies.base.method import Method

ANALYSES: Registry[type[Analysis]] = Registry(__name__)


@dataclass(frozen=True, kw_only=True)
class Analysis(ABC):
    """Its fields are the settings that its numbers depend on. Raise `version` with any change to those numbers."""

    name: ClassVar[str]
    explanation: ClassVar[str] = ""  # a sentence for the methods paragraph
    references: ClassVar[tuple[str, ...]] = ()  # its BibTeX keys
    version: ClassVar[int] = 1
    gives_own_cases: ClassVar[bool] = False  # to every subject, whatever the splitter does
    has_figure: ClassVar[bool] = True  # beside its table; both are named after it
    metric: str = "error"  # the problem's

    def __init_subclass__(cls) -> None:
        ANALYSES.enter(cls)

    def describe(self) -> str:
        """Its `explanation`, with the settings that it runs with."""
        return self.explanation

    def forest_size(self, sizes: Sequence[int]) -> int:
        """The one of the study's that it runs at."""
        return max(sizes)

    def check(self, cohort: Cohort, method: Method, splitter: Splitter) -> None:  # noqa: B027
        """Raise an InputError if it cannot be done on this data, with this method."""

    @abstractmethod
    def run(self, task: Task, method: Method, splitter: Splitter) -> dict[str, Any]:
        """The results of the cell with the task's seed, as JSON."""

    @abstractmethod
    def effort(self, cohort: Cohort, method: Method, splitter: Splitter) -> Effort: ...
