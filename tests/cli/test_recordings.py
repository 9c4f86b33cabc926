"""From a folder of recordings to a config, and from a model to predictions for a recording."""

import json
from datetime import UTC, datetime
from pathlib import Path

import mne
import numpy as np
import pandas as pd
import pytest
import samples
import yaml
from raw_files import GRID, noise_raw, read_study_data, save_fif, waves, write_edf

from mixedwood.cli import main
from mixedwood.study.config import read_config

CUES = [(2 + 3 * at, 0, ["no", "yes: 1"][at % 2]) for at in range(12)]
DATA = {"window": [0.5, 2.5], "features": ["covariance", "band_power"], "bands": [[8, 12]], "band_pass": [1, 40]}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with mne.use_log_level("ERROR"):
        yield


def cued_raw(seed):
    """The second kind of cue starts an alpha rhythm."""
    raw = noise_raw(seconds=40, seed=seed, notes=CUES).set_meas_date(datetime(2020, 1, 31, 22, tzinfo=UTC))
    is_on = (raw.times - 2) // 3 % 2 == 1
    raw[1] = raw.get_data([1]) + 4e-5 * is_on * np.sin(2 * np.pi * 10 * raw.times)
    return raw


@pytest.fixture
def recordings():
    Path("raw").mkdir()
    for seed, name in enumerate(["s01_run1", "s01_run2", "s02_run1", "s02_run2"]):
        save_fif(cued_raw(seed), f"raw/{name}_raw.fif")


@pytest.fixture
def model(recordings):
    Path("manifest.csv").write_text("file,block\nraw/{subject}_run1_raw.fif,1\nraw/{subject}_run2_raw.fif,2")
    config = GRID | {"data": {"recordings": "manifest.csv", **DATA}, "restrictions": {"one": {"strategy": "tangent"}}}
    Path("config.yaml").write_text(yaml.safe_dump(config))
    main(["fit", "-o", "model.npz"])


def refused(capsys, *arguments):
    with pytest.raises(SystemExit):
        main(list(arguments))
    return capsys.readouterr().err


def predict(*options):
    main(["predict", "model.npz", "new.fif", "--subject", "s02", *options])
    return None if "-o" in options else pd.read_csv("new_predictions.tsv", sep="\t")


@pytest.mark.slow
def test_a_recording_gets_the_predictions_of_its_segments_in_a_table(model):
    segments = read_study_data(read_config())
    table = pd.DataFrame(segments.features[-12:], columns=segments.feature_names)
    table.to_csv("table.csv", index=False)
    main(["predict", "model.npz", "table.csv", "--subject", "s02"])
    save_fif(cued_raw(3), "new.fif")
    events = predict()
    assert events["probability_no"].to_numpy() == pytest.approx(pd.read_csv("table_predictions.csv")["votes_no"])
    assert events["trial_type"].tolist() == events["marker"].tolist() == [name for _, _, name in CUES]
    assert events["onset"][0] == pytest.approx(2.5, abs=0.005) and set(events["duration"]) == {2}


@pytest.mark.slow
def test_a_recording_needs_no_labels(model, capsys):
    raw = cued_raw(9).set_annotations(mne.Annotations([0, 5], [4, 0], ["BAD_move", "beep"])).resample(250)
    save_fif(raw, "new.fif")
    assert predict()["onset"].tolist() == list(range(4, 40, 2))
    assert "With --markers, choose among 'beep'" in capsys.readouterr().out
    assert predict("--markers", "beep")["trial_type"].tolist() == ["yes: 1"]
    assert predict("--step", "0.4")["onset"].to_numpy() == pytest.approx(np.arange(4, 38.1, 0.4))

    events = predict()
    for name in ("out.csv", "out.txt", "out-annot.fif"):
        predict("-o", name)
        loaded = raw.copy().set_annotations(mne.read_annotations(name)).annotations
        assert loaded.onset == pytest.approx(events["onset"]) and list(loaded.description) == list(events["trial_type"])


