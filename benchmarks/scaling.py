"""Each method, splitter and feature set through the workflow, Python and the command line, and at ten times the size.

A cell gives seconds at the usual size, and then at ten times it. The data is simulated, with seeds of its own. Name
parts after it to run only those: methods, splitters, pooled, feature_sets or on_epochs.
"""

import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import edfio
import numpy as np
import pandas as pd
from cohorts import gaussian
from jobs import config_of, grid_of, run_cells, table_of
from timing import command, cores, figure, heading, row, seconds

from mixedwood import jackknife

METHODS = ["ensemble", "hierarchical", "lda", "svm", "logistic", "pooled_lda"]
TREES, RATE, CHANNELS = 500, 250, 8
# The usual size, ten times the subjects, and ten times the cases.
COHORTS = [gaussian(21, subjects, cases, features=48) for subjects, cases in [(14, 36), (140, 36), (14, 360)]]


def cell_of(times):
    return " / ".join(figure(round(one, 2)) for one in times)


def in_python(table, strategy, hold_out):
    features = table.drop(columns=["subject", "state", "block"])
    options = {"blocks": table["block"], "hold_out": hold_out, "n_estimators": TREES, "progress": False}
    with cores(1):
        return seconds(
            lambda: jackknife(features, table["state"], table["subject"], strategy=strategy, **options), 2, 2
        )


def fit_and_predict(strategy, data, *arguments):
    run = partial(command, ".", "mixedwood")
    with cores(1):
        fitting = seconds(lambda: run("fit", "--restriction", strategy, "-o", "model.npz"), 1)
        return fitting, seconds(lambda: run("predict", "model.npz", data, *arguments, "-o", "out.csv"), 1)


def methods():
    heading("By block: usual / subjects × 10 / cases × 10", "Method", "Cell job", "`jackknife`", "`fit`", "`predict`")
    times = {name: [] for name in METHODS}
    for cohort in COHORTS:
        _, used = run_cells(config_of(cohort, METHODS, TREES, "block"))
        for cell, (in_job, _) in used.items():
            name = cell.restriction
            times[name].append(
                [in_job, in_python(table_of(cohort), name, "block"), *fit_and_predict(name, "table.parquet")]
            )
    for name, by_size in times.items():
        row(f"`{name}`", *map(cell_of, np.transpose(by_size)))


def splitters():
    heading("`ensemble`: usual / subjects × 10 / cases × 10", "Held out", "Cell job", "`jackknife`")
    times = {"case": [], "subject": [], "calibration": []}
    for cohort in COHORTS:
        for hold_out in ("case", "subject"):
            curve = {"calibration": [0, 1, 2, 4]} if hold_out == "case" else {}
            _, used = run_cells(config_of(cohort, ["ensemble"], TREES, hold_out) | curve)
            for cell, (in_job, _) in used.items():
                if hasattr(cell, "analysis"):
                    times["calibration"].append([in_job])
                else:
                    times[hold_out].append([in_job, in_python(table_of(cohort), "ensemble", hold_out)])
    for name, by_size in times.items():
        row(name, *map(cell_of, np.transpose(by_size)))


def pooled():
    heading("`pooled_lda` in `jackknife`: usual / subjects × 10", "Held out", "Seconds", "Ratio")
    for hold_out in ("block", "case", "subject"):
        times = [in_python(table_of(cohort), "pooled_lda", hold_out) for cohort in COHORTS[:2]]
        row(hold_out, cell_of(times), f"{times[1] / times[0]:.1f}×")


def write_recordings(minutes):
    """Noise from three people, with a cue every five seconds."""
    rng, lines = np.random.default_rng(22), ["file,subject"]
    for subject in "abc":
        noise = rng.normal(0, 20, (CHANNELS, 60 * minutes * RATE))
        signals = [edfio.EdfSignal(one, RATE, label=f"E{at}", physical_dimension="uV") for at, one in enumerate(noise)]
        cues = [edfio.EdfAnnotation(onset, None, "xy"[onset % 2]) for onset in range(1, 60 * minutes - 4, 5)]
        edfio.Edf(signals, annotations=cues).write(f"{subject}.edf")
        lines.append(f"{subject}.edf,{subject}")
    Path("manifest.csv").write_text("\n".join(lines))


def feature_sets():
    heading("4 / 40 minutes a person", "Features", "Method", "Snakemake", "`jackknife`", "`fit`", "`predict`")
    work = [(name, "ensemble") for name in ("burg", "band_power", "covariance", "waveform")]
    work.append(("covariance", "tangent"))
    times = {one: [] for one in work}
    for minutes in (4, 40):
        write_recordings(minutes)
        for features, method in work:
            data = {"recordings": "manifest.csv", "channels": "all", "window": [0, 3], "features": features}
            config = {"data": data, "results": features, **grid_of([method], TREES)}
            in_workflow = seconds(partial(run_cells, config), 1)
            table = pd.read_csv(f"{features}/tables/segments.csv")
            in_commands = fit_and_predict(method, "a.edf", "--subject", "a")
            times[features, method].append([in_workflow, in_python(table, method, "block"), *in_commands])
    for (features, method), by_size in times.items():
        row(f"`{features}`", f"`{method}`", *map(cell_of, np.transpose(by_size)))


def on_epochs():
    """Under `features: auto`. Python is given the epochs, and so makes their features too."""
    restrictions = {name: {"strategy": name} for name in ("ensemble", "tangent", "csp", "xdawn")}
    restrictions["adaptive"] = {"strategy": "ensemble", "adapt": True}
    hold_outs, times = ["block", "later", "subject"], {name: [] for name in restrictions}
    heading(
        "4 / 40 minutes a person",
        "Method",
        *(f"Job, by {one}" for one in hold_outs),
        "`jackknife`",
        "`fit`",
        "`predict`",
    )
    for minutes in (4, 40):
        write_recordings(minutes)
        data = {"recordings": "manifest.csv", "channels": "all", "window": [0, 3], "features": "auto"}
        config, in_jobs = {"data": data, **grid_of([], TREES), "restrictions": restrictions}, {}
        for hold_out in hold_outs:
            study, used = run_cells(config | {"hold_out": hold_out})
            in_jobs |= {(cell.restriction, hold_out): in_job for cell, (in_job, _) in used.items()}
        cases = study.segments
        given = cases.views.epochs.read(), cases.labels, cases.subjects
        for name, options in restrictions.items():
            with cores(1):
                python = seconds(
                    partial(jackknife, *given, blocks=cases.blocks, sampling_rate=125, progress=False, **options), 1
                )
            in_commands = fit_and_predict(name, "a.edf", "--subject", "a")
            times[name].append([*(in_jobs[name, one] for one in hold_outs), python, *in_commands])
    for name, by_size in times.items():
        row(f"`{name}`", *map(cell_of, np.transpose(by_size)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        command(".", "mixedwood", "init", ".")
        run_cells(config_of(gaussian(0, 3, 12), ["ensemble"], 1))  # compiles
        for part in (methods, splitters, pooled, feature_sets, on_epochs):
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                part()
