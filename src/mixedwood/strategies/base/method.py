"""The interface of every method. The jackknife, `fit`, `plan` and the report know no more of one than this."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple, cast

import numpy as np

from mixedwood.data.cohort import Cohort, Group
from mixedwood.data.groups import group_rows
from mixedwood.data.splits import Split
from mixedwood.data.views import ViewName, Views
from mixedwood.errors import InputError, check_known, listing
from mixedwood.forest.task import Task
from mixedwood.forest.voting import Mixture
from mixedwood.parallel.costs import Effort
from mixedwood.parallel.workers import Workers
from mixedwood.registry import Registry
from mixedwood.strategies.base.arrays import Arrays
from mixedwood.strategies.base.costs import Work, fitting_effort, plain_vote_seconds

METHODS: Registry[type[Method]] = Registry("mixedwood.strategies")


COMMON_KEYS = ("strategy", "features", "select", "adapt")  # any restriction may have these
ViewNames = tuple[ViewName, ...]
FitTo = Literal["subject", "everyone"]  # whose cases something is fitted to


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
    by_view: dict[str, np.ndarray] | None = None  # what each view added to the log probabilities, shaped like `votes`


class Labelling(NamedTuple):
    """A task's cohort, perhaps with other labels, and the splits that go with those."""

    cohort: Cohort
    splits: Sequence[Split]


class Drift(NamedTuple):
    """How far a block lies from where a model expects it, by its cases so far."""

    offset: np.ndarray | float = 0.0  # (features,)
    cases: int = 0
    was_wild: np.ndarray | bool = False  # (features,) in the last case


class Arrival(NamedTuple):
    """How some cases of one subject came in. Only a method that `adapts` reads it."""

    blocks: np.ndarray  # (cases,) names
    places: np.ndarray  # (cases,) which rise with time
    drifts: dict[str, Drift]  # by block, what its earlier cases have shown; the method brings this up to date

    @classmethod
    def of(cls, cohort: Cohort, cases: np.ndarray) -> Arrival:
        blocks = cohort.blocks[cases] if len(cohort.blocks) else np.full(len(cases), "")
        return cls(blocks, cohort.time_order[cases], {})

    def in_blocks(self) -> list[np.ndarray]:
        """Each block's rows, the earliest first."""
        return [rows[np.argsort(self.places[rows])] for rows in group_rows(self.blocks)]


@dataclass(frozen=True)
class Model:
    """One subject's fitted model. A file can store all of it but an `estimator`."""

    arrays: Arrays = field(default_factory=dict)
    mixture: Mixture | None = None
    donors: tuple[str, ...] = ()
    alpha: float | None = None
    columns: np.ndarray | None = None  # the features that it reads, if not all
    estimator: Any = None  # a user's own

    def seen(self, cases: Views) -> Views:
        """The part of these cases that it reads."""
        return cases if self.columns is None else cases.with_columns(self.columns)


