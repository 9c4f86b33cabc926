import os
import shutil
from contextlib import chdir
from itertools import product
from pathlib import Path

import pytest
import samples
from filelock import FileLock
from raw_files import noise_raw, save_fif

from mixedwood.data.validation import validate
from mixedwood.parallel.workers import serial
from mixedwood.report.figures.panels import PanelFigure
from mixedwood.report.writing import write_results
from mixedwood.study.config import Config
from mixedwood.study.jobs.cell_job import CellMaker
from mixedwood.study.jobs.snapshot import Snapshot
from mixedwood.study.study import Study
from studies import SMALL

THREE = SMALL["restrictions"] | {"blend": {"strategy": "blend"}}
TWELVE = THREE | {
    "F9": {"strategy": "ranked"},
    "F3": {"strategy": "ranked", "max_donors": 3, "max_alpha": 0.5},
    "F1": {"strategy": "ranked", "max_donors": 1, "max_alpha": 0.5},
    "worst_first": {"strategy": "ranked", "max_donors": 2, "donor_order": "worst_first"},
    "no_donors": {"strategy": "ranked", "max_donors": 1, "max_alpha": 0},
    "fixed": {"strategy": "fixed", "donors": ["s1", "s2"]},
    "hierarchical": {"strategy": "hierarchical"},
    "linear_discriminant_analysis": {"strategy": "lda"},
    "logistic": {"strategy": "logistic"},
}
MARKUP = "<img src=x onerror=alert(1)><b>$\\frac{$"


def run_study(folder, table, keep=slice(None), **changes):
    """A study's jobs, without Snakemake. Gives its results folder."""
    with chdir(folder):
        table.to_csv("segments.csv", index=False)
        config = SMALL | {"restrictions": THREE} | changes
        study = Study(validate(Config, {key: value for key, value in config.items() if value is not None}))
        snapshot, maker = Snapshot(Path("snapshot")), CellMaker(serial)
        study.save(snapshot)
        cells = {cell: Path(cell.path(study.results)) for cell in study.cells[keep]}
        for cell, output in cells.items():
            maker.make(
                snapshot.segments_file(cell.segments_name), snapshot.recipe_file(cell.recipe), cell.place, output
            )
        write_results(study, cells, study.results)
    return folder / "results"


@pytest.fixture
def unrendered(monkeypatch):
    """Figures are made but not turned into pixels, which takes longer than the small studies do."""
    monkeypatch.setattr(PanelFigure, "savefig", lambda *_, **__: None)


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a study in the current folder, and gives its report."""
    monkeypatch.chdir(tmp_path)
    return lambda *args, **changes: (run_study(tmp_path, *args, **changes) / "report.html").read_text(encoding="utf-8")


@pytest.fixture(scope="session")
def run_once(tmp_path_factory):
    """Runs the study of this name, unless this or another of pytest's workers has."""
    top = tmp_path_factory.getbasetemp()
    top = top.parent if "PYTEST_XDIST_WORKER" in os.environ else top

    def results(name, *arguments, **changes):
        with FileLock(top / f"{name}.lock"):
            if not (top / name / "results/report.html").exists():
                (top / name).mkdir(exist_ok=True)
                run_study(top / name, *arguments, **changes)
        return top / name / "results"

    return results


@pytest.fixture(scope="session")
def finished(run_once):
    """Gives the results of a simulated study with so many subjects and methods."""

    def results(subjects, methods):
        table = samples.frame(sizes=[30 if subjects < 10 else 8] * subjects, blocks=2)
        table["state"] = table["state"].replace({"a": "somnolence", "b": "wakeful", "c": "mentation"})
        sizes = [5, 10, 20, 50, 100, 200, 500, 1000] if subjects < 10 else [5, 10]
        restrictions = dict(list(TWELVE.items())[:methods])
        grid = {"restrictions": restrictions, "forest_sizes": sizes, "seeds": 2 if subjects < 10 else 1}
        return run_once(f"finished-{subjects}-{methods}", table, **grid)

    return results


@pytest.fixture(scope="session")
def awkward(run_once):
    """The results of a simulated study whose names are long, look like code, or are in other scripts."""
    table = samples.frame(sizes=[6] * 100, classes=4)
    table["subject"] = "a_participant_with_a_very_long_name_" * 3 + table["subject"]
    table.loc[:5, "subject"] = MARKUP
    classes = {"a": MARKUP, "b": "drowsy" * 20, "c": "сон & 睡眠", "d": "50% [awake] #1 ~^--"}
    table["state"] = table["state"].replace(classes)
    restrictions = THREE | {"r" * 100: {"strategy": "global"}, "_方法": {"strategy": "hierarchical"}}
    problems = {"all": list(classes.values()), "two": [classes["c"], classes["d"]], "markup": [MARKUP, classes["c"]]}
    table.loc[table.index % 6 < 4, "state"] = [classes[key] for key in "cdac" * 100]
    return run_once("awkward", table, seeds=1, restrictions=restrictions, problems=problems)


@pytest.fixture(scope="session")
def thinned(tmp_path_factory):
    """The results of simulated recordings, in two blocks, with rejected segments and a subject who loses them all."""
    folder = tmp_path_factory.mktemp("study")
    for seed, (subject, run) in enumerate(product(["p", "q", "r", "lost"], "12")):
        raw = noise_raw(seconds=50, seed=seed, notes=[(1 + 4 * at, 0, "xy"[at % 2]) for at in range(12)])
        loud = slice(None) if subject == "lost" else slice(0, 400 * (run == "1"))
        raw._data[:, loud] *= 20
        save_fif(raw, folder / f"{subject}_{run}_raw.fif")
    (folder / "manifest.csv").write_text("file,block\n{subject}_1_raw.fif,first\n{subject}_2_raw.fif,second")
    data = {"recordings": "manifest.csv", "window": [0, 2], "reject": 500}
    return run_study(folder, samples.frame(), data=data, seeds=1)


@pytest.fixture(scope="session")
def program():
    """Finds a program. Without it the test is skipped, unless this variable says that it must be there."""

    def find(name, variable):
        if not shutil.which(name) and variable not in os.environ:
            pytest.skip(f"{name} is not on the PATH")
        return shutil.which(name) or name

    return find
