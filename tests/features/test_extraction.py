import os
import re
from pathlib import Path

import mne
import numpy as np
import pandas as pd
import pytest
from raw_files import ONE_FILE, read, waves, write_brainvision, write_edf
from scipy.signal import freqz, lfilter, resample_poly

from mixedwood.errors import InputError
from mixedwood.features.sets.burg import burg_spectra
from studies import ROOT

POLES = [1, -1.6 * np.cos(2 * np.pi * 10 / 125), 0.64]  # a peak near 10 Hz


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_spectrum_of_a_known_process():
    samples = lfilter([1], POLES, 3 * np.random.default_rng(0).normal(size=(200, 1000)))[:, 625:]
    truth = 2 * 9 / 125 * np.abs(freqz([1], POLES, np.arange(1, 31), fs=125)[1]) ** 2
    assert burg_spectra(samples, 20, np.arange(1, 31), 125).mean(axis=0) == pytest.approx(truth, rel=0.1)


@pytest.mark.parametrize(
    "options",
    [
        {"labels": ("EEG T3-REF", "eeg o1-ref")},
        {"labels": ("T7..", "O1..", "T3-T5")},
        {"rates": (500, 200)},
        {"unit": "mV"},
        {"unit": "nV"},
        {"unit": "uv"},
        {"name": "a.bdf"},
        {"name": "a.vhdr"},
    ],
    ids=str,
)
def test_labels_rates_units_and_formats_give_the_same_spectra(options):
    write_edf()
    expected, name = read(), options.get("name", "a.edf")
    write_brainvision() if name == "a.vhdr" else write_edf(**options)
    found = read(ONE_FILE.replace("a.edf", name))
    assert found.features == pytest.approx(expected.features, rel=0.05)
    assert found.feature_names[[0, -1]].tolist() == ["T3_0Hz", "O1_30Hz"] and "".join(found.blocks) == "11223344"


def test_segments_span_no_change_of_state_and_no_bad_time():
    write_edf(notes=[(0, 4, "W"), (4, 4, "W"), (8, 7, "N1"), (13, 11, "N2"), (17, 1, "BAD_move"), (2, None, "click")])
    assert read("file,subject\na.edf,s").labels.tolist() == ["W", "W", "N1", "N2", "N2"]
    assert read("file,subject\na.edf,s", states={"n1": "light"}).labels.tolist() == ["light"] * 2
    Path("stages.csv").write_text("onset,duration,state\n0,5,x\n5,99,y\n")
    assert "".join(read("file,subject,hypnogram,duration\na.edf,s,stages.csv,12").labels) == "xyy"
    named = read("file,subject,state,onset,duration,block\na.edf,s,x,0,4,early\na.edf,s,x,4,5,late")
    assert named.blocks.tolist() == ["early", "late"]


def test_segments_span_no_gap():
    write_edf(notes=[(0, 20, "W"), (11, 9, "N1")])
    whole = read().features
    # Seconds 10 to 23, and the annotation in them, are moved 70 seconds later.
    content = Path("a.edf").read_bytes().replace(b"EDF+C", b"EDF+D").replace(b"+11\x15", b"+81\x15")
    for second in range(10, 24):
        content = content.replace(b"+%d\x14\x14" % second, b"+%d\x14\x14" % (second + 70))
    Path("a.edf").write_bytes(content)
    assert len(read().labels) == 3 + 4
    found = read("file,subject\na.edf,s")
    assert found.labels.tolist() == ["W"] * 3 + ["N1"] * 3
    assert found.features[:3] == pytest.approx(whole[:3], rel=0.01)

    write_brainvision()
    with Path("a.vmrk").open("a") as markers:
        markers.write("Mk1=New Segment,,1,1,0\nMk2=New Segment,,2501,1,0\n")
    assert len(read(ONE_FILE.replace("edf", "vhdr")).labels) == 3 + 4


def test_flat_segments_are_dropped_and_counted():
    data = waves()
    data[750:2250] = 5
    write_edf(data=data)
    found = read()
    assert len(found.labels) == 6
    assert found.notes == (
        "The segments hold 18 s of the 24 s that are labelled.",
        "Left out, 6 s in flat segments: a.edf (6 s).",
    )


