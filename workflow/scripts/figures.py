"""Draw the study's figures from its summary."""

import sys

import pandas as pd

from mixedwood.errors import plain_errors
from mixedwood.figures import write_figures
from mixedwood.study import Study

snapshot, table = sys.argv[1:]
with plain_errors():
    study = Study.restore(snapshot)
    summary = pd.read_csv(table, converters={"problem": str, "restriction": str})
    write_figures(study, summary, study.results / "figures")
