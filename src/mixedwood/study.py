"""A config joined with its data: the cells to run, and the recipe that each is made from."""

import json
from collections.abc import Collection
from dataclasses import asdict
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from mixedwood.cells import ENGINE, Cell, ForestCell, OutdatedCell, SelectionCell, read_cell
from mixedwood.cohort import Cohort, HoldOut
from mixedwood.config import Config, validate
from mixedwood.costs import Cost, CostModel, selection_cost
from mixedwood.errors import InputError, check_known
from mixedwood.segments import Segments
from mixedwood.sources import read_forest_data, read_selection_data

MAX_CELLS = 200_000


class Study:
    """Building one checks everything that can be known before a cell runs."""

    def __init__(self, config: Config) -> None:
        self.config, self.results = config, config.results
        self.datasets: dict[str, Segments] = {}  # by checksum
        self.recipes: dict[str, dict[str, Any]] = {}  # all that a cell's numbers depend on, but for its place
        self.problems: dict[str, list[str]] = {}
        self.forest_cells: list[ForestCell] = []
        self.selections: dict[str, Segments] = {}
        self.selection_cells: list[SelectionCell] = []
        self._costs: dict[str, CostModel] = {}
        if config.restrictions:
            self._add_forests()
        for name in config.selection:
            self._add_selection(name)
        self.cells: list[Cell] = [*self.forest_cells, *self.selection_cells]

    def _add_recipe(self, name: str, segments: Segments, **content: Any) -> None:
        self.datasets[segments.digest] = segments
        recipe = {"engine": ENGINE, "data": segments.digest, "simulated": segments.simulated, **content}
        self.recipes[name] = json.loads(json.dumps(recipe))  # as it will read back from a cell

    def _add_forests(self) -> None:
        config = self.config
        self.segments = segments = read_forest_data(config)
        self.problems = config.problems or {"all": segments.classes}
        self.hold_out: HoldOut = config.hold_out or ("block" if len(segments.blocks) else "case")
        axes: list[list] = [list(self.problems), sorted(config.forest_sizes), config.seeds, list(config.restrictions)]
        if (count := prod(map(len, axes))) > MAX_CELLS:
            raise InputError(f"The grid has {count:,} cells; the limit is {MAX_CELLS:,}.")
        self._check_forests()
        self.forest_cells = [ForestCell(*place) for place in product(*axes)]
        for (problem, classes), (name, strategy) in product(self.problems.items(), config.restrictions.items()):
            recipe = ForestCell(problem, 0, 0, name).recipe
            self._add_recipe(recipe, segments, classes=classes, hold_out=self.hold_out, restriction=strategy.options())

    def _check_forests(self) -> None:
        if len(self.segments.classes) < 2:
            raise InputError(f"The data has only the class {self.segments.classes[0]!r}.")
        for name, classes in self.problems.items():
            check_known("class", classes, self.segments.classes, f"problems.{name}")
            self.cohort(name).check(self.hold_out)
        subjects = np.unique(self.segments.subjects).tolist()
        for name, strategy in self.config.restrictions.items():
            strategy.check(subjects, f"restrictions.{name}")
        for name, figure in self.config.figures.items():
            check_known("problem", figure.problems, self.problems, f"figures.{name}")
            check_known("restriction", figure.restrictions, self.config.restrictions, f"figures.{name}")

    def _add_selection(self, name: str) -> None:
        selection = self.config.selection[name]
        self.selections[name] = segments = read_selection_data(name, selection)
        for protocol in selection.protocols:
            cells = [SelectionCell(name, seed, protocol) for seed in selection.seeds or self.config.seeds]
            self.selection_cells += cells
            options = asdict(selection.boosting())
            self._add_recipe(
                cells[0].recipe, segments, protocol=protocol, boosting=options, max_folds=selection.max_folds
            )

    def cohort(self, problem: str) -> Cohort:
        return Cohort.of(self.segments, self.problems[problem])

    def cost(self, cell: Cell) -> Cost:
        if isinstance(cell, SelectionCell):
            selection = self.config.selection[cell.name]
            return selection_cost(self.selections[cell.name], cell.protocol, selection.boosting(), selection.max_folds)
        if cell.recipe not in self._costs:
            strategy = self.config.restrictions[cell.restriction]
            self._costs[cell.recipe] = CostModel(self.cohort(cell.problem), strategy, self.hold_out)
        return self._costs[cell.recipe].at(int(cell.forest_size))

    def read(self, cell: Cell, skip: Collection[str] = ()) -> dict[str, Any]:
        """The cell's file, if it was made from today's data and config."""
        path = cell.path(self.results)
        content = read_cell(path, skip)
        if (content["recipe"], content["place"]) != (self.recipes[cell.recipe], cell.place):
            raise OutdatedCell(f"The cell {path} was made from other data or settings. Delete it and run again.")
        return content

    def snapshot(self) -> dict[str, Any]:
        """What a job needs to build this study again, whatever has happened to the config file since."""
        config = self.config.model_dump(mode="json", exclude_unset=True, exclude={"threads", "dask"})
        return {"config": config, "data": list(self.datasets), "engine": ENGINE}

    @classmethod
    def restore(cls, path: Path | str) -> "Study":
        snapshot = json.loads(Path(path).read_bytes())
        study = cls(validate(Config, snapshot["config"], str(path)))
        if list(study.datasets) != snapshot["data"]:
            raise InputError("The data changed during the run. Run again.")
        return study
