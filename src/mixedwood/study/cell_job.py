"""What a job does to make a cell. It imports NumPy, Numba and little else, since a study starts thousands."""

import fcntl
import json
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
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
from mixedwood.evaluation.splitters import SPLITTERS
from mixedwood.forest.forests import Forests
from mixedwood.forest.task import Task
from mixedwood.io.files import write_text
from mixedwood.io.segments_file import load_segments
from mixedwood.kernel.jit import CACHE
from mixedwood.parallel.workers import Workers, threads
from mixedwood.simulate import simulate_cohort
from mixedwood.strategies.base.method import METHODS
from mixedwood.strategies.base.options import method_of
from mixedwood.study.cell_content import describe
from mixedwood.study.cells import FORMAT, cell_key
from mixedwood.study.job_log import announce_cell, sign_off


def _cohort_of(segments: Segments, recipe: dict) -> Cohort:
    return Cohort.of(segments, recipe["classes"], recipe.get("balanced", False))


def analysis_results(segments: Segments, recipe: dict, workers: Workers, seed: int) -> dict:
    analysis = ANALYSES[recipe["analysis"]["name"]](**recipe["analysis"]["settings"])
    task = Task(_cohort_of(segments, recipe), recipe["forest_size"], seed, workers)
    method, splitter = method_of(recipe["restriction"]), SPLITTERS[recipe["hold_out"]]()
    return {"analysis": analysis.run(task, method, splitter)}


def selection_results(segments: Segments, recipe: dict, workers: Workers, seed: int) -> dict:
    from mixedwood.selection.experiment import Experiment, evaluate, held_out_sets  # other cells need none of it
    from mixedwood.selection.options import Boosting

    labels = (segments.labels == segments.classes[1]).astype(int)
    options = Boosting(**recipe["boosting"])
    experiment = Experiment(segments.features, labels, segments.subjects, recipe["protocol"], options, seed)
    return evaluate(experiment, held_out_sets(labels, segments.subjects, recipe["max_folds"], seed), workers)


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
    from mixedwood.parallel.dask_clusters import dask_workers
    from mixedwood.parallel.settings import Dask

    return dask_workers(Dask.model_validate_json(dask), cores, minutes, megabytes, Path(".snakemake/dask"))


class CellMaker:
    """Makes cells one after another. Those of one problem share what they can."""

    def __init__(self, workers: Workers, new_forests: Callable[[Cohort], Forests] = Forests) -> None:
        self.workers, self.new_forests = workers, new_forests
        self._load_segments = lru_cache(maxsize=1)(load_segments)
        # For the cell before, and the problem that it belonged to.
        self._task: Task | None = None
        self._splits: list[Split] = []
        self._belongs_to: list = []

    def _forest_results(self, segments: Segments, recipe: dict, forest_size: int, seed: int) -> dict:
        belongs_to = [recipe["classes"], recipe["hold_out"], recipe.get("balanced")]
        if self._task is None or belongs_to != self._belongs_to:
            cohort = _cohort_of(segments, recipe)
            self._task = Task(cohort, forest_size, seed, self.workers, self.new_forests(cohort))
            self._splits, self._belongs_to = SPLITTERS[recipe["hold_out"]]().splits(cohort), belongs_to
        self._task = self._task.at(forest_size, seed)
        return describe(self._task.cohort, cross_validate(self._task, method_of(recipe["restriction"]), self._splits))

    def _results(self, segments: Segments, recipe: dict, place: dict[str, int]) -> dict:
        if "protocol" in recipe:
            _compile_once(_compile_boosting)
            return selection_results(segments, recipe, self.workers, **place)
        if (place | recipe)["forest_size"]:
            _compile_once(_compile_forests)
        if "analysis" in recipe:
            return analysis_results(segments, recipe, self.workers, **place)
        return self._forest_results(segments, recipe, **place)

    def make(self, segments_file: Path, recipe_file: Path, place: dict[str, int], output: Path) -> None:
        recipe = json.loads(recipe_file.read_bytes())
        announce_cell(cell_key(recipe, place))
        with naming(output.stem):  # the restriction or the protocol
            results = self._results(self._load_segments(segments_file), recipe, place)
        versions = {"mixedwood": __version__, "numpy": np.__version__, "numba": numba.__version__}
        content = {"format": FORMAT, "versions": versions, "recipe": recipe, "place": place, **results}
        write_text(output, json.dumps(content, separators=(",", ":")))
        sign_off()
