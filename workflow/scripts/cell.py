"""Make one cell. A study starts thousands of these, so the interpreter does as little as it can."""

import gc
import os
import sys
from pathlib import Path

from mixedwood.errors import plain_errors
from mixedwood.joblog import announce


def main(segments: str, recipe: str, size: str, seed: str, output: str, cores: str, *request: str) -> None:
    # Imports make many objects and no garbage. Numba would also load SciPy's BLAS, which the kernel never calls.
    gc.set_threshold(1_000_000)
    sys.modules["scipy.linalg.cython_blas"] = None  # type: ignore[assignment]
    from mixedwood.cell_job import hire, make_cell

    with hire(os.environ.get("MIXEDWOOD_DASK"), int(cores), *map(int, request)) as workers:
        make_cell(Path(segments), Path(recipe), int(size), int(seed), Path(output), workers)


if __name__ == "__main__":  # local Dask workers import this file
    announce()
    with plain_errors():
        main(*sys.argv[1:])
    sys.stdout.flush()
    os._exit(0)  # the file is on the disk, and taking Numba apart would cost a third as much as starting it
