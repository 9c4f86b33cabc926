"""What a job does to make a cell. It imports NumPy, Numba and little else, since a study starts thousands."""

import fcntl
import json
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numba
import numpy as np

from mixedwood import __version__
from mixedwood.data.cohort import Cohort
from mixedwood.data.segments import Segments
from mixedwood.data.splits import Split
from mixedwood.errors import naming
from mixedwood.evaluation.analyses import ANALYSES
from mixedwood.evaluation.cross_validation import cross_validate
from mixedwood.evaluation.splitters import SPLITTERS, make_splitter
from mixedwood.forest.forests import Forests
from mixedwood.forest.task import Task
from mixedwood.io.files import write_text
from mixedwood.io.segments_file import load_segments
from mixedwood.kernel.jit import CACHE
from mixedwood.parallel.workers import Workers, threads
from mixedwood.simulate import simulate_cohort
from mixedwood.strategies.base.method import METHODS, Method
from mixedwood.strategies.base.restrictions import method_of
from mixedwood.study.cells import FORMAT, RULES, AnalysisCell, MethodCell, SelectionCell, cell_key
from mixedwood.study.jobs.cell_content import describe
from mixedwood.study.jobs.logs import announce_cell, sign_off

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
        if method.uses_trees:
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
            RULES[MethodCell]: self._cross_validate,
            RULES[AnalysisCell]: self._analyse,
            RULES[SelectionCell]: self._select,
        }
        compute, recipe = by_rule[order["rule"]], order["recipe"]
        announce_cell(cell_key(recipe, place))
        with naming(output.stem):  # the restriction or the protocol
            results = compute(self._load_segments(segments_file), recipe, **place)
        versions = {"mixedwood": __version__, "numpy": np.__version__, "numba": numba.__version__}
        content = {"format": FORMAT, "versions": versions, "recipe": recipe, "place": place, **results}
        write_text(output, json.dumps(content, separators=(",", ":")))
        sign_off()
