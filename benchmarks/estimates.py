"""The estimates behind `mixedwood plan` and the SLURM requests, against the logs of real jobs."""

import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from cohorts import PUBLIC, gaussian, paper_shaped
from timing import command, figure, heading, row

from mixedwood.simulate import SUBJECT_SIZES
from mixedwood.study.cells import log_path
from mixedwood.study.config import read_config
from mixedwood.study.job_log import FINISHED
from mixedwood.study.study import Study

USUAL = ["individual", "global", "all_others", "ranked", "blend"]


def forests(cohort, trees, hold_out="case", strategies=USUAL):
    names = {
        "subject": np.repeat(cohort.subjects, np.diff(cohort.starts)),
        "state": cohort.labels,
        "block": cohort.blocks,
    }
    pd.DataFrame(names).join(pd.DataFrame(cohort.features).add_prefix("f")).to_parquet("table.parquet")
    restrictions = {name: {"strategy": name} for name in strategies}
    data = {"table": "table.parquet"}
    return {"data": data, "hold_out": hold_out, "forest_sizes": [trees], "seeds": 1, "restrictions": restrictions}


def studies():
    yield "paper-shaped", forests(paper_shaped(), 5000)
    yield "by block", forests(paper_shaped(), 5000, "block")
    yield "100 subjects", forests(paper_shaped(sizes=(SUBJECT_SIZES * 6)[:100]), 200)
    yield "600 cases a subject", forests(gaussian(0, subjects=6, cases=600, features=12, classes=5), 300)
    yield "1,000 features", forests(gaussian(0, features=1000, shared=0.1, personal=0.05), 500)
    yield "noise", forests(gaussian(0, shared=0, personal=0), 1000)
    for hold_out in ("case", "block"):
        yield (
            f"12 subjects, by {hold_out}",
            forests(paper_shaped(sizes=SUBJECT_SIZES[:12]), 100, hold_out, ["stepwise"]),
        )
    protocols = ["all_features", "nested", "paper", "forward", "backward", "mutation"]
    yield "selection", {"selection": {"simulated": {"protocols": protocols, "max_folds": 25}}}
    if PUBLIC:
        colon = {"table": str(PUBLIC / "selection/colon.csv")}
        yield "colon", {"selection": {"colon": colon | {"max_folds": 200}}}


def main():
    heading("Measured (estimated)", "Data", "Cell", "CPU-seconds", "MB")
    command(".", "mixedwood", "init", ".")
    for number, (title, config) in enumerate(studies()):
        Path("config.yaml").write_text(yaml.safe_dump(config))
        study = Study(read_config())
        # The first job of each kind compiles, so those studies run twice.
        for _ in range(1 + (number == 0 or title == "selection")):
            command(".", "snakemake", "--cores", "2", "--forceall")
        for cell in study.cells:
            used, cost = FINISHED.search(Path(log_path(cell, study.results)).read_text()), study.cost(cell)
            times = f"{figure(float(used['seconds']))} ({figure(cost.seconds)})"
            row(title, cell[-1], times, f"{used['megabytes']} ({cost.megabytes:.0f})")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