@pytest.mark.parametrize(
    "options, manifest, message",
    [
        ({"labels": ("Fz", "O1")}, ONE_FILE, "a.edf: the channel 'T3' is missing. The file has 'Fz', 'O1'."),
        ({"labels": ("T3-A1", "T3-A2", "O1")}, ONE_FILE, "'T3' could be any of 'T3-A1', 'T3-A2'. The file has"),
        ({"unit": "degC"}, ONE_FILE, "'degC', which is not a voltage"),
        ({"rates": (250, 50)}, ONE_FILE, "O1, at 50 Hz, is too slow for 30 Hz"),
        ({}, "file,subject\na.edf,s", "a.edf has no state that lasts a segment"),
        ({}, "file,subject,state,duration\na.edf,s,x,60", "a.edf lasts 24 s, but the manifest goes on to 60 s"),
        ({}, "file,subject,state,onset\na.edf,s,x,0:30", "row 2, column 'onset': '0:30' is not a time"),
        ({}, "file,subject,state,onsets\na.edf,s,x,3", "unknown column 'onsets'. Did you mean 'onset'?"),
        ({}, ONE_FILE + "b.edf,s,x", "manifest.csv, row 3, column 'file': the file b.edf does not exist"),
        ({}, ONE_FILE + "a.edf,t,x", "listed for both 's' and 't'"),
        ({}, "file,state\na.edf,x", "no subject is given"),
    ],
)
def test_a_fault_is_named(options, manifest, message):
    write_edf(**options)
    with pytest.raises(InputError, match=re.escape(message)):
        read(manifest)


@pytest.mark.parametrize(
    "name, cut, size", [("edf", "edf", 9000), ("edf", "edf", 100), ("vhdr", "eeg", 9001), ("vhdr", "eeg", 8000)]
)
def test_a_cut_off_file_is_named(name, cut, size):
    write_edf()
    write_brainvision(np.array([[5000, 1]]))
    os.truncate(f"a.{cut}", size)
    with pytest.raises(InputError, match=rf"a\.{cut}.* cut off"):
        read(ONE_FILE.replace("edf", name))


def test_the_eegmat_table_is_reproduced_from_its_recordings(public_data):
    manifest = (ROOT / "studies/eegmat.csv").read_text()
    found = read(manifest, folder=public_data / "eegmat/raw")
    ours = pd.DataFrame(found.features, [found.subjects, found.labels, found.blocks.astype(int)], found.feature_names)
    theirs = pd.read_csv(public_data / "eegmat/segments.csv", index_col=[0, 1, 2]).loc[:"Subject05"]
    ours, theirs = (table.sort_index(kind="stable") for table in (ours, theirs))
    assert ours.index.tolist() == theirs.index.tolist() and list(ours) == list(theirs)
    # That table was resampled with SciPy's default filter, whose droop near 62.5 Hz puts a ripple on the spectra.
    ratios = ours.to_numpy() / theirs.to_numpy()
    assert np.median(np.abs(ratios - 1)) < 0.015 and np.abs(ratios.mean(axis=0) - 1).max() < 0.03
    # That filter also rings at a file's ends, so each minute's first and last segments may differ more.
    assert np.abs(ratios - 1).reshape(12, 20, 62)[:, 1:-1].max() < 0.13


def test_the_eegmat_spectra_are_reproduced_exactly_from_the_same_samples(public_data):
    table = pd.read_csv(public_data / "eegmat/segments.csv")
    for file in (public_data / "eegmat/raw").glob("*.edf"):
        subject, number = file.stem.split("_")
        state = {"1": "rest", "2": "arithmetic"}[number]
        theirs = table[(table["subject"] == subject) & (table["state"] == state)]
        raw = mne.io.read_raw(file, verbose="ERROR")
        for channel in ("T3", "O1"):
            minute = resample_poly(raw.get_data(f"EEG {channel}", units="uV")[0], 1, 4)[: 60 * 125]
            ours = burg_spectra(minute.reshape(20, -1), 20, np.arange(31), 125)
            assert ours == pytest.approx(theirs.filter(like=channel).to_numpy(), rel=1e-4)


def test_public_recordings_with_annotations_and_a_hypnogram(public_data):
    motor = read("file\n{subject}R03.edf", folder=public_data / "edf")
    assert pd.crosstab(motor.subjects, motor.labels).values.tolist() == [[15, 8, 7], [15, 7, 8]]
    nights = [
        read(
            f"file,subject,hypnogram\nshort_psg.{kind},s,SC4001EC-Hypnogram.edf",
            **{"folder": public_data / "edf", "channels": ["Fpz-Cz", "Pz-Oz"], "rate": 100, "segment_seconds": 30},
        )
        for kind in ("edf", "bdf")
    ]
    assert nights[0].labels.tolist() == ["Sleep stage W"] * 10
    assert nights[0].features == pytest.approx(nights[1].features, rel=0.01)
