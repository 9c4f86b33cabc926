"""Make one cell. A study starts thousands of these, so the interpreter does as little as it can."""

import gc
import os
import sys
from pathlib import Path

from mixedwood.errors import plain_errors

segments, recipe, forest_size, seed, output, cores = sys.argv[1:]

# Imports make many objects and no garbage. Numba would also load SciPy's BLAS, which the kernel never calls.
gc.set_threshold(1_000_000)
sys.modules["scipy.linalg.cython_blas"] = None  # type: ignore[assignment]
from mixedwood.cell_job import make_cell  # noqa: E402
from mixedwood.workers import threads  # noqa: E402

with plain_errors():
    make_cell(Path(segments), Path(recipe), int(forest_size), int(seed), Path(output), threads(int(cores)))
sys.stdout.flush()
os._exit(0)  # the file is on the disk, and taking Numba apart would cost a third as much as starting it
