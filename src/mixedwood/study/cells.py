"""Cell files: one cross-validation's results, and what produced them. docs/outputs.md gives the format."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import msgspec

from mixedwood.errors import InputError
from mixedwood.io.files import checksum

FORMAT = 1
STUDY_DATA = "study"  # the name of the data set that all cells share, but for those of feature selection
METHOD_PARTS = {"versions", "recipe", "place", "totals", "subjects", "folds", "cases"}
ANALYSIS_PARTS = {"versions", "recipe", "place", "analysis"}
SELECTION_PARTS = {"versions", "recipe", "place", "folds", "cases", "features"}
NUMBERS = ("forest_size", "seed")  # the fields that make a cell's place


class DamagedCell(InputError):
    """The file is cut off, or is no cell at all."""


@dataclass(frozen=True)
class Cell:
    """Its fields are the parts of its path, in order. Numbers are text where they come from Snakemake's wildcards."""

    folder: ClassVar[str]
    rule: ClassVar[str]  # of the workflow; a profile may give each a partition of its own

    @cached_property
    def parts(self) -> dict[str, str]:
        return {field.name: str(getattr(self, field.name)) for field in fields(self)}

    @cached_property
    def recipe(self) -> str:
        """The name of all that it shares with the cells of other sizes and seeds."""
        return "/".join([self.folder, *(part for name, part in self.parts.items() if name not in NUMBERS)])

    @cached_property
    def place(self) -> dict[str, int]:
        return {name: int(part) for name, part in self.parts.items() if name in NUMBERS}

    @property
    def dataset(self) -> str:
        return STUDY_DATA

    def path(self, results: Path) -> str:
        return f"{results}/{self.folder}/{'/'.join(self.parts.values())}.json"


@dataclass(frozen=True)
class MethodCell(Cell):
    folder, rule = "cells", "cell"

    problem: str
    forest_size: int | str
    seed: int | str
    restriction: str


@dataclass(frozen=True)
class AnalysisCell(Cell):
    folder, rule = "analyses", "analysis_cell"

    analysis: str
    problem: str
    seed: int | str
    restriction: str


@dataclass(frozen=True)
class SelectionCell(Cell):
    folder, rule = "selection", "selection_cell"

    name: str
    seed: int | str
    protocol: str

    @property
    def dataset(self) -> str:
        return selection_dataset(self.name)


KINDS: list[type[Cell]] = [MethodCell, AnalysisCell, SelectionCell]


def selection_dataset(name: str) -> str:
    return f"selection/{name}"


def cell_key(recipe: dict[str, Any], place: dict[str, int]) -> str:
    """Cells with the same key have the same numbers, whatever their problems and restrictions are called."""
    if recipe.get("select_engine") == 1:
        # Releases up to 0.4.0 stored this version by adding 1000 to the method's, and their cells keep their keys.
        recipe = recipe | {"engine": recipe["engine"] + 1000}
        del recipe["select_engine"]
    return checksum([recipe, place])


def cells_on_disk(results: Path, suffix: str) -> Iterator[tuple[Cell, Path]]:
    """Every file whose path is that of some cell."""
    for kind in KINDS:
        names = [field.name for field in fields(kind)]
        for path in results.glob(f"{kind.folder}{'/*' * len(names)}{suffix}"):
            parts = dict(zip(names, [*path.parts[-len(names) : -1], path.stem], strict=True))
            if all(re.fullmatch("0|[1-9][0-9]*", parts[name]) for name in NUMBERS if name in parts):
                yield kind(*(int(part) if name in NUMBERS else part for name, part in parts.items())), path


def log_path(cell: Cell, results: Path) -> str:
    return cell.path(results / "logs").removesuffix(".json") + ".log"


def read_cell(path: Path | str, skip: Collection[str] = ()) -> dict[str, Any]:
    """The parts in `skip` are checked for damage but not built, which takes a tenth of the time."""
    try:
        parts = msgspec.json.decode(Path(path).read_bytes(), type=dict[str, msgspec.Raw])
        content = {name: msgspec.json.decode(part) for name, part in parts.items() if name not in skip}
        version = int(content["format"])
    except OSError as error:
        raise InputError(f"Cannot read the cell {path}: {error.strerror}.") from error
    except (msgspec.DecodeError, ValueError, TypeError, KeyError) as error:
        raise DamagedCell(f"The cell {path} is cut off or damaged.") from error
    if version != FORMAT:
        raise InputError(f"The cell {path} has format {version}; this release reads {FORMAT}. Upgrade mixedwood.")
    if not any(parts.keys() >= wanted for wanted in (METHOD_PARTS, SELECTION_PARTS, ANALYSIS_PARTS)):
        raise DamagedCell(f"The cell {path} lacks some of its parts.")
    return content


def read_key(path: Path | str) -> str:
    """The `cell_key` of the cell in this file."""
    content = read_cell(path, skip=("folds", "cases"))
    return cell_key(content["recipe"], content["place"])
