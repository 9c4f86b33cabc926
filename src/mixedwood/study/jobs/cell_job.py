"""What a job does to make a cell, or a pack of them. It imports NumPy, Numba and little else."""

import fcntl
import json
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, redirect_stderr, redirect_stdout, suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numba
import numpy as np

from mixedwood import __version__
from mixedwood.data.cohort import Cohort
from mixedwood.data.segments import Segments
from mixedwood.data.splits import Split
from mixedwood.errors import InputError, listing, naming
from mixedwood.evaluation.analyses import ANALYSES
from mixedwood.evaluation.cross_validation import cross_validate
from mixedwood.evaluation.splitters import SPLITTERS, make_splitter
from mixedwood.forest.forests import Forests, SharedForests
from mixedwood.forest.task import Task
from mixedwood.io.files import read_log, write_text
from mixedwood.kernel.jit import CACHE
from mixedwood.parallel.workers import Workers, threads
from mixedwood.simulate import simulate_cohort
from mixedwood.strategies.base.method import METHODS, Method
from mixedwood.strategies.restrictions import method_of
from mixedwood.study.cells import FORMAT, AnalysisCell, MethodCell, SelectionCell, cell_key, read_key
from mixedwood.study.jobs.cell_content import describe
from mixedwood.study.jobs.logs import FINISHED, announce_cell, logged, sign_off
from mixedwood.study.jobs.snapshot import load_segments

# A recipe's other keys say what the cases and their splits are. Cells that agree in all of those can share work.
OF_THE_METHOD = {"restriction", "engine", "select_engine", "analysis", "forest_size"}


def _compile_forests() -> None:
    tiny = simulate_cohort(subject_sizes=[5, 5])
    cohort = Cohort.of(tiny, tiny.classes)
    cross_validate(Task(cohort, forest_size=1, seed=0), METHODS["ranked"](), SPLITTERS["case"]().splits(cohort))


def _compile_boosting() -> None:
    from mixedwood.kernel.boosting import boost, sort_features

    boost(sort_features(np.eye(2), np.arange(2)), np.arange(2), np.ones((1, 2), bool), 1)


