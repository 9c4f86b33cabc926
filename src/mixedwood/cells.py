"""Cell files: one jackknife's results, and what produced them. docs/outputs.md gives the format."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mixedwood.cohort import Cohort
from mixedwood.errors import InputError

if TYPE_CHECKING:
    from mixedwood.crossval import Outcome

FORMAT = 1
# Raise this in a release that changes any cell's numbers: every study then redoes its cells.
ENGINE = 1


class OutdatedCell(InputError):
    """The file is sound, but the data or config have changed since."""


class ForestCell(NamedTuple):
    """Numbers are text where they come from Snakemake's wildcards."""

    problem: str
    forest_size: int | str
    seed: int | str
    restriction: str

    @property
    def recipe(self) -> str:
        return f"cells/{self.problem}/{self.restriction}"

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
    def place(self) -> dict[str, int]:
        return {"seed": int(self.seed)}

    def path(self, results: Path) -> str:
        return f"{results}/selection/{self.name}/{self.seed}/{self.protocol}.json"


Cell = ForestCell | SelectionCell


def log_path(cell: Cell, results: Path) -> str:
    return cell.path(results / "logs").removesuffix(".json") + ".log"


def describe(cohort: Cohort, outcome: "Outcome") -> dict[str, dict[str, list]]:
    """The results as three tables, each a dict of columns."""
    searches, wrong = outcome.searches, outcome.predicted != cohort.labels
    return {
        "subjects": {
            "name": cohort.subjects,
            "cases": np.diff(cohort.starts).tolist(),
            "errors": np.add.reduceat(wrong, cohort.starts[:-1], dtype=int).tolist(),
        },
        "folds": {
            "subject": [one.fold.subject for one in searches],
            "donors": [one.donors for one in searches],
            "alpha": [one.alpha for one in searches],
            "inner_cases": [one.inner_cases for one in searches],
            "inner_errors": [one.inner_errors for one in searches],
            "ties": [one.ties for one in searches],
        },
        "cases": {
            "row": cohort.rows.tolist(),
            "fold": outcome.fold.tolist(),
            "label": cohort.labels.tolist(),
            "predicted": outcome.predicted.tolist(),
            "votes": outcome.votes.round(4).tolist(),
        },
    }


def read_cell(path: Path | str) -> dict[str, Any]:
    try:
        content = json.loads(Path(path).read_bytes())
        version = content["format"]
    except OSError as error:
        raise InputError(f"Cannot read the cell {path}: {error.strerror}.") from error
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"The cell {path} is cut off or damaged. Delete it and run again.") from error
    if version != FORMAT:
        raise InputError(f"The cell {path} has format {version}; this release reads {FORMAT}. Upgrade mixedwood.")
    return content
