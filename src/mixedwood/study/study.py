"""A config joined with its data: the cells to run, and the recipe that each is made from."""

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from mixedwood import __version__
from mixedwood.data.cohort import Cohort
from mixedwood.data.segments import Segments
from mixedwood.data.validation import validate
from mixedwood.errors import InputError, check_known, naming
from mixedwood.evaluation.analyses import Analysis
from mixedwood.evaluation.cross_validation import effort_of
from mixedwood.evaluation.design import Design
from mixedwood.io.files import checksum, is_one_of, write_text
from mixedwood.io.tables.counters import refuse_positions
from mixedwood.parallel.costs import Cost, Effort
from mixedwood.selection.options import VERSION as SELECTION_VERSION
from mixedwood.selection.options import selection_effort
from mixedwood.strategies.base.method import Method
from mixedwood.study.cells import (
    AnalysisCell,
    Cell,
    MethodCell,
    SelectionCell,
    cell_key,
    read_cell,
    segments_of_dataset,
    segments_of_selection,
)
from mixedwood.study.config import Config
from mixedwood.study.inputs import Inputs, all_segments, gather_inputs, naming_dataset
from mixedwood.study.jobs.snapshot import Snapshot, load_segments, save_segments
from mixedwood.study.output_files import PARTIAL

MAX_CELLS = 200_000


def _check_size(cells: int) -> None:
    if cells > MAX_CELLS:
        raise InputError(f"The grid has {cells:,} cells; the limit is {MAX_CELLS:,}.")


def choose_baseline(methods: Mapping[str, Method], wanted: str | None) -> str:
    """The restriction that the others are tested against: the config's, the individual forests, or the first."""
    return wanted if wanted and wanted in methods else max(methods, key=lambda name: methods[name].is_baseline)


