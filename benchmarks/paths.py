"""Everything else that a user waits for, on one core. The inputs are simulated."""

import os
import tempfile
from functools import partial
from pathlib import Path

import edfio
import numpy as np
import pandas as pd
from cohorts import paper_shaped
from jobs import table_of
from sklearn.ensemble import RandomForestClassifier
from timing import command, cores, figure, heading, row, seconds

from mixedwood import ForestClassifier, MixedForestClassifier
from mixedwood.features.extraction import extract
from mixedwood.io.recordings.manifest import Part, Recording
from mixedwood.io.settings import Recordings, Table
from mixedwood.io.tables.reading import read_table

GRID = "forest_sizes: [500]\nseeds: 1\nrestrictions: {blend: {strategy: blend}}\n"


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


if __name__ == "__main__":
    heading("Other paths", "Work", "Seconds", "A peer's")
    with tempfile.TemporaryDirectory() as folder, cores(1):
        os.chdir(folder)
        for part in (commands, readers, spectra, estimators):
            part()
