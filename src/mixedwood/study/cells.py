"""Cell files: one cross-validation's results, and what produced them. docs/outputs.md gives the format."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from mixedwood.errors import InputError
from mixedwood.io.files import checksum

FORMAT = 1
STUDY_DATA = "study"  # the name of the data set that all cells share, but for those of feature selection
METHOD_PARTS = {"versions", "recipe", "place", "totals", "subjects", "folds", "cases"}
ANALYSIS_PARTS = {"versions", "recipe", "place", "analysis"}
SELECTION_PARTS = {"versions", "recipe", "place", "folds", "cases", "features"}


class DamagedCell(InputError):
    """The file is cut off, or is no cell at all."""


class MethodCell(NamedTuple):
    """Numbers are text where they come from Snakemake's wildcards."""

    problem: str
    forest_size: int | str
    seed: int | str
    restriction: str

    @property
    def recipe(self) -> str:
        return f"cells/{self.problem}/{self.restriction}"

    @property
    def dataset(self) -> str:
        return STUDY_DATA

    @property
    def place(self) -> dict[str, int]:
        return {"forest_size": int(self.forest_size), "seed": int(self.seed)}

    def path(self, results: Path) -> str:
        return f"{results}/cells/{self.problem}/{self.forest_size}/{self.seed}/{self.restriction}.json"


class SelectionCell(NamedTuple):
    name: str
    seed: int | str
    protocol: str

    @property
    def recipe(self) -> str:
        return f"selection/{self.name}/{self.protocol}"

    @property
    def dataset(self) -> str:
        return selection_dataset(self.name)

    @property
    def place(self) -> dict[str, int]:
        return {"seed": int(self.seed)}

    def path(self, results: Path) -> str:
        return f"{results}/selection/{self.name}/{self.seed}/{self.protocol}.json"


class AnalysisCell(NamedTuple):
    analysis: str
    problem: str
    seed: int | str
    restriction: str

    @property
    def recipe(self) -> str:
        return f"analyses/{self.analysis}/{self.problem}/{self.restriction}"

    @property
    def dataset(self) -> str:
        return STUDY_DATA

    @property
    def place(self) -> dict[str, int]:
        return {"seed": int(self.seed)}

    def path(self, results: Path) -> str:
        return f"{results}/analyses/{self.analysis}/{self.problem}/{self.seed}/{self.restriction}.json"


Cell = MethodCell | SelectionCell | AnalysisCell
# Each kind of cell is made by the workflow's rule of this name. A profile may give each a partition of its own.
RULES = {MethodCell: "cell", SelectionCell: "selection_cell", AnalysisCell: "analysis_cell"}


def selection_dataset(name: str) -> str:
    return f"selection/{name}"


def cell_key(recipe: dict[str, Any], place: dict[str, int]) -> str:
    """Cells with the same key have the same numbers, whatever their problems and restrictions are called."""
    if recipe.get("select_engine") == 1:
        # Releases up to 0.4.0 stored this version by adding 1000 to the method's, and their cells keep their keys.
        recipe = recipe | {"engine": recipe["engine"] + 1000}
        del recipe["select_engine"]
    return checksum([recipe, place])


def _is_number(text: str) -> bool:
    return text.isdecimal() and text == str(int(text))


def cells_on_disk(results: Path, suffix: str) -> Iterator[tuple[Cell, Path]]:
    """Every file whose path is that of some cell."""
    for path in results.glob(f"cells/*/*/*/*{suffix}"):
        problem, size, seed = path.parts[-4:-1]
        if _is_number(size) and _is_number(seed):
            yield MethodCell(problem, int(size), int(seed), path.stem), path
    for path in results.glob(f"selection/*/*/*{suffix}"):
        name, seed = path.parts[-3:-1]
        if _is_number(seed):
            yield SelectionCell(name, int(seed), path.stem), path
    for path in results.glob(f"analyses/*/*/*/*{suffix}"):
        analysis, problem, seed = path.parts[-4:-1]
        if _is_number(seed):
            yield AnalysisCell(analysis, problem, int(seed), path.stem), path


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
