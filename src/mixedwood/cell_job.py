"""The job that makes one cell. It imports NumPy, Numba and little else, since a study starts thousands."""

import fcntl
import json
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path

import numba
import numpy as np

from mixedwood import __version__
from mixedwood.cells import FORMAT, describe
from mixedwood.cohort import Cohort
from mixedwood.crossval import cross_validate
from mixedwood.files import write_text
from mixedwood.joblog import sign_off
from mixedwood.kernel.jit import CACHE
from mixedwood.segments import Segments
from mixedwood.simulate import simulate_cohort
from mixedwood.strategies import STRATEGIES, Ranked
from mixedwood.workers import Workers, threads


def compile_once() -> None:
    """Of jobs that start together, one compiles the kernel while the others wait for it."""
    ready = CACHE / "ready"
    if ready.exists():
        return
    # Without a writable cache or file locks, each job compiles as it goes.
    with suppress(OSError), (CACHE / "lock").open("w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        if not ready.exists():
            print("Compiling the kernel for this kind of CPU.", flush=True)
            tiny = simulate_cohort(subject_sizes=[5, 5])
            cross_validate(Cohort.of(tiny, tiny.classes), Ranked(), "case", forest_size=1, seed=0)
            ready.touch()


def hire(dask: str | None, cores: int, minutes: int, megabytes: int) -> AbstractContextManager[Workers]:
    """Threads, or the workers of the config's `dask` section, given as JSON."""
    compile_once()
    if not dask:
        return nullcontext(threads(cores))
    from mixedwood.clusters import Dask, dask_workers

    return dask_workers(Dask.model_validate_json(dask), cores, minutes, megabytes, Path(".snakemake/dask"))


def make_cell(segments: Path, recipe_file: Path, forest_size: int, seed: int, output: Path, workers: Workers) -> None:
    recipe = json.loads(recipe_file.read_bytes())
    options = dict(recipe["restriction"])
    strategy = STRATEGIES[options.pop("strategy")](**options)
    cohort = Cohort.of(Segments.load(segments), recipe["classes"])
    print(f"{strategy}, {forest_size} trees, seed {seed}, {len(cohort.labels)} cases", flush=True)
    results = describe(cohort, cross_validate(cohort, strategy, recipe["hold_out"], forest_size, seed, workers))
    content = {
        "format": FORMAT,
        "versions": {"mixedwood": __version__, "numpy": np.__version__, "numba": numba.__version__},
        "recipe": recipe,
        "forest_size": forest_size,
        "seed": seed,
        **results,
    }
    write_text(output, json.dumps(content, separators=(",", ":")))
    sign_off()
