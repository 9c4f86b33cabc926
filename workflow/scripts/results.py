"""Gather the study's cells into tables, figures and the report."""

import sys

from mixedwood.errors import plain_errors
from mixedwood.outputs import write_results
from mixedwood.study import Study

with plain_errors():
    study = Study.restore(sys.argv[1])
    write_results(study, study.cells, study.results)
