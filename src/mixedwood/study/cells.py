"""Cell files: one cross-validation's results, and what produced them. docs/outputs.md gives the format."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, ClassVar

import msgspec

from mixedwood.errors import InputError
from mixedwood.io.files import checksum

FORMAT = 1
DATASETS = "datasets"  # in a study of several, each has a folder of its own under this one
METHOD_PARTS = {"versions", "recipe", "place", "totals", "subjects", "folds", "cases"}
ANALYSIS_PARTS = {"versions", "recipe", "place", "analysis"}
SELECTION_PARTS = {"versions", "recipe", "place", "folds", "cases", "features"}
NUMBERS = ("forest_size", "seed")  # the fields that make a cell's place


class DamagedCell(InputError):
    """The file is cut off, or is no cell at all."""


@dataclass(frozen=True)
class Cell:
    """A subclass's fields are the parts of its path. Numbers are text where they come from Snakemake's wildcards."""

    folder: ClassVar[str]
    rule: ClassVar[str]  # of the workflow; a profile may give each a partition of its own
    dataset: str | None = field(default=None, kw_only=True)  # its name under `datasets`

    @classmethod
    def part_names(cls) -> list[str]:
        return [one.name for one in fields(cls) if not one.kw_only]

    @cached_property
    def parts(self) -> dict[str, str]:
        return {name: str(getattr(self, name)) for name in self.part_names()}

    @property
    def _top(self) -> str:
        return self.folder if self.dataset is None else f"{DATASETS}/{self.dataset}/{self.folder}"

    @cached_property
    def recipe(self) -> str:
        """The name of all that it shares with the cells of other sizes and seeds."""
        return "/".join([self._top, *(part for name, part in self.parts.items() if name not in NUMBERS)])

    @cached_property
    def place(self) -> dict[str, int]:
        return {name: int(part) for name, part in self.parts.items() if name in NUMBERS}

    @property
    def segments_name(self) -> str:
        return segments_of_dataset(self.dataset)

    def path(self, results: Path) -> str:
        return f"{results}/{self._top}/{'/'.join(self.parts.values())}.json"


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
    def segments_name(self) -> str:
        return segments_of_selection(self.name)


KINDS: list[type[Cell]] = [MethodCell, AnalysisCell, SelectionCell]


def segments_of_dataset(name: str | None) -> str:
    """The name under which a run keeps those segments. The data of a study that has only one set has no name."""
    return "study" if name is None else f"{DATASETS}/{name}"


def segments_of_selection(name: str) -> str:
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
    folders = {None: results} | {folder.name: folder for folder in results.glob(f"{DATASETS}/*/")}
    for (dataset, folder), kind in product(folders.items(), KINDS):
        names = kind.part_names()
        for path in folder.glob(f"{kind.folder}{'/*' * len(names)}{suffix}"):
            parts = dict(zip(names, [*path.parts[-len(names) : -1], path.stem], strict=True))
            if all(re.fullmatch("0|[1-9][0-9]*", parts[name]) for name in NUMBERS if name in parts):
                values = (int(part) if name in NUMBERS else part for name, part in parts.items())
                yield kind(*values, dataset=dataset), path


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