class Study:
    """Building one checks everything that can be known before a cell runs.

    Attributes
    ----------
    cells : list of Cell
    recipes : dict
        By `cell.recipe`, all that a cell's numbers depend on but for its forest size and seed.
    problems : dict
        Each problem's classes. It is empty in a study of feature selection alone, or of several data sets.
    designs : dict
        By problem, what is held out and by what it is judged.
    methods : dict
        By problem, the restrictions that can be run under its splitter. `notes` tells of any others.
    analyses : dict
        By name and problem.
    parts : dict
        In a study of several data sets, each one's own study. The whole has the cells and recipes of them all.
    dataset : str or None
        Its name, if it is such a part.
    left_out : dict
        By restriction, why it cannot run on this part's data.
    """

    def __init__(self, config: Config, inputs: Inputs | None = None, dataset: str | None = None) -> None:
        self.config, self.results, self.dataset = config, config.results, dataset
        inputs = inputs or gather_inputs(config)
        self.inputs = inputs._replace(segments=all_segments(config, inputs)) if dataset is None else inputs
        self.parts: dict[str, Study] = {}
        self.left_out: dict[str, str] = {}
        self.recipes: dict[str, dict[str, Any]] = {}
        self.problems: dict[str, list[str]] = {}
        self.designs: dict[str, Design] = {}
        self.methods: dict[str, dict[str, Method]] = {}
        self.selections: dict[str, Segments] = {}
        self.cells: list[Cell] = []
        self.notes: list[str] = []
        self.forest_sizes = sorted(config.forest_sizes) or [0]  # as for any method that has no trees
        self.analyses: dict[tuple[str, str], Analysis] = {}
        self._efforts: dict[str, Effort] = {}
        if config.datasets:
            self._add_datasets()
        elif config.restrictions:
            self._add_restrictions()
        for name in config.selection:
            self._add_selection(name)
        if dataset is None:
            self._check_names()
            self._check_outputs()

    def _add_datasets(self) -> None:
        for name, config in self.config.parts.items():
            assert name
            with naming_dataset(name):
                self.parts[name] = part = Study(config, self.inputs, name)
            self.cells += part.cells
            self.recipes |= part.recipes
            _check_size(len(self.cells))
        for name in self.config.restrictions:
            if all(name in part.left_out for part in self.parts.values()):
                raise InputError(f"{name} can run on none of the data sets. {part.left_out[name]}")
        compared = {name for part in self.parts.values() for methods in part.methods.values() for name in methods}
        if (baseline := self.config.baseline) in self.config.restrictions.keys() - compared:
            raise InputError(f"baseline: {baseline} can run on none of the data sets. {' '.join(part.notes)}")

    @contextmanager
    def _checking(self, restriction: str) -> Iterator[None]:
        """A method that cannot run is an error, unless there are other data sets on which it may."""
        try:
            yield
        except InputError as error:
            if self.dataset is None:
                raise
            self.left_out.setdefault(restriction, str(error))

    def _keep(self, methods: dict[str, Method]) -> None:
        """Go on with those of these that have passed every check so far."""
        kept = {name: method for name, method in methods.items() if name not in self.left_out}
        if not kept:
            raise InputError(f"No method can run on it. {' '.join(dict.fromkeys(self.left_out.values()))}")
        self.config = self.config.model_copy(update={"restrictions": kept})

    def _add_recipe(self, cell: Cell, **settings: Any) -> None:
        segments = self.inputs.segments[cell.segments_name]
        recipe = {"data": segments.digest, "simulated": segments.simulated, **settings}
        self.recipes[cell.recipe] = json.loads(json.dumps(recipe))  # as it will read back from a cell

    def _fit_methods_to_the_data(self) -> None:
        methods, subjects = {}, np.unique(self.segments.subjects).tolist()
        for name, method in self.config.restrictions.items():
            with self._checking(name):
                with naming(f"restrictions.{name}"):
                    method.views_read(self.segments.views)
                    methods[name] = method.on(self.segments.views)
                methods[name].check(subjects, f"restrictions.{name}")
        self._keep(methods)

    def _add_restrictions(self) -> None:
        self.segments = self.inputs.segments[segments_of_dataset(self.dataset)]
        self._fit_methods_to_the_data()
        config = self.config
        self.problems = config.problems or {"all": self.segments.classes}
        analysis_seeds = sum(len(seeds) for _, seeds in config.analyses)
        cells_a_method = len(self.forest_sizes) * len(config.seeds) + analysis_seeds
        _check_size(len(self.problems) * len(config.restrictions) * cells_a_method)
        self._check_problems()
        for problem in self.problems:
            self._design(problem)
        self._keep(config.restrictions)
        for problem, methods in self.methods.items():
            self.methods[problem] = {name: method for name, method in methods.items() if name not in self.left_out}
            if not self.methods[problem]:
                raise InputError(f"No method can run on the problem {problem!r}.")
        self._add_notes()

        names = list(self.config.restrictions)
        axes: list[list] = [list(self.problems), self.forest_sizes, config.seeds, names]
        places = (MethodCell(*place, dataset=self.dataset) for place in product(*axes))
        self.grid = [place for place in places if place.restriction in self.methods[place.problem]]
        self.cells += dict.fromkeys(map(self.cell_for, self.grid))
        for problem, name in product(self.problems, names):
            self._add_method_recipe(MethodCell(problem, 0, 0, name, dataset=self.dataset))
        for analysis, seeds in config.analyses:
            self._add_analysis(analysis, seeds)

    def _design(self, problem: str) -> None:
        """Settle what is held out and judged by, and which methods can work with what that leaves them."""
        config, restrictions = self.config, self.config.restrictions
        with naming(f"problems.{problem}") if len(self.problems) > 1 else nullcontext():
            design = Design.choose(Cohort.of(self.segments, self.problems[problem]), config.hold_out, config.metric)
            methods = {name: method for name, method in restrictions.items() if design.splitter.suits(method)}
            unsuited = [name for name in restrictions if name not in methods]
            if not methods or (config.baseline in unsuited and self.dataset is None):
                raise InputError(design.why_unsuited(unsuited))
            for name, method in methods.items():
                with self._checking(name), naming(f"restrictions.{name}"):
                    method.check_splits(design.cohort, design.splits)
        self.designs[problem], self.methods[problem] = design, methods
        for analysis, _ in config.analyses:
            for name, method in self._analysed(analysis, problem).items():
                with self._checking(name), naming(analysis.name):
                    replace(analysis, metric=design.metric.name).check(design.cohort, method, design.splitter)

    def _analysed(self, analysis: Analysis, problem: str) -> dict[str, Method]:
        return self.config.restrictions if analysis.gives_own_cases else self.methods[problem]

    def _add_notes(self) -> None:
        notes = [f"{name} is left out of this data set. {cause}" for name, cause in self.left_out.items()]
        for name, method in self.config.restrictions.items():
            for view in sorted(set(method.dropped_views) & set(self.segments.views.sizes)):
                notes.append(f"With `select`, {name} sees the kept features alone, and so does without {view}.")
        for problem, design in self.designs.items():
            if unsuited := [name for name in self.config.restrictions if name not in self.methods[problem]]:
                notes.append(f"Left out of the errors and comparisons. {design.why_unsuited(unsuited)}")
        self.notes = list(dict.fromkeys(notes))

    def _add_method_recipe(self, cell: MethodCell | AnalysisCell, **further: Any) -> None:
        method = self.config.restrictions[cell.restriction]
        settings = {
            "classes": self.problems[cell.problem],
            **self.designs[cell.problem].settings,
            "restriction": method.options(),
        }
        if method.reads_epochs and self.segments.views.epochs:
            settings["epochs"] = self.segments.views.epochs.checksum
        self._add_recipe(cell, **method.versions(), **settings, **further)

    def _add_analysis(self, analysis: Analysis, seeds: list[int]) -> None:
        for problem, design in self.designs.items():
            self.analyses[analysis.name, problem] = analysis = replace(analysis, metric=design.metric.name)
            about = {"name": analysis.name, "version": analysis.version, "settings": asdict(analysis)}
            for name, method in self._analysed(analysis, problem).items():
                cells = [AnalysisCell(analysis.name, problem, seed, name, dataset=self.dataset) for seed in seeds]
                self.cells += cells
                size = analysis.forest_size(self.forest_sizes) if method.uses_trees else 0
                self._add_method_recipe(cells[0], analysis=about, forest_size=size)

    def baseline(self, problem: str) -> str:
        return choose_baseline(self.methods[problem], self.config.baseline)

    def cell_for(self, place: MethodCell) -> MethodCell:
        """The cell that gives this place of the grid its numbers. A size or seed that does not matter is 0."""
        method = self.config.restrictions[place.restriction]
        size, seed = place.forest_size if method.uses_trees else 0, place.seed if method.uses_seed else 0
        return MethodCell(place.problem, size, seed, place.restriction, dataset=self.dataset)

    def _check_problems(self) -> None:
        if len(self.segments.classes) < 2:
            raise InputError(f"The data has only the class {self.segments.classes[0]!r}.")
        for name, classes in self.problems.items():
            check_known("class", classes, self.segments.classes, f"problems.{name}")
        refuse_positions(self.segments, "List it under `ignore`.")

    def _check_names(self) -> None:
        problems = [problem for part in [self, *self.parts.values()] for problem in part.problems]
        if self.config.baseline:
            check_known("restriction", [self.config.baseline], self.config.restrictions, "baseline")
        for name, figure in self.config.figures.items():
            check_known("problem", figure.problems, problems, f"figures.{name}")
            check_known("restriction", figure.restrictions, self.config.restrictions, f"figures.{name}")

    def _add_selection(self, name: str) -> None:
        selection = self.config.selection[name]
        self.selections[name] = self.inputs.segments[segments_of_selection(name)]
        boosting = asdict(selection.boosting())
        for protocol in selection.protocols:
            cells = [SelectionCell(name, seed, protocol) for seed in selection.seeds or self.config.seeds]
            self.cells += cells
            settings = {"protocol": protocol, "boosting": boosting, "max_folds": selection.max_folds}
            self._add_recipe(cells[0], engine=SELECTION_VERSION, **settings)

    def reads(self, path: Path) -> bool:
        return is_one_of(path, self.inputs.files)

    def _check_outputs(self) -> None:
        partial = self.config.result_files(self.results / PARTIAL)
        for path in [*self.config.data_summary_files, *self.config.result_files(self.config.results), *partial]:
            if self.reads(path):
                raise InputError(f"{path} is an input, and the study would write over it. Move it, or set `results`.")

    def _effort(self, cell: Cell) -> Effort:
        if isinstance(cell, SelectionCell):
            selection = self.config.selection[cell.name]
            segments = self.selections[cell.name]
            return selection_effort(segments, cell.protocol, selection.boosting(), selection.max_folds)
        assert isinstance(cell, MethodCell | AnalysisCell)
        design = self.designs[cell.problem]
        cohort, splits = design.cohort, design.splits
        writing_the_cell = Effort(bytes=4000 * len(splits) + 500 * len(cohort.labels))
        method = self.config.restrictions[cell.restriction]
        with naming(f"restrictions.{cell.restriction}"):
            if isinstance(cell, AnalysisCell):
                return (
                    self.analyses[cell.analysis, cell.problem].effort(cohort, method, design.splitter)
                    + writing_the_cell
                )
            return effort_of(method, cohort, splits) + writing_the_cell

    def effort(self, cell: Cell) -> Effort:
        if cell.dataset in self.parts:
            with naming_dataset(cell.dataset):
                return self.parts[cell.dataset].effort(cell)
        if cell.recipe not in self._efforts:
            self._efforts[cell.recipe] = self._effort(cell)
        return self._efforts[cell.recipe]

    def forest_size(self, cell: Cell) -> int:
        """An analysis has it in its recipe, and a cell with no trees has 0."""
        return cell.place.get("forest_size") or self.recipes[cell.recipe].get("forest_size", 0)

    def cost(self, cell: Cell) -> Cost:
        return Cost.of(self.effort(cell), self.forest_size(cell))

    def key(self, cell: Cell) -> str:
        return cell_key(self.recipes[cell.recipe], cell.place)

    def read(self, cell: Cell, path: Path, skip: Collection[str] = ()) -> dict[str, Any]:
        """The cell's file, if it was made from today's data and config."""
        content = read_cell(path, skip)
        if cell_key(content["recipe"], content["place"]) != self.key(cell):
            raise InputError(f"The cell {path} has been replaced by one from other data or settings. Run again.")
        return content

    @property
    def settings(self) -> dict[str, Any]:
        """The config, less the keys that only say who does the work."""
        keys = self.config.model_dump(mode="json", exclude_unset=True, exclude={"threads", "dask", "pack"})
        return {key: value for key, value in keys.items() if value not in ({}, None)}

    @cached_property
    def fingerprint(self) -> str:
        """A checksum of all that the tables, figures and report depend on."""
        data = {
            name: [one.digest, one.notes, one.origin, one.extraction, one.recordings.tolist()]
            for name, one in self.inputs.segments.items()
        }
        # As text, since the order of the problems and restrictions is that of the tables' rows.
        return checksum([__version__, json.dumps(self.settings), self.recipes, data])

    def save(self, snapshot: Snapshot) -> None:
        """Save what jobs need. The config is there already, since a run saves it before it reads its recordings."""
        for name, segments in self.inputs.segments.items():
            save_segments(segments, snapshot.segments_file(name))
        for name, rule in {cell.recipe: cell.rule for cell in self.cells}.items():
            write_text(snapshot.recipe_file(name), json.dumps({"rule": rule, "recipe": self.recipes[name]}))
        inputs = {
            "files": list(map(str, self.inputs.files)),
            "recording_jobs": self.inputs.recording_jobs,
            "segments": list(self.inputs.segments),
        }
        write_text(snapshot.inputs_file, json.dumps(inputs))

    @classmethod
    def load(cls, snapshot: Snapshot) -> Study:
        config: Config = validate(Config, json.loads(snapshot.config_file.read_bytes()), str(snapshot.config_file))
        saved = json.loads(snapshot.inputs_file.read_bytes())
        segments = {name: load_segments(snapshot.segments_file(name)) for name in saved["segments"]}
        return cls(config, Inputs(list(map(Path, saved["files"])), saved["recording_jobs"], segments))
