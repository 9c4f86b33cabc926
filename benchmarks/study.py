"""One seed of the paper's grid through Snakemake on two cores, and a dry run and the report of all of it."""

import json
import os
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from cohorts import paper_shaped
from jobs import used_by
from literal import seconds_a_tree
from timing import ROOT, child_seconds, command, cores, figure, heading, row, seconds

from mixedwood.layout import WORKFLOW
from mixedwood.study.config import read_config
from mixedwood.study.jobs.snapshot import Snapshot
from mixedwood.study.study import Study

BARE = """
rule all:
    input: expand("{{n}}.txt", n=range({jobs}))
rule one:
    output: "{{n}}.txt"
    shell: "touch {{output}}"
"""


def literal_seconds(study):
    """For one seed."""
    cohorts = [paper_shaped(classes=classes) for classes in study.problems.values()]
    with cores(1):
        a_tree = sum(
            seconds_a_tree(one, way, "case", 2) for one in cohorts for way in study.config.restrictions.values()
        )
    return a_tree * sum(study.config.forest_sizes)


def run_grid(*overrides):
    """Seconds on the clock, CPU-seconds in all, and those of each cell job."""
    shutil.rmtree("results", ignore_errors=True)
    before = child_seconds()
    clock = seconds(lambda: command(".", "snakemake", "--cores", "2", "--config", "seeds=1", *overrides), 1)
    logs = Path("results/paper/logs/cells").rglob("*.log")
    return clock, child_seconds() - before, [used_by(log)[0] for log in logs]


def one_seed(study):
    run_grid("forest_sizes=[1]")  # compiles
    start_up = min(run_grid("forest_sizes=[1]")[2])
    packed_clock, packed_total, _ = run_grid("pack=true")
    clock, total, cells = run_grid()
    literal = literal_seconds(study)
    heading("One seed of the paper's grid", "Part", "Seconds")
    row("CPU: forests and searches", figure(sum(cells) - start_up * len(cells)))
    row(f"CPU: {len(cells)} start-ups of {start_up:.2f} s", figure(start_up * len(cells)))
    row("CPU: Snakemake, tables and report", figure(total - sum(cells)))
    row("On the clock, two cores", figure(clock))
    row("Packed: CPU in all", f"{figure(packed_total)}, or {figure(total / packed_total)}× less")
    row("Packed: on the clock", figure(packed_clock))
    row("Literal, two cores", f"{figure(literal / 2)}, or {figure(literal / 2 / clock)}× as long")


def copy_first_seed(study):
    """Stand-ins for the other seeds' cells, which take as long to read as the real ones."""
    for cell in study.cells:
        content = json.loads(Path(replace(cell, seed=1).path(study.results)).read_bytes())
        path = Path(cell.path(study.results))
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(content | {"place": cell.place}, separators=(",", ":")))


def bookkeeping(study):
    Path("bare").mkdir()
    Path("bare/Snakefile").write_text(BARE.format(jobs=len(study.cells)))
    bare = seconds(lambda: command("bare", "snakemake", "-n"), enough=20)
    dry = seconds(lambda: command(".", "snakemake", "-n", "--config", "results=nothing"), enough=20)
    packed = seconds(lambda: command(".", "snakemake", "-n", "--config", "results=nothing", "pack=true"))
    copy_first_seed(study)
    snapshot = Snapshot(Path("snapshot"))
    study.save(snapshot)
    snapshot.config_file.write_text(study.config.model_dump_json(exclude_unset=True))
    results = seconds(lambda: command(".", "python", WORKFLOW / "scripts/results.py", snapshot.folder), enough=20)
    done = seconds(lambda: command(".", "snakemake", "-n"))
    status = seconds(lambda: command(".", "mixedwood", "status"))
    heading(f"All {len(study.cells):,} cells", "Work", "Seconds", "Against the bare dry run")
    work = {
        "Bare dry run": bare,
        "Dry run": dry,
        "Dry run, packed": packed,
        "Dry run, all done": done,
        "Tables, figures and report": results,
        "`mixedwood status`": status,
    }
    for name, taken in work.items():
        row(name, figure(taken), f"{taken / bare:.1f}×")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, cores(2):
        os.chdir(folder)
        command(".", "mixedwood", "init", ".")
        shutil.copy(ROOT / "studies/paper.yaml", "config.yaml")
        paper = Study(read_config())
        one_seed(paper)
        bookkeeping(paper)
