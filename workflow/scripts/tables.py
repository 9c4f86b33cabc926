"""Gather the grid's cells into tables."""

import sys

from mixedwood.errors import plain_errors
from mixedwood.study import Study
from mixedwood.summary import write_tables

with plain_errors():
    study = Study.restore(sys.argv[1])
    write_tables(study, study.cells, study.results / "tables")
