"""A config joined with its data: the grid of cells, and the recipe that each is made from."""

import json
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from mixedwood.cells import ENGINE, Cell, OutdatedCell, read_cell
from mixedwood.cohort import Cohort, HoldOut
from mixedwood.config import Config, validate
from mixedwood.costs import Cost, CostModel
from mixedwood.errors import InputError, check_known
from mixedwood.segments import Segments
from mixedwood.simulate import simulate_cohort

MAX_CELLS = 200_000


def _read_segments(config: Config) -> tuple[Segments, list[str]]:
    if config.data is None:
        return simulate_cohort(), []
    from mixedwood.table import read_table  # pyarrow is slow to import

    return read_table(config.data, {name for classes in config.problems.values() for name in classes})


class Study:
    """Building one checks everything that can be known before a job runs."""

    def __init__(self, config: Config) -> None:
        self.config, self.results = config, config.results
        self.segments, self.notes = _read_segments(config)
        self.digest = self.segments.digest()
        self.problems = config.problems or {"all": self.segments.classes}
        self.hold_out: HoldOut = config.hold_out or ("block" if len(self.segments.blocks) else "case")
        self._axes: list[list] = [
            list(self.problems),
            sorted(config.forest_sizes),
            config.seeds,
            list(config.restrictions),
        ]
        self._costs: dict[tuple[str, str], CostModel] = {}
        self.recipes = {pair: self._recipe(*pair) for pair in product(self.problems, config.restrictions)}
        self._check()

    def _check(self) -> None:
        if (count := prod(map(len, self._axes))) > MAX_CELLS:
            raise InputError(f"The grid has {count:,} cells; the limit is {MAX_CELLS:,}.")
        if len(self.segments.classes) < 2:
            raise InputError(f"The data has only the class {self.segments.classes[0]!r}.")
        for name, classes in self.problems.items():
            check_known("class", classes, self.segments.classes, f"problems.{name}")
            self.cohort(name).check(self.hold_out)
        for name, strategy in self.config.restrictions.items():
            strategy.check(np.unique(self.segments.subjects).tolist(), f"restrictions.{name}")
        for name, figure in self.config.figures.items():
            check_known("problem", figure.problems, self.problems, f"figures.{name}")
            check_known("restriction", figure.restrictions, self.config.restrictions, f"figures.{name}")

    def cohort(self, problem: str) -> Cohort:
        return Cohort.of(self.segments, self.problems[problem])

    @property
    def cells(self) -> list[Cell]:
        return [Cell(*place) for place in product(*self._axes)]

    def cost(self, cell: Cell) -> Cost:
        pair = cell.problem, cell.restriction
        if pair not in self._costs:
            self._costs[pair] = CostModel(self.cohort(pair[0]), self.config.restrictions[pair[1]], self.hold_out)
        return self._costs[pair].at(int(cell.forest_size))

    def _recipe(self, problem: str, restriction: str) -> dict[str, Any]:
        """All that a cell's numbers depend on, but for its forest size and seed."""
        return {
            "engine": ENGINE,
            "data": self.digest,
            "simulated": self.segments.simulated,
            "classes": self.problems[problem],
            "hold_out": self.hold_out,
            "restriction": json.loads(json.dumps(self.config.restrictions[restriction].options())),
        }

    def read(self, cell: Cell) -> dict[str, Any]:
        """The cell's file, if it was made from today's data and config."""
        path = cell.path(self.results)
        content = read_cell(path)
        made_for = content["recipe"], content["forest_size"], content["seed"]
        if made_for != (self.recipes[cell.problem, cell.restriction], cell.forest_size, cell.seed):
            raise OutdatedCell(f"The cell {path} was made from other data or settings. Delete it and run again.")
        return content

    def snapshot(self) -> dict[str, Any]:
        """What a job needs to build this study again, whatever has happened to the config file since."""
        config = self.config.model_dump(mode="json", exclude_unset=True, exclude={"threads", "dask"})
        return {"config": config, "data": self.digest, "engine": ENGINE}

    @classmethod
    def restore(cls, path: Path | str) -> "Study":
        snapshot = json.loads(Path(path).read_bytes())
        study = cls(validate(Config, snapshot["config"], str(path)))
        if study.digest != snapshot["data"]:
            raise InputError("The data changed during the run. Run again.")
        return study
