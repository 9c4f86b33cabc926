"""A study's config: its keys, and reading and checking it. docs/config.md describes each key."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from mixedwood.cohort import HoldOut
from mixedwood.errors import InputError, check_known, listing
from mixedwood.protocols import Boosting, Protocol
from mixedwood.spelling import tidy
from mixedwood.strategies import STRATEGIES, Strategy, option_names

DEFAULT_FILE = Path("config.yaml")
MAX_TREES, MAX_SEEDS = 1_000_000, 10_000
OVERFIT_FIGURES = {"optimism": "Held-out less inner error", "brier": "Brier score", "alpha": "Mean α"}
OWN_FIGURES = {"spectra", "selection_sizes", "selection_rounds", *OVERFIT_FIGURES}
Model = TypeVar("Model")


def validate(model: type[Model] | Any, content: object, source: str = "") -> Model:
    """Build `model`, or raise its first fault in one sentence."""
    try:
        return TypeAdapter(model).validate_python(content)
    except ValidationError as error:
        fault = error.errors()[0]
        if fault["type"] == "missing":
            cause = "this key is required."
        elif fault["type"] == "value_error":
            cause = str(fault["ctx"]["error"])
        else:
            cause = f"{fault['msg'].split(' or instance of')[0].replace('Input', 'it')}; got {fault['input']!r}."
        # The rest of the path is list positions and pydantic's names for the members of a union.
        keys = [part for part in fault["loc"] if isinstance(part, str) and not re.search(r"\[key]|^constrained-", part)]
        place = ".".join(keys)
        raise InputError(": ".join(filter(None, [source, place, cause]))) from None


def make_strategy(options: object) -> Strategy:
    """A checked strategy from a restriction as a config gives it, such as {"strategy": "ranked"}."""
    every_option = option_names(*STRATEGIES.values())
    if not isinstance(options, Mapping) or "strategy" not in options:
        check_known("key", options if isinstance(options, Mapping) else [], ["strategy", *every_option])
        raise InputError("a restriction needs a strategy, as in {strategy: ranked}.")
    name = str(options["strategy"])
    check_known("strategy", [name], STRATEGIES)
    for key in (key for key in options if key in every_option and key not in option_names(STRATEGIES[name])):
        takers = [other for other, strategy in STRATEGIES.items() if key in option_names(strategy)]
        raise InputError(f"unknown key {key!r} for the strategy {name!r}. It goes with {listing(takers)}.")
    check_known("key", options, ["strategy", *option_names(STRATEGIES[name])])
    given = {key: value for key, value in options.items() if key != "strategy"}
    if isinstance(given.get("donors"), Iterable) and not isinstance(given["donors"], str | Mapping):
        given["donors"] = sorted(set(map(str, given["donors"])))
    return validate(STRATEGIES[name], given)


def _check_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.+-]*", name) or len(name.encode()) > 100:
        raise InputError(
            f"the name {name!r} cannot be part of a path. "
            "Use up to 100 letters, digits and _ . + -, starting with a letter or digit."
        )
    return name


def _check_distinct(items: Any) -> Any:
    for item, count in Counter(items).items():
        if count > 1:
            raise InputError(f"{item!r} is listed twice.")
    return items


def _check_names(named: dict[str, Any]) -> dict[str, Any]:
    if len({name.casefold() for name in named}) < len(named):
        raise InputError("two names differ only in letter case, so their paths are the same on some disks.")
    return named


def _check_folder(path: Path) -> Path:
    if re.search(r"[{}\n]", str(path)):
        raise InputError(f"{str(path)!r} cannot be part of a path: Snakemake reads braces as wildcards.")
    if path.is_file():
        raise InputError(f"{path} is a file, not a folder.")
    return path


def _count_to_list(seeds: object) -> object:
    if isinstance(seeds, list):
        return seeds
    return list(range(1, validate(SeedCount, seeds) + 1))


Distinct = AfterValidator(_check_distinct)
Name = Annotated[str, AfterValidator(_check_name)]
Named = Annotated[dict[Name, Model], Field(min_length=1), AfterValidator(_check_names)]
UserPath = Annotated[Path, AfterValidator(Path.expanduser)]
Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Text = Annotated[str, AfterValidator(tidy)]
ForestSize = Annotated[int, Field(ge=1, le=MAX_TREES)]
SeedCount: Any = Annotated[int, Field(ge=1, le=MAX_SEEDS)]
Seeds = Annotated[
    list[Annotated[int, Field(ge=0)]],
    Field(min_length=1, max_length=MAX_SEEDS),
    Distinct,
    BeforeValidator(_count_to_list, json_schema_input_type=int | list[int]),
]
Restriction = Annotated[
    Strategy,
    PlainValidator(make_strategy, json_schema_input_type=dict[str, Any]),
    PlainSerializer(lambda strategy: strategy.options()),
]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _only_known_keys(cls, content: Any) -> Any:
        if isinstance(content, dict):
            check_known("key", content, cls.model_fields)
            for key in (key for key, value in content.items() if value is None):
                raise InputError(f"{key!r} has no value. Give one, or leave the key out.")
        return content


class Columns(Section):
    subject: str = "subject"
    label: str = "state"
    block: str = "block"
    ignore: list[str] = []


class Table(Columns):
    table: UserPath

    @property
    def source(self) -> Path:
        return self.table


class Recordings(Columns):
    recordings: UserPath
    folder: UserPath | None = None
    channels: Annotated[list[str], Field(min_length=1), Distinct] = ["T3", "O1"]
    rate: Positive = 125
    segment_seconds: Positive = 3
    order: Count = 20
    frequencies: Annotated[list[Annotated[float, Field(ge=0)]], Field(min_length=1), Distinct] = list(range(31))
    blocks: Count = 4
    states: dict[str, str] = {}

    @property
    def source(self) -> Path:
        return self.recordings

    @property
    def samples(self) -> int:
        return round(self.rate * self.segment_seconds)

    @model_validator(mode="after")
    def _can_be_estimated(self) -> Self:
        if 2 * max(self.frequencies) > self.rate:
            raise InputError(f"a rate of {self.rate:g} shows frequencies up to {self.rate / 2:g} Hz only.")
        if self.samples < 2 * self.order:
            raise InputError(f"a segment of {self.samples} samples is too short for order {self.order}.")
        return self


def _make_data(content: object) -> Table | Recordings:
    if isinstance(content, dict) and "table" not in content:
        check_known("key", content, Table.model_fields | Recordings.model_fields)
    return validate(Recordings if isinstance(content, dict) and "recordings" in content else Table, content)


class Selection(Section):
    table: UserPath | None = None
    label: str = "label"
    group: str | None = None
    ignore: list[str] = []
    protocols: Annotated[list[Protocol], Field(min_length=1), Distinct] = ["all_features", "nested", "paper"]
    seeds: Seeds = []
    max_folds: Count = 2500
    # Boosting checks these, for AdaBoostSelector too.
    n_features_to_select: int = Boosting.n_features_to_select
    n_rounds: int = Boosting.n_rounds
    n_repeats: int = Boosting.n_repeats
    subsample: Any = None
    scoring: str = Boosting.scoring

    def boosting(self) -> Boosting:
        return validate(Boosting, {field.name: getattr(self, field.name) for field in fields(Boosting)})

    @model_validator(mode="after")
    def _can_boost(self) -> Self:
        self.boosting()
        return self


class Figure(Section):
    problems: Annotated[list[str], Distinct] = []
    restrictions: Annotated[list[str], Distinct] = []


class Dask(Section):
    cluster: Literal["local", "slurm"]
    workers: Count = 2
    timeout: Positive = 3600
    partition: str | None = None
    account: str | None = None
    interface: str | None = None


class Config(Section):
    data: Annotated[Table | Recordings, BeforeValidator(_make_data)] | None = None
    hold_out: HoldOut | None = None
    problems: Named[Annotated[list[Text], Field(min_length=2), Distinct]] = {}
    forest_sizes: Annotated[list[ForestSize], Field(min_length=1), Distinct] = []
    seeds: Seeds = [1]
    restrictions: Named[Restriction] = {}
    figures: Named[Figure] = {"errors": Figure()}
    selection: Named[Selection] = {}
    threads: Count = 1
    dask: Dask | None = None
    results: Annotated[UserPath, AfterValidator(_check_folder)] = Path("results")

    @model_validator(mode="after")
    def _has_a_whole_grid(self) -> Self:
        given = self.model_fields_set
        if not self.selection or given & {"data", "hold_out", "problems", "forest_sizes", "restrictions", "figures"}:
            for key in (key for key in ("forest_sizes", "seeds", "restrictions") if key not in given):
                raise InputError(f"{key}: this key is required.")
        for name in (name for name in self.figures if name.casefold() in OWN_FIGURES):
            raise InputError(f"figures: the name {name!r} is taken by one of mixedwood's own figures.")
        return self

    @property
    def named_classes(self) -> set[str]:
        return {name for classes in self.problems.values() for name in classes}


class _TextLoader(yaml.SafeLoader):
    """Leaves values as text for the keys to convert, so the subject 01 and the class `no` stay as written."""

    yaml_implicit_resolvers = {
        start: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for start, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"the key {key.value!r} is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def _read_yaml(path: Path) -> dict:
    try:
        with path.open("rb") as stream:
            content = yaml.load(stream, _TextLoader)
    except OSError as error:
        raise InputError(f"Cannot read the config {path}: {error.strerror}.") from error
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(content, dict):
        raise InputError(f"{path} holds no keys.")
    return content


def _overlay(base: object, top: object) -> object:
    if isinstance(base, dict) and isinstance(top, dict):
        return base | {key: _overlay(base.get(key), value) for key, value in top.items()}
    return top


def read_config(paths: Sequence[Path | str] = (), overrides: Mapping[str, object] | None = None) -> Config:
    """These files, each laid over the one before, and then `overrides`. config.yaml is read only if none is given."""
    paths = paths or [DEFAULT_FILE]
    content: object = {}
    for layer in [*(_read_yaml(Path(path)) for path in paths), dict(overrides or {})]:
        content = _overlay(content, layer)
    return validate(Config, content, ", ".join(map(str, paths)))
