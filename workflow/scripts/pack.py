"""Make many cells in one process."""

import os
import sys
from pathlib import Path

from mixedwood.errors import plain_errors
from mixedwood.kernel.jit import start_without_blas
from mixedwood.study.jobs.cell_job import make_pack, start_workers

if __name__ == "__main__":  # local Dask workers import this file
    pack_file, *request = sys.argv[1:]
    start_without_blas()
    with plain_errors():
        make_pack(Path(pack_file), start_workers(os.environ.get("MIXEDWOOD_DASK"), *map(int, request)))
