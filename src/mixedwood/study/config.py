"""A study's config: its keys, and reading and checking it. docs/config.md describes each key."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

import yaml
from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, PlainValidator, model_validator

from mixedwood.data.validation import Count, Distinct, ForestSize, Section, Text, UserPath, validate
from mixedwood.errors import InputError, check_known
from mixedwood.evaluation.analyses import Analysis
from mixedwood.evaluation.analyses.calibration import Calibration
from mixedwood.evaluation.analyses.importance import Importance
from mixedwood.evaluation.analyses.permutation import Permutation
from mixedwood.evaluation.metrics import METRICS
from mixedwood.evaluation.splitters import SPLITTERS, Splitter, make_splitter
from mixedwood.features.settling import check_settings
from mixedwood.io.settings import Dask, Recordings, SelectionTable, Table
from mixedwood.selection.options import Boosting, Protocol
from mixedwood.strategies.base.method import Method
from mixedwood.strategies.restrictions import make_method
from mixedwood.study import output_files as outputs
from mixedwood.study.cells import DATASETS

DEFAULT_FILE = Path("config.yaml")
MAX_SEEDS = 10_000
MAX_PERMUTATIONS = 100_000
Item = TypeVar("Item")


def _check_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.+-]*", name) or len(name.encode()) > 100:
        raise InputError(
            f"the name {name!r} cannot be part of a path. "
            "Use up to 100 letters, digits and _ . + -, starting with a letter or digit."
        )
    return name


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


Name = Annotated[str, AfterValidator(_check_name)]
Named = Annotated[dict[Name, Item], Field(min_length=1), AfterValidator(_check_names)]
SeedCount: Any = Annotated[int, Field(ge=1, le=MAX_SEEDS)]
Seeds = Annotated[
    list[Annotated[int, Field(ge=0)]],
    Field(min_length=1, max_length=MAX_SEEDS),
    Distinct,
    BeforeValidator(_count_to_list, json_schema_input_type=int | list[int]),
]
Restriction = Annotated[
    Method,
    PlainValidator(make_method, json_schema_input_type=dict[str, Any]),
    PlainSerializer(lambda method: method.options()),
]
SplitterName: Any = Literal[tuple(SPLITTERS)]
HoldOut = Annotated[
    Splitter,
    PlainValidator(make_splitter, json_schema_input_type=SplitterName | dict[str, Any]),
    PlainSerializer(lambda splitter: splitter.options()),
]
MetricName: Any = Literal[tuple(METRICS)]


def _make_data(content: object) -> Table | Recordings:
    if isinstance(content, Table | Recordings):
        return content
    if isinstance(content, dict) and "table" not in content:
        check_known("key", content, Table.model_fields | Recordings.model_fields)
        if content.keys() & {"recordings", "bids", "moabb"}:
            data: Recordings = validate(Recordings, content)
            check_settings(data)
            return data
    return validate(Table, content)


Data = Annotated[Table | Recordings, BeforeValidator(_make_data)]
Problems = Named[Annotated[list[Text], Field(min_length=2), Distinct]]


class Dataset(Section):
    """One of several. A config gives the keys of its `data` beside the other two."""

    data: Data
    problems: Problems = {}
    hold_out: HoldOut | None = None

    @classmethod
    def from_keys(cls, content: object) -> Dataset:
        keys: dict[str, Any] = validate(dict[str, Any], content)
        check_known("key", keys, [*Table.model_fields, *Recordings.model_fields, "problems", "hold_out"])
        own = {key: keys.pop(key) for key in ("problems", "hold_out") if key in keys}
        return validate(cls, own | {"data": _make_data(keys)})

    def as_keys(self) -> dict[str, Any]:
        keys = self.model_dump(mode="json", exclude_unset=True)
        return keys.pop("data") | keys


FlatDataset = Annotated[
    Dataset, PlainValidator(Dataset.from_keys, json_schema_input_type=dict[str, Any]), PlainSerializer(Dataset.as_keys)
]


class Selection(SelectionTable):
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


class Config(Section):
    data: Data | None = None
    datasets: Named[FlatDataset] = {}
    hold_out: HoldOut | None = None
    metric: MetricName | None = None
    problems: Problems = {}
    forest_sizes: Annotated[list[ForestSize], Field(min_length=1), Distinct] = []
    seeds: Seeds = [1]
    restrictions: Named[Restriction] = {}
    baseline: str | None = None
    calibration: Annotated[list[Annotated[int, Field(ge=0)]], Distinct] = []
    permutations: Annotated[int, Field(ge=0, le=MAX_PERMUTATIONS)] = 0
    importance: bool = False
    figures: Named[Figure] = {"errors": Figure()}
    selection: Named[Selection] = {}
    pack: bool = False
    threads: Count = 1
    dask: Dask | None = None
    results: Annotated[UserPath, AfterValidator(_check_folder)] = Path("results")

    @model_validator(mode="after")
    def _has_a_whole_grid(self) -> Self:
        given, methods = self.model_fields_set, self.restrictions.values()
        if self.data and self.datasets:
            raise InputError("give `data` or `datasets`, not both.")
        keys_of_a_grid = {"data", "datasets", "hold_out", "metric", "problems", "forest_sizes", "figures", "baseline"}
        required = {
            "restrictions": not self.selection or given & keys_of_a_grid or self.analyses,
            "forest_sizes": any(method.uses_trees for method in methods),
            "seeds": any(method.uses_seed for method in methods),
        }
        for key, is_required in required.items():
            if is_required and key not in given:
                raise InputError(f"{key}: this key is required.")
        for name in self.figures:
            over_time = [figure for part in self.parts.values() for figure in part._over_time]
            if name.casefold() in {*outputs.OWN_FIGURES, *over_time, *(one.name for one, _ in self.analyses)}:
                raise InputError(f"figures: the name {name!r} is taken by one of mixedwood's own figures.")
        return self

    def _part(self, name: str) -> Config:
        dataset = self.datasets[name]
        problems = dataset.problems or self.problems
        figures = {}
        for title, figure in self.figures.items():
            own = [problem for problem in figure.problems if problem in (problems or ["all"])]
            if own or not figure.problems:
                figures[title] = figure.model_copy(update={"problems": own})
        changes = {
            "data": dataset.data,
            "problems": problems,
            "hold_out": dataset.hold_out or self.hold_out,
            "figures": figures,
            "results": self.results / DATASETS / name,
        }
        return self.model_copy(update=changes | {"datasets": {}, "selection": {}})

    @property
    def parts(self) -> dict[str | None, Config]:
        """By its name under `datasets`, the config of each data set's own study. Without that key, this is the one."""
        if self.datasets:
            return {name: self._part(name) for name in self.datasets}
        return {None: self} if self.restrictions else {}

    @property
    def analyses(self) -> list[tuple[Analysis, list[int]]]:
        """The analyses that are asked for, with the seeds of their cells."""
        wanted: list[tuple[Analysis, list[int]]] = []
        if self.permutations:
            wanted.append((Permutation(seed=self.seeds[0]), Permutation.cells_for(self.permutations)))
        if self.calibration:
            wanted.append((Calibration(cases_per_class=sorted(self.calibration)), self.seeds))
        if self.importance:
            wanted.append((Importance(), self.seeds[:1]))
        return wanted

    @property
    def follows_time(self) -> bool:
        return self.hold_out is not None and self.hold_out.follows_time

    @property
    def _over_time(self) -> list[str]:
        return [outputs.OVER_TIME] if self.follows_time else []

    @property
    def data_summary_files(self) -> list[Path]:
        files = [self.results / outputs.DATA_SUMMARY]
        for part in self.parts.values():
            if isinstance(part.data, Recordings):
                files += [part.results / file for file in outputs.OF_RECORDINGS]
        return files

    def result_files(self, folder: Path) -> list[Path]:
        files = [outputs.REPORT, outputs.METHODS_PARAGRAPH, outputs.REFERENCES]
        if self.datasets:
            files += outputs.OF_DATASETS
            for name in self.datasets:
                files += self._part(name).result_files(Path(DATASETS, name))
        elif self.restrictions:
            files += [*outputs.OF_METHODS, *map(outputs.table_file, self._over_time)]
            files += outputs.figure_files([*self.figures, *self._over_time])
            for analysis, _ in self.analyses:
                files.append(outputs.table_file(analysis.name))
                files += outputs.figure_files([analysis.name] if analysis.has_figure else [])
        if self.selection:
            files += outputs.OF_SELECTION
        return [folder / file for file in files]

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


