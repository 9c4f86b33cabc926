"""A config joined with its data: the cells to run, and the recipe that each is made from."""

import json
from collections.abc import Collection
from dataclasses import asdict
from functools import cached_property
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from mixedwood import __version__
from mixedwood.data.cohort import Cohort, HoldOut
from mixedwood.data.segments import Segments
from mixedwood.errors import InputError, check_known
from mixedwood.io.files import checksum, is_one_of
from mixedwood.study.cells import (
    ENGINE,
    FOREST_DATA,
    Cell,
    ForestCell,
    SelectionCell,
    cell_key,
    read_cell,
    selection_dataset,
)
from mixedwood.study.config import Config
from mixedwood.study.costs import Cost, CostModel, selection_cost
from mixedwood.study.inputs import Inputs, all_datasets, gather_inputs
from mixedwood.study.output_files import data_summary_files, result_files

MAX_CELLS = 200_000


class Study:
    """Building one checks everything that can be known before a cell runs."""

    def __init__(self, config: Config, inputs: Inputs | None = None) -> None:
        self.config, self.results = config, config.results
        self.inputs = inputs or gather_inputs(config)
        self.datasets = all_datasets(config, self.inputs)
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
        self._check_outputs()

    def reads(self, path: Path) -> bool:
        return is_one_of(path, self.inputs.files)

    def _check_outputs(self) -> None:
        partial = result_files(self.config, self.results / "partial")
        for path in [*data_summary_files(self.config), *result_files(self.config), *partial]:
            if self.reads(path):
                raise InputError(f"{path} is an input, and the study would write over it. Move it, or set `results`.")

    def _add_recipe(self, name: str, segments: Segments, **content: Any) -> None:
        recipe = {"engine": ENGINE, "data": segments.digest, "simulated": segments.simulated, **content}
        self.recipes[name] = json.loads(json.dumps(recipe))  # as it will read back from a cell

    def _add_forests(self) -> None:
        config = self.config
        self.segments = segments = self.datasets[FOREST_DATA]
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
        self.selections[name] = segments = self.datasets[selection_dataset(name)]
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

    def key(self, cell: Cell) -> str:
        return cell_key(self.recipes[cell.recipe], cell.place)

    def read(self, cell: Cell, path: Path, skip: Collection[str] = ()) -> dict[str, Any]:
        """The cell's file, if it was made from today's data and config."""
        content = read_cell(path, skip)
        if (content["recipe"], content["place"]) != (self.recipes[cell.recipe], cell.place):
            raise InputError(f"The cell {path} has been replaced by one from other data or settings. Run again.")
        return content

    @property
    def settings(self) -> dict[str, Any]:
        """The config, less the keys that only say who does the work."""
        return self.config.model_dump(mode="json", exclude_unset=True, exclude={"threads", "dask"})

    @cached_property
    def fingerprint(self) -> str:
        """A checksum of all that the tables, figures and report depend on."""
        data = {name: [one.digest, one.notes, one.extraction] for name, one in self.datasets.items()}
        # As text, since the order of the problems and restrictions is that of the tables' rows.
        return checksum([__version__, json.dumps(self.settings), self.recipes, data])
