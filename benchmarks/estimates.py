"""The estimates behind `mixedwood plan` and the SLURM requests, against the logs of real jobs.

With the argument `large`, it runs studies of 160 subjects' recordings instead, which take about an hour.
"""

import os
import sys
import tempfile
from pathlib import Path

import yaml
from cohorts import PUBLIC, gaussian, paper_shaped
from jobs import config_of, grid_of, run_cells
from raw import SIMULATED, write_simulated
from timing import ROOT, command, figure, heading, row

from mixedwood.simulate import SUBJECT_SIZES

FORESTS = ["individual", "global", "all_others", "ranked", "blend"]
OTHERS = ["ensemble", "hierarchical", "lda", "svm", "logistic", "pooled_lda"]
PIPELINES = ["csp", "xdawn", "tangent"]
QUESTIONS = {"calibration": [1, 4], "permutations": 20, "importance": True}


def on_recordings(subjects):
    """Every view, method and hold-out, on three runs of 15 trials and 16 channels for each subject."""
    folder = Path(f"recordings_{subjects}")
    folder.mkdir()
    trials = SIMULATED["rhythms"](subjects=subjects, channels=16, cases=15)
    manifest = write_simulated(folder, trials, step=trials.X.shape[2])
    data = {"recordings": str(manifest), "channels": "all", "window": [0, 2], "features": "auto"}
    plain = {"data": data, **grid_of([*PIPELINES, "ensemble"], 100)}
    adapting = {f"adapting_{name}": {"strategy": name, "adapt": True} for name in ("tangent", "ensemble")}
    for hold_out in ("block", "later", "subject"):
        config = plain | {"hold_out": hold_out, "restrictions": plain["restrictions"] | adapting}
        yield f"{subjects} subjects' recordings, by {hold_out}", config
    yield f"{subjects} subjects' recordings, analyses", plain | QUESTIONS


def studies():
    yield "paper-shaped", config_of(paper_shaped(), FORESTS + OTHERS, 2000)
    yield "by block", config_of(paper_shaped(), FORESTS + OTHERS, 2000, "block")
    yield "100 subjects", config_of(paper_shaped(sizes=(SUBJECT_SIZES * 6)[:100]), FORESTS + OTHERS, 100, "block")
    long, long_noise = gaussian(5, subjects=18, cases=400), gaussian(6, subjects=18, cases=400, shared=0, personal=0)
    yield "400 cases a subject", config_of(long, [*FORESTS, "ensemble", "hierarchical"], 200)
    yield "400 cases a subject, noise", config_of(long_noise, FORESTS, 200)
    wide = gaussian(0, features=1000, shared=0.1, personal=0.05)
    yield "1,000 features", config_of(wide, FORESTS + OTHERS, 200, "block")
    yield "noise", config_of(gaussian(0, shared=0, personal=0), FORESTS, 1000)
    for hold_out in ("case", "block"):
        twelve = paper_shaped(sizes=SUBJECT_SIZES[:12])
        yield f"12 subjects, by {hold_out}", config_of(twelve, ["stepwise"], 100, hold_out)
    yield "analyses", config_of(gaussian(8, subjects=10), ["individual", "ensemble", "lda"], 200, "block") | QUESTIONS
    yield from on_recordings(16)
    protocols = ["all_features", "nested", "paper", "forward", "backward", "mutation"]
    yield "selection", {"selection": {"simulated": {"protocols": protocols, "max_folds": 25}}}
    if PUBLIC:
        colon = {"table": str(PUBLIC / "selection/colon.csv")}
        yield "colon", {"selection": {"colon": colon | {"max_folds": 200}}}
        ssvep = yaml.safe_load((ROOT / "studies/ssvep.yaml").read_text())["data"]
        ssvep |= {"recordings": str(ROOT / "studies/ssvep.csv"), "folder": str(PUBLIC / "ssvep")}
        yield "SSVEP's covariances", {"data": ssvep, **grid_of(["tangent", "ensemble"], 500)}


def compile_kernels():
    selection = {"selection": {"simulated": {"protocols": ["nested"], "max_folds": 2}}}
    run_cells(config_of(paper_shaped(sizes=[8, 8]), ["blend"], 1) | selection)


def main():
    heading("Measured (estimated)", "Data", "Cell", "CPU-seconds", "MB")
    time_ratios, memory_ratios = [], []
    for title, config in on_recordings(160) if sys.argv[1:] == ["large"] else studies():
        study, used = run_cells(config)
        for cell, (seconds, megabytes) in used.items():
            cost = study.cost(cell)
            row(
                title, cell.recipe, f"{figure(seconds)} ({figure(cost.seconds)})", f"{megabytes} ({cost.megabytes:.0f})"
            )
            time_ratios.append(seconds / cost.seconds)
            memory_ratios.append(megabytes / cost.megabytes)
    ranges = [f"{min(ratios):.1f} to {max(ratios):.1f}×" for ratios in (time_ratios, memory_ratios)]
    row("All", f"{len(time_ratios)} jobs", *ranges)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        command(".", "mixedwood", "init", ".")
        compile_kernels()
        main()
