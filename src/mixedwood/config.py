"""A study's config: its keys, and reading and checking it. docs/config.md describes each key."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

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
from mixedwood.errors import InputError, check_known
from mixedwood.strategies import STRATEGIES, Strategy

MAX_TREES, MAX_SEEDS = 1_000_000, 10_000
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
        place = ".".join(str(part) for part in fault["loc"] if isinstance(part, str) and part != "[key]")
        raise InputError(": ".join(filter(None, [source, place, cause]))) from None


def make_strategy(options: object) -> Strategy:
    """A checked strategy from a restriction as a config gives it, such as {"strategy": "ranked"}."""
    if not isinstance(options, Mapping) or "strategy" not in options:
        check_known("key", options if isinstance(options, Mapping) else [], _strategy_keys(*STRATEGIES.values()))
        raise InputError("a restriction needs a strategy, as in {strategy: ranked}.")
    name = str(options["strategy"])
    check_known("strategy", [name], STRATEGIES)
    check_known("key", options, _strategy_keys(STRATEGIES[name]))
    given = {key: value for key, value in options.items() if key != "strategy"}
    if isinstance(given.get("donors"), Iterable) and not isinstance(given["donors"], str | Mapping):
        given["donors"] = sorted(set(map(str, given["donors"])))
    return validate(STRATEGIES[name], given)


def _strategy_keys(*strategies: type[Strategy]) -> list[str]:
    return ["strategy", *(field.name for strategy in strategies for field in fields(strategy))]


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


class Data(Section):
    table: UserPath
    subject: str = "subject"
    label: str = "state"
    block: str = "block"
    ignore: list[str] = []


class Figure(Section):
    problems: Annotated[list[str], Distinct] = []
    restrictions: Annotated[list[str], Distinct] = []


class Dask(Section):
    cluster: Literal["local", "slurm"]
    workers: Annotated[int, Field(ge=1)] = 2
    timeout: Annotated[float, Field(gt=0)] = 3600
    partition: str | None = None
    account: str | None = None
    interface: str | None = None


class Config(Section):
    data: Data | None = None
    hold_out: HoldOut | None = None
    problems: Named[Annotated[list[str], Field(min_length=2), Distinct]] = {}
    forest_sizes: Annotated[list[ForestSize], Field(min_length=1), Distinct]
    seeds: Seeds
    restrictions: Named[Restriction]
    figures: Named[Figure] = {"errors": Figure()}
    threads: Annotated[int, Field(ge=1)] = 1
    dask: Dask | None = None
    results: Annotated[UserPath, AfterValidator(_check_folder)] = Path("results")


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
    paths = paths or ["config.yaml"]
    content: object = {}
    for layer in [*(_read_yaml(Path(path)) for path in paths), dict(overrides or {})]:
        content = _overlay(content, layer)
    return validate(Config, content, ", ".join(map(str, paths)))
