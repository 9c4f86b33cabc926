"""Gather the study's cells into tables, figures and the report."""

import sys
import time
from pathlib import Path

from mixedwood.study.jobs.process import whole_process

with whole_process():
    from mixedwood.report.writing import write_results
    from mixedwood.study.jobs.snapshot import Snapshot
    from mixedwood.study.study import Study

    snapshot, latency, cores = sys.argv[1:]
    study = Study.load(Snapshot(Path(snapshot)))
    files = {cell: Path(cell.path(study.results)) for cell in study.cells}
    # Snakemake waits for a job's outputs to show up on a shared disk, and a pack's cells are not among those.
    deadline = time.monotonic() + float(latency)
    for file in files.values():
        while not file.exists() and time.monotonic() < deadline:
            time.sleep(1)
    write_results(study, files, study.results, cores=int(cores))