@dataclass(frozen=True, kw_only=True)
class Method(ABC):
    """A way to predict a subject's classes. A subclass with a `name` is a config's `strategy`.

    Its fields are its options. For most methods it is less work to subclass `SplitBySplit` or `Mixing`. The class
    with most votes wins, so where the cohort is `balanced`, votes should not favour a class for being common.

    Attributes
    ----------
    name : str
    title, explanation : str
        For the report: the method in a few plain words, and a phrase that completes "It is ...".
    references : tuple of str
        BibTeX keys for the methods paragraph. report/templates/references.bib has the built-in ones.
    version : int
        Raise it with any change to the method's numbers. Studies then redo its cells, and no others.
    views, optional_views : tuple of str
        Those of data/views.py that it needs, and those that it reads if the data has them.
    dropped_views : tuple of str
        Those that an option keeps it from reading. The study says so where the data has them.
    uses_trees, uses_seed : bool
        Whether the numbers depend on the forest size, and on the seed. A study runs only the cells that can differ.
    needs_own_cases : bool
        False if it can predict a subject from the others alone. It then has a `fit_newcomer`.
    takes_newcomers : bool
        Whether `predict` and `fit` take the splits of newcomers too, which otherwise go through `fit_newcomer`.
    borrows : bool
        Whether it learns from other subjects for one who has cases. The report then looks for people whom that harms.
    can_adapt, adapts : bool
        Whether a restriction may give it `adapt`, and whether it has been given that. If it borrows, the first takes
        a `populations_for`.
    is_baseline : bool
        Whether the report should test the other methods against this one.
    donors_note : str
        For the report, if the method's donors need explaining.
    cases_note : str
        For `mixedwood fit`, if its models cannot but hold some of the training data.
    work : Work
        Roughly what it costs, unless it has an `effort` of its own.
    """

    name: ClassVar[str]
    title: ClassVar[str] = ""
    explanation: ClassVar[str] = ""
    references: ClassVar[tuple[str, ...]] = ()
    version = 1
    # These have no annotations, which would make them options.
    views = cast(ViewNames, ("features",))
    optional_views = dropped_views = cast(ViewNames, ())
    uses_trees = False
    uses_seed = False
    needs_own_cases = True
    takes_newcomers = False
    borrows = False
    can_adapt = adapts = False
    is_baseline = False
    donors_note = ""
    cases_note = ""
    work = Work(own=1)

    def __init_subclass__(cls) -> None:
        METHODS.enter(cls)

    @abstractmethod
    def predict(self, task: Task, splits: Sequence[Split]) -> list[Prediction]:
        """One prediction for each split. They come all at once, so that they can share work."""

    def predict_labellings(self, task: Task, labellings: Sequence[Labelling]) -> Iterator[list[Prediction]]:
        """`predict` for each in turn. They come all at once, so that they can share what needs no labels."""
        return (self.predict(task.of(cohort), splits) if splits else [] for cohort, splits in labellings)

    @abstractmethod
    def fit(self, task: Task, splits: Sequence[Split]) -> list[Model]:
        """One model for each split, which votes on its held-out cases as `predict` does."""

    def fit_newcomer(self, task: Task) -> Model | None:
        """The model for a person who has given no case, if the method has one."""
        return None

    def learn_population(self, task: Task) -> Arrays:
        """All that `fit_from` needs of the cohort, and none of its cases. Empty if it cannot do without them."""
        return {}

    def populations_for(self, task: Task, subjects: Sequence[int]) -> dict[int, Arrays]:
        """For each of these subjects, a `learn_population` that has seen none of their cases. Empty if it is alone."""
        return {subject: {} for subject in subjects}

    def fit_from(self, population: Arrays, task: Task) -> Model:
        """The model of one more person, whose cases are all that the task has."""
        return self.fit(task, [Split.with_all_cases(0)])[0]

    def follow(self, model: Model, cases: Views, arrival: Arrival) -> Views:
        """New cases as the model is to vote on them. One that `adapts` takes out their blocks' drift."""
        return cases

    def held_out(self, model: Model, cohort: Cohort, split: Split) -> Views:
        """The split's cases, as its model is to vote on them."""
        cases = split.held_out_cases(cohort)
        return self.follow(model, cohort.views.take(cases), Arrival.of(cohort, cases))

    @abstractmethod
    def votes(self, model: Model, cases: Views, workers: Workers) -> np.ndarray:
        """(cases, classes)"""

    def votes_of(self, model: Model, cases: Views, workers: Workers) -> np.ndarray:
        """Like `votes`, for a model that may read only some of the features."""
        return self.votes(model, model.seen(cases), workers)

    def prediction_of(self, model: Model, cases: Views, workers: Workers) -> Prediction:
        """Like `votes_of`, with all else that the method can tell."""
        return Prediction(self.votes_of(model, cases, workers))

    def for_exchange(self, model: Model, cases: Views) -> tuple[Model, Views]:
        """A model and cases that give the same votes, for one who will exchange parts of the cases many times.

        A method may do a costly first step here, once, if that leaves each feature its column and its meaning.
        """
        return model, cases

    def upgrade(self, arrays: Arrays, version: int) -> Arrays:
        """A model's arrays as `votes` reads them, from those that this or an earlier `version` saved."""
        return arrays

    @property
    def reads_epochs(self) -> bool:
        """Epochs are large, and so are kept only for a method that asks for them."""
        return "epochs" in (*self.views, *self.optional_views)

    def versions(self) -> dict[str, int]:
        """The versions of all the code that its numbers depend on, under their names in a recipe."""
        return {"engine": self.version}

    def on(self, views: Views) -> Method:
        """The same method, with the attributes that hold on data with these views. Its numbers do not change."""
        return self

    def details(self, views: Views) -> list[str]:
        """For the methods paragraph, phrases that complete "For this method, ..." on data with these views."""
        return []

    def views_read(self, available: Views) -> list[ViewName]:
        """Raises an InputError if one that it needs is missing."""
        available.require(self.views)
        return [*self.views, *(name for name in self.optional_views if name in available.sizes)]

    def effort(self, cohort: Cohort, splits: Sequence[Split]) -> Effort:
        """An estimate for `predict`, from which a job's time and memory are requested."""
        return fitting_effort(cohort, splits, self.views[0], self.work)

    def vote_seconds(self, cohort: Cohort) -> float:
        """An estimate for `votes` on one case as `for_exchange` gives it, without any trees."""
        return sum(plain_vote_seconds(cohort.views, view) for view in self.views_read(cohort.views))

    def check(self, subjects: list[str], place: str = "") -> None:  # noqa: B027
        """Raise an InputError if the options do not fit these subjects."""

    def check_splits(self, cohort: Cohort, splits: Sequence[Split]) -> None:  # noqa: B027
        """Raise an InputError if it cannot predict these splits, or with none, further blocks like the cohort's."""

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Method:
        """Check the options as a user gave them."""
        from mixedwood.data.validation import validate  # pydantic is slow to import, and a job has checked ones

        known = option_names(cls)
        for key in options:
            takers = [] if key in known else [name for name, other in METHODS.items() if key in option_names(other)]
            if takers and hasattr(cls, "name"):
                raise InputError(f"unknown key {key!r} for the strategy {cls.name!r}. It goes with {listing(takers)}.")
            check_known("key", [key], [*COMMON_KEYS, *known])
        return validate(cls, options)

    def options(self) -> dict[str, Any]:
        """The restriction as a config would give it, with every default filled in."""
        return {"strategy": self.name, **asdict(self)}

    def input_files(self) -> list[Path]:
        """The files of the user's that it reads."""
        return []

    def limits(self) -> list[str]:
        """The options that a figure's legend should show."""
        return []


