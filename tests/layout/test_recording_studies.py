"""Studies of recordings, through the real commands."""

import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pybv
import pytest

from mixedwood.cli import main
from studies import SUBMIT, Folder, capped, jobs

pytestmark = pytest.mark.slow

NAMES = ["p_rest", "p_task", "q_rest", "q_task"]


def write(folder, name, seed):
    data = np.random.default_rng(seed).normal(0, 1e-5, (2, 24 * 250))
    pybv.write_brainvision(data=data, sfreq=250, ch_names=["T3", "O1"], fname_base=name, folder_out=folder)


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = Folder.create(tmp_path)
    for seed, name in enumerate(NAMES):
        write(tmp_path, name, seed)
    Path("manifest.csv").write_text("file,state\n{subject}_rest.vhdr,rest\n{subject}_task.vhdr,task\n")
    study.configure(data={"recordings": "manifest.csv"}, seeds=1)
    return study


def test_recordings_are_read_by_jobs_on_slurm(study, slurm):
    study = Folder(study.path, env=slurm)
    with capped(study, 1):
        study.run(*SUBMIT, "--retries", "0", "--omit-from", "results")
    assert jobs(study, "%T", "-t", "all") == [["COMPLETED"]] * (2 + 2)
    assert study.table("segments").shape == (32, 3 + 62) and len(study.files()) == 2


def test_results_follow_the_content_of_recordings_and_their_companions(study):
    main(["check"])
    stored = {file: file.stat().st_mtime_ns for file in study.files("recordings").values()}
    assert len(study.redone()) == 2
    assert len(stored) == 4 and all(file.stat().st_mtime_ns == time for file, time in stored.items())
    assert study.table("segments").shape == (32, 3 + 62) and "spectra.png" in study.files("figures")
    graph = study.snakemake("--rulegraph")
    names = dict(re.findall(r'(\d+)\[label = "(\w+)"', graph))
    arrows = {(names[source], names[target]) for source, target in re.findall(r"(\d+) -> (\d+)", graph)}
    assert {("recording", "prepare"), ("prepare", "cell"), ("cell", "results"), ("results", "all")} <= arrows
    Path("p_rest.eeg").touch()
    assert "Nothing to be done" in study.snakemake()

    before = study.table("segments")
    write("elsewhere", "p_rest", seed=9)
    os.utime("elsewhere/p_rest.eeg", (1e9, 1e9))
    Path("elsewhere/p_rest.eeg").replace("p_rest.eeg")
    assert study.cells_to_run() == len(study.computed()) == 2
    changed = (study.table("segments") != before).any(axis=1)
    assert changed.tolist() == before.eval("subject == 'p' and state == 'rest'").tolist()
    assert len(study.files("recordings")) == 4
    assert study.run("mixedwood", "check").strip() == study.files("tables")["data.txt"].read_text().strip()

    min(study.files("recordings").values()).unlink()
    assert not study.computed() and len(study.files("recordings")) == 4
    with Path("q_task.vmrk").open("a") as markers:
        markers.write("Mk9=Comment,bad movement,1,1500,0\n")
    os.utime("q_task.vmrk", (1e9, 1e9))
    assert "30 cases" in study.run("mixedwood", "check")


def test_one_bad_recording_does_not_stop_the_others(study, capsys):
    pybv.write_brainvision(
        data=np.ones((2, 6000)).cumsum(1) % 7, sfreq=250, ch_names=["T3", "O1"], fname_base="a_rest", folder_out="."
    )
    with pytest.raises(SystemExit):
        main(["check"])
    assert "a_rest.vhdr has an amplitude" in capsys.readouterr().err and len(study.files("recordings")) == 4


def test_a_model_refuses_features_that_were_made_in_another_way(study, capsys):
    study.snakemake("results/tables/segments.csv")
    for seconds in (3, 2):
        study.configure("other.yaml", data={"recordings": "manifest.csv", "segment_seconds": seconds})
        main(["fit", "--configfile", "other.yaml", "--restriction", "F2", "-o", f"{seconds}.npz"])
    main(["predict", "3.npz", "results/tables/segments.csv", "-o", "out.csv"])
    assert len(pd.read_csv("out.csv")) == 32
    with pytest.raises(SystemExit):
        main(["predict", "2.npz", "results/tables/segments.csv", "-o", "out.csv"])
    assert re.search("made with segment_seconds 2, but .* with segment_seconds 3", capsys.readouterr().err)
    for companion in ("p_rest.eeg", "manifest.csv"):
        with pytest.raises(SystemExit):
            main(["fit", "--restriction", "F2", "-o", companion])
        assert "is an input" in capsys.readouterr().err

    # The saved table can be the data of the next study in the same folder.
    study.configure(data={"table": "results/tables/segments.csv"}, seeds=1)
    study.snakemake()
    assert {"segments.csv", "segments.json"} <= set(study.files("tables")) and "Nothing to be" in study.snakemake()
