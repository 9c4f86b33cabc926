"""Gather the study's cells into tables, figures and the report."""

import sys
from pathlib import Path

from mixedwood.errors import plain_errors
from mixedwood.report.writing import write_results
from mixedwood.study.jobs.snapshot import Snapshot
from mixedwood.study.study import Study

with plain_errors():
    study = Study.load(Snapshot(Path(sys.argv[1])))
    write_results(study, {cell: Path(cell.path(study.results)) for cell in study.cells}, study.results)