def option_names(*methods: type[Method]) -> list[str]:
    return [option.name for method in methods for option in fields(method)]


class Wrapper(Method):
    """The base of a method that stands for another. A subclass has `predict`, `fit`, `fit_newcomer` and `effort`."""

    def __init__(self, inner: Method) -> None:
        self.inner = inner
        self.version = inner.version
        self.uses_trees, self.uses_seed = inner.uses_trees, inner.uses_seed
        self.views, self.optional_views = inner.views, inner.optional_views
        self.needs_own_cases, self.borrows, self.adapts = inner.needs_own_cases, inner.borrows, inner.adapts
        self.donors_note, self.cases_note = inner.donors_note, inner.cases_note

    def votes(self, model: Model, cases: Views, workers: Workers) -> np.ndarray:
        return self.inner.votes(model, cases, workers)

    def follow(self, model: Model, cases: Views, arrival: Arrival) -> Views:
        return self.inner.follow(model, cases, arrival)

    def prediction_of(self, model: Model, cases: Views, workers: Workers) -> Prediction:
        return self.inner.prediction_of(model, cases, workers)

    def for_exchange(self, model: Model, cases: Views) -> tuple[Model, Views]:
        return self.inner.for_exchange(model, cases)

    def vote_seconds(self, cohort: Cohort) -> float:
        return self.inner.vote_seconds(cohort)

    def details(self, views: Views) -> list[str]:
        return self.inner.details(views)

    def upgrade(self, arrays: Arrays, version: int) -> Arrays:
        return self.inner.upgrade(arrays, version)

    def check(self, subjects: list[str], place: str = "") -> None:
        self.inner.check(subjects, place)

    def check_splits(self, cohort: Cohort, splits: Sequence[Split]) -> None:
        self.inner.check_splits(cohort, splits)

    def input_files(self) -> list[Path]:
        return self.inner.input_files()

    def limits(self) -> list[str]:
        return self.inner.limits()