@pytest.mark.slow
def test_what_cannot_be_predicted_is_refused(model, capsys):
    command = ["predict", "model.npz", "new.fif"]
    save_fif(cued_raw(9), "new.fif")
    mne.write_events("new-eve.fif", np.array([[1, 0, 1]]))
    assert "with --subject" in refused(capsys, *command)
    main(["fit", "-o", "own.npz", "--config", "restrictions={one: {strategy: lda}}"])
    assert "does not know the subject 'z'" in refused(capsys, "predict", "own.npz", "new.fif", "--subject", "z")
    main([*command, "--subject", "z"])
    assert "no cases of 'z', so it went by the other subjects" in capsys.readouterr().out
    command += ["--subject", "s01"]
    for file in ("new.fif", "new-eve.fif", "model.npz"):
        assert "is an input" in refused(capsys, *command, "-o", file)
    assert "at least one sample" in refused(capsys, *command, "--step", "0")
    assert "has no marker 'go'" in refused(capsys, *command, "--markers", "go")
    save_fif(noise_raw(rate=100), "new.fif")
    assert "at 100 Hz, and the model's features were made at 125 Hz" in refused(capsys, *command)


@pytest.mark.slow
def test_samples_as_text_are_told_from_a_table(model):
    table = pd.DataFrame(1e6 * cued_raw(9).get_data().T, columns=["T3", "O1"])
    table.to_csv("new.csv", index=False)
    main(["predict", "model.npz", "new.csv", "--subject", "s01", "--unit", "uV", "--sampling-rate", "125"])
    assert len(pd.read_csv("new_predictions.tsv", sep="\t")) == 20


def drafted(source, capsys, monkeypatch):
    """The config's text, and what `check` says of it."""
    main(["init", "study", "--from", source])
    monkeypatch.chdir("study")
    capsys.readouterr()
    main(["check"])
    return Path("config.yaml").read_text(), capsys.readouterr().out


def test_a_first_config_for_recordings_with_markers(recordings, capsys, monkeypatch):
    Path("raw/notes.txt").write_text("Recorded on Monday.")
    text, summary = drafted("raw", capsys, monkeypatch)
    assert "# 2 EEG channels: 'T3', 'O1'." in text and "# Rates: 125 Hz." in text and "'no' (24 of 0 s)" in text
    assert read_config().data.states == {"no": "no", "yes: 1": "yes: 1"} and "48 cases" in summary
    assert "s02_run2_raw.fif,s02,run2" in Path("manifest.csv").read_text()
    assert "config.yaml is there already" in refused(capsys, "init", ".", "--from", "../raw")


def test_a_first_config_for_one_recording_a_state(capsys, monkeypatch):
    for seed, name in enumerate(["anna/rest", "anna/task", "ben/rest", "ben/task"]):
        Path("raw", name).parent.mkdir(parents=True, exist_ok=True)
        write_edf(f"raw/{name}.edf", data=waves(seed=seed), unit="")
    text, summary = drafted("raw", capsys, monkeypatch)
    assert "unit: uV" in text and "ben/task.edf,ben,task" in Path("manifest.csv").read_text()
    assert "Each state is a single recording, or one stretch of it, for every subject" in summary


@pytest.mark.slow
def test_a_first_config_for_bids(capsys, monkeypatch):
    from mne_bids import BIDSPath, write_raw_bids

    for task, raw in [("a", noise_raw()), ("cues", cued_raw(0))]:
        write_raw_bids(raw, BIDSPath("01", task=task, root="set", datatype="eeg"), allow_preload=True, format="EDF")
    text, summary = drafted("set", capsys, monkeypatch)
    assert "task: cues" in text and "12 cases" in summary and "single recording" not in summary


def test_a_first_config_for_a_table(capsys, monkeypatch):
    table = samples.frame().rename(columns={"subject": "Participant", "state": "Class", "block": "Run"})
    table.assign(remark="fine", onset=range(len(table))).to_csv("table.csv", index=False)
    _, summary = drafted("table.csv", capsys, monkeypatch)
    assert "5 features" in summary and "Each block of a subject" in summary


def test_commands_take_config_as_snakemake_does(capsys):
    samples.frame().to_csv("table.csv", index=False)
    Path("config.yaml").write_text(json.dumps(GRID | {"data": {"table": "table.csv"}}))
    main(["check", "--config", "data={ignore: [f0]}", "hold_out=case"])
    summary = capsys.readouterr().out
    assert "4 features" in summary and "Each case was held out" in summary
    main(["status", "--config", "seeds=[1, 7]"])
    summary = capsys.readouterr().out
    assert "2 cells" in summary and "--config 'seeds=[1, 7]'" in summary
    assert "should read key=value" in refused(capsys, "plan", "--config", "seeds")
    tangent = "restrictions={t: {strategy: tangent}}"
    assert "restrictions.t: The method reads covariances, and the data has none" in refused(
        capsys, "check", "--config", tangent
    )