def overlay(base: object, top: object) -> object:
    if isinstance(base, dict) and isinstance(top, dict):
        return base | {key: overlay(base.get(key), value) for key, value in top.items()}
    return top


def read_config(paths: Sequence[Path | str] = (), overrides: Mapping[str, object] | None = None) -> Config:
    """These files, each laid over the one before, and then `overrides`. config.yaml is read only if none is given."""
    paths = paths or [DEFAULT_FILE]
    content: object = {}
    for layer in [*(_read_yaml(Path(path)) for path in paths), dict(overrides or {})]:
        content = overlay(content, layer)
    return validate(Config, content, ", ".join(map(str, paths)))


def read_overrides(entries: Sequence[str]) -> dict[str, Any]:
    """Read `--config key=value` as Snakemake does. A value is YAML whose scalars stay text for the keys to convert."""
    overrides: Any = {}
    for entry in entries:
        key, equals, text = entry.partition("=")
        if not equals or not re.fullmatch(r"[\w-]+", key):
            raise InputError(f"--config: {entry!r} should read key=value, as in seeds=2 or 'data={{rate: 100}}'.")
        try:
            value = yaml.load(text, yaml.BaseLoader)
        except yaml.YAMLError:
            value = text
        overrides = overlay(overrides, {key: value})
    return overrides
