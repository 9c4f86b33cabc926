"""The paper's whole grid, packed, through Snakemake on two cores. A folder, if one is named, keeps the results."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from timing import ROOT, child_seconds, command, cores, figure, heading, row, seconds


def main():
    command(".", "mixedwood", "init", ".")
    shutil.copy(ROOT / "studies/paper.yaml", "config.yaml")
    print(command(".", "mixedwood", "plan"), flush=True)
    before = child_seconds()
    clock = seconds(lambda: command(".", "snakemake", "--cores", "2", "--config", "pack=true"), 1)
    used = child_seconds() - before
    files = list(Path("results/paper/cells").rglob("*.json"))
    heading("The paper's grid", "Cells", "Minutes on the clock", "CPU-minutes", "MB of cell files")
    row(
        f"{len(files):,}", figure(clock / 60), figure(used / 60), figure(sum(one.stat().st_size for one in files) / 1e6)
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, cores(2):
        os.chdir(sys.argv[1] if sys.argv[1:] else folder)
        main()
