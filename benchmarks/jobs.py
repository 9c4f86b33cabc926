"""Run a study in the current folder, and read what its jobs took from their logs."""

from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from timing import command

from mixedwood.study.cells import log_path
from mixedwood.study.config import read_config
from mixedwood.study.jobs.logs import FINISHED
from mixedwood.study.study import Study


def table_of(cohort):
    names = {
        "subject": np.repeat(cohort.subjects, cohort.sizes),
        "state": np.array(cohort.classes)[cohort.labels],
        "block": cohort.blocks,
    }
    return pd.DataFrame(names).join(pd.DataFrame(cohort.features).add_prefix("f"))


def grid_of(strategies, trees):
    return {"forest_sizes": [trees], "seeds": 1, "restrictions": {name: {"strategy": name} for name in strategies}}


def config_of(cohort, strategies, trees, hold_out="case"):
    """This also writes the table that the config names."""
    table_of(cohort).to_parquet("table.parquet")
    return {"data": {"table": "table.parquet"}, "hold_out": hold_out, **grid_of(strategies, trees)}


def used_by(log):
    """CPU-seconds and MB."""
    found = FINISHED.search(Path(log).read_text())
    return float(found["seconds"]), int(found["megabytes"])


def run_cells(config):
    """The study, and what each of its cells used. The report is left out."""
    Path("config.yaml").write_text(yaml.safe_dump(config))
    study = Study(read_config())
    command(".", "snakemake", "--cores", "2", "--forceall", "--omit-from", "results")
    return study, {cell: used_by(log_path(cell, study.results)) for cell in study.cells}
