"""Make one cell. A study starts thousands of these, so the interpreter does as little as it can."""

import gc
import json
import os
import sys
from pathlib import Path

from mixedwood.study.jobs.logs import logged


def main(segments: str, recipe: str, output: str, place: str, *request: str) -> None:
    # Imports make many objects and no garbage.
    gc.set_threshold(1_000_000)
    from mixedwood.kernel.jit import start_without_blas
    from mixedwood.study.jobs.cell_job import CellMaker, start_workers

    start_without_blas()
    with start_workers(os.environ.get("MIXEDWOOD_DASK"), *map(int, request)) as workers:
        CellMaker(workers).make(Path(segments), Path(recipe), json.loads(place), Path(output))


if __name__ == "__main__":  # local Dask workers import this file
    with logged():
        main(*sys.argv[1:])
    sys.stdout.flush()
    os._exit(0)  # the file is on the disk, and taking Numba apart would cost a third as much as starting it