def _compile_once(compile_by_running: Callable[[], None]) -> None:
    """Of jobs that start together, one compiles the kernel while the others wait for it."""
    ready = CACHE / f"{compile_by_running.__name__}.done"
    if ready.exists():
        return
    # Without a writable cache or file locks, each job compiles as it goes.
    with suppress(OSError), ready.with_suffix(".lock").open("w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        if not ready.exists():
            print("Compiling the kernel for this kind of CPU.", flush=True)
            compile_by_running()
            ready.touch()


def start_workers(dask: str | None, cores: int, minutes: int, megabytes: int) -> AbstractContextManager[Workers]:
    """Threads, or the workers of the config's `dask` section, given as JSON."""
    if not dask:
        return nullcontext(threads(cores))
    from mixedwood.io.settings import Dask
    from mixedwood.parallel.dask_clusters import dask_workers

    return dask_workers(Dask.model_validate_json(dask), cores, minutes, megabytes, Path(".snakemake/dask"))


class CellMaker:
    """Makes cells one after another. Those of one problem share what they can."""

    def __init__(self, workers: Workers, new_forests: Callable[[Cohort], Forests] = Forests) -> None:
        self.workers, self.new_forests = workers, new_forests
        self._load_segments = lru_cache(maxsize=1)(load_segments)
        # Those of the cell before, with all that they follow from.
        self._task: Task | None = None
        self._splits: list[Split] = []
        self._design: dict = {}

    def _prepare(self, segments: Segments, recipe: dict, forest_size: int, seed: int) -> tuple[Task, Method]:
        method = method_of(recipe["restriction"])
        if method.on(segments.views).uses_trees:
            _compile_once(_compile_forests)
        design = {key: value for key, value in recipe.items() if key not in OF_THE_METHOD}
        if self._task is None or design != self._design:
            if not method.reads_epochs:  # its recipe has no checksum of them, so it must not see them
                segments = replace(segments, views=replace(segments.views, epochs=None))
            cohort = Cohort.of(segments, recipe["classes"], recipe.get("balanced", False))
            self._splits, self._design = make_splitter(recipe["hold_out"]).splits(cohort), design
            self._task = Task(cohort, forest_size, seed, self.workers, self.new_forests(cohort))
        self._task = self._task.at(forest_size, seed)
        return self._task, method

    def _cross_validate(self, segments: Segments, recipe: dict, forest_size: int, seed: int) -> dict:
        task, method = self._prepare(segments, recipe, forest_size, seed)
        return describe(task.cohort, cross_validate(task, method, self._splits))

    def _analyse(self, segments: Segments, recipe: dict, seed: int) -> dict:
        analysis = ANALYSES[recipe["analysis"]["name"]](**recipe["analysis"]["settings"])
        task, method = self._prepare(segments, recipe, recipe["forest_size"], seed)
        # A task keeps its forests' votes, and those of an analysis would serve no other cell.
        task = Task(task.cohort, task.forest_size, seed, self.workers)
        return {"analysis": analysis.run(task, method, make_splitter(recipe["hold_out"]))}

    def _select(self, segments: Segments, recipe: dict, seed: int) -> dict:
        from mixedwood.selection.experiment import Experiment, evaluate, held_out_sets  # other cells need none of it
        from mixedwood.selection.options import Boosting

        _compile_once(_compile_boosting)
        labels = (segments.labels == segments.classes[1]).astype(int)
        options = Boosting(**recipe["boosting"])
        experiment = Experiment(segments.features, labels, segments.subjects, recipe["protocol"], options, seed)
        return evaluate(experiment, held_out_sets(labels, segments.subjects, recipe["max_folds"], seed), self.workers)

    def make(self, segments_file: Path, recipe_file: Path, place: dict[str, int], output: Path) -> None:
        order = json.loads(recipe_file.read_bytes())
        by_rule: dict[str, Callable[..., dict]] = {
            MethodCell.rule: self._cross_validate,
            AnalysisCell.rule: self._analyse,
            SelectionCell.rule: self._select,
        }
        compute, recipe = by_rule[order["rule"]], order["recipe"]
        announce_cell(cell_key(recipe, place))
        with naming(output.stem):  # the restriction or the protocol
            results = compute(self._load_segments(segments_file), recipe, **place)
        versions = {"mixedwood": __version__, "numpy": np.__version__, "numba": numba.__version__}
        content = {"format": FORMAT, "versions": versions, "recipe": recipe, "place": place, **results}
        write_text(output, json.dumps(content, separators=(",", ":")))
        sign_off()


class PackedCell(NamedTuple):
    segments: str
    recipe: str
    place: dict[str, int]
    output: str
    log: str
    key: str

    def is_done(self) -> bool:
        """An earlier try of this job may have made it."""
        try:
            return read_key(self.output) == self.key
        except InputError:
            return False


def _make(maker: CellMaker, cell: PackedCell) -> bool:
    """Whether it succeeded. The cell's log says what it would after a job of its own."""
    Path(cell.log).parent.mkdir(parents=True, exist_ok=True)
    with Path(cell.log).open("w", buffering=1) as log, redirect_stdout(log), redirect_stderr(log):
        try:
            with logged():
                maker.make(Path(cell.segments), Path(cell.recipe), cell.place, Path(cell.output))
        except SystemExit as ending:
            if ending.code != 1:  # the whole job is told to stop
                raise
            return False  # one bad cell must not stop its siblings
    return True


def make_pack(pack_file: Path, running: AbstractContextManager[Workers]) -> None:
    """No cell is among the job's outputs, so Snakemake deletes none of them if it fails."""
    cells = [PackedCell(*cell) for cell in json.loads(pack_file.read_bytes())]
    missing = [cell for cell in cells if not cell.is_done()]
    # A cell that has been tried may be the one that got the job killed, so those go last.
    missing.sort(key=lambda cell: Path(cell.log).exists() and not FINISHED.search(read_log(cell.log)))
    with running as workers:
        maker = CellMaker(workers, SharedForests)
        failed = [cell.log for cell in missing if not _make(maker, cell)]
    if failed:
        raise InputError(f"{len(failed)} of this job's {len(cells)} cells failed. See {listing(failed, 3)}.")
