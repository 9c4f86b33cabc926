"""Everything else that a user waits for, on one core. The inputs are simulated.

Name parts after it to run only those: commands, readers, spectra, estimators or memory.
"""

import os
import pickle
import re
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import edfio
import numpy as np
import pandas as pd
from cohorts import gaussian, paper_shaped
from jobs import table_of
from sklearn.ensemble import RandomForestClassifier
from timing import command, cores, figure, heading, row, seconds

from mixedwood import EnsembleClassifier, ForestClassifier, MixedForestClassifier, load_model
from mixedwood.cli.predicting import predict
from mixedwood.features.extraction import extract
from mixedwood.io.recordings.manifest import Part, Recording
from mixedwood.io.settings import Recordings, Table
from mixedwood.io.tables.reading import read_table

GRID = "forest_sizes: [500]\nseeds: 1\nrestrictions: {blend: {strategy: blend}}\n"
ROWS, FEATURES = 20_000, 2080  # as the covariances of 64 channels have


def report(name, ours, peer="", theirs=None):
    row(name, figure(ours), f"{peer}: {figure(theirs)}" if peer else "")


def simulated_table(sizes):
    return table_of(paper_shaped(sizes=sizes)).drop(columns="block")


def commands():
    run = partial(command, ".", "mixedwood")
    simulated_table([38] * 18).to_csv("small.csv", index=False)
    Path("config.yaml").write_text(GRID + "data: {table: small.csv}")
    report("`mixedwood --help`", seconds(lambda: run("--help")))
    report("`mixedwood check`, 684 rows", seconds(lambda: run("check")))
    fit = partial(run, "fit", "-o", "model.npz", NUMBA_CACHE_DIR="compiled")
    first, later = seconds(fit, 1), seconds(fit)
    report("Compiling, once for each kind of CPU", first - later)
    report("`mixedwood fit`, blend, 500 trees", later)
    report("`mixedwood predict`, 684 rows", seconds(lambda: run("predict", "model.npz", "small.csv", "-o", "out.csv")))


def readers():
    table = simulated_table([2000] * 100)
    table.to_csv("large.csv", index=False)
    table.to_parquet("large.parquet")
    table[:20_000].to_excel("large.xlsx", index=False)
    for name, rows, read in [
        ("csv", 200_000, pd.read_csv),
        ("parquet", 200_000, pd.read_parquet),
        ("xlsx", 20_000, partial(pd.read_excel, engine="calamine")),
    ]:
        path = Path(f"large.{name}")
        ours = seconds(partial(read_table, Table(table=path)))
        report(f"Reading and checking {rows:,} × 62, {name}", ours, "pandas, unchecked", seconds(partial(read, path)))


def spectra():
    noise = np.random.default_rng(0).normal(0, 20, (2, 8 * 3600 * 256))
    signals = [
        edfio.EdfSignal(one, 256, label=name, physical_dimension="uV")
        for one, name in zip(noise, ["T3", "O1"], strict=True)
    ]
    edfio.Edf(signals).write("night.edf")
    night = Recording(file="night.edf", subject="s", parts=[Part(state="asleep")])
    report(
        "Spectra of eight hours, two channels at 256 Hz", seconds(lambda: extract(night, Recordings(recordings="-")))
    )


def estimators():
    table = simulated_table([38] * 18)
    X, y, subjects = table.iloc[:, 2:].to_numpy(), table["state"].to_numpy(), table["subject"].to_numpy()
    many = np.tile(X, (150, 1))[:100_000]
    ours, theirs = ForestClassifier(500).fit(X, y), RandomForestClassifier(500).fit(X, y)
    for name, rows in [("one row", X[:1]), ("100,000 rows", many)]:
        times = [seconds(partial(model.predict, rows), 20, 2) for model in (ours, theirs)]
        report(f"`ForestClassifier.predict`, {name}", times[0], "scikit-learn", times[1])
    for strategy in ("ranked", "blend"):
        model = MixedForestClassifier(500, strategy=strategy)
        report(f"`MixedForestClassifier.fit`, {strategy}", seconds(partial(model.fit, X, y, subjects)))
        for name, rows in [("one row", X[:1]), ("100,000 rows", many)]:
            report(f"Its `predict`, {name}", seconds(partial(model.predict, rows, subjects[0]), 20, 2))


def wide_rows(as_frame):
    rows = np.random.default_rng(0).normal(size=(ROWS, FEATURES))
    return pd.DataFrame(rows, copy=False).add_prefix("f") if as_frame else rows


def peak_megabytes():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 // 10**6


def peak_of_predict(file, as_frame, *subject):
    model = load_model(file) if file.endswith(".npz") else pickle.loads(Path(file).read_bytes())
    rows = wide_rows(as_frame)
    model.predict(rows[:2], *subject)  # This loads the compiled code.
    before = peak_megabytes()
    return figure(seconds(lambda: model.predict(rows, *subject), 1)), before, peak_megabytes()


def peak_of_command(table):
    work = partial(predict, Path("model.npz"), Path(table), Path("out.csv"), "000", {}, {})
    before = peak_megabytes()
    return figure(seconds(work, 1)), before, peak_megabytes()


def memory():
    def in_new_process(name, work, *arguments):
        with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
            row(name, *pool.submit(work, *arguments).result())

    title = f"Predicting {ROWS:,} × {FEATURES:,}, which take {ROWS * FEATURES * 8 // 10**6} MB"
    heading(title, "Model", "Seconds", "MB before", "MB at the peak")
    cohort = gaussian(0, subjects=4, features=FEATURES)
    X, y, subjects = cohort.features, cohort.labels, np.array(cohort.subjects)[cohort.subject_of_case]
    ensemble = EnsembleClassifier(500).fit(pd.DataFrame(X).add_prefix("f"), y, subjects)
    ensemble.save("model.npz")
    for name, model, *arguments in [
        ("`ForestClassifier`", ForestClassifier(500).fit(X, y), False),
        (
            "`MixedForestClassifier`, blend",
            MixedForestClassifier(500, strategy="blend").fit(X, y, subjects),
            False,
            "000",
        ),
        ("`EnsembleClassifier`, adapting", EnsembleClassifier(500, adapt=True).fit(X, y, subjects), False, "000"),
        ("`EnsembleClassifier`, a DataFrame", ensemble, True, "000"),
    ]:
        Path("model.pickle").write_bytes(pickle.dumps(model))
        in_new_process(name, peak_of_predict, "model.pickle", *arguments)
    in_new_process("The same from `load_model`", peak_of_predict, "model.npz", True, "000")
    wide_rows(as_frame=True).to_parquet("wide.parquet", use_dictionary=False)
    in_new_process("`mixedwood predict`, parquet", peak_of_command, "wide.parquet")


if __name__ == "__main__":
    parts = (commands, readers, spectra, estimators, memory)
    parts = [part for part in parts if part.__name__ in sys.argv[1:] or not sys.argv[1:]]
    if parts != [memory]:
        heading("Other paths", "Work", "Seconds", "A peer's")
    with tempfile.TemporaryDirectory() as folder, cores(1):
        os.chdir(folder)
        for part in parts:
            part()
