from pathlib import Path

import edfio
import numpy as np
import pytest
from raw_files import read, waves, write_brainvision, write_edf
from scipy.signal import lfilter, resample
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GroupKFold, cross_val_score

from mixedwood.features import jobs as recordings
from mixedwood.io.settings import Recordings

SECONDS = 420  # several batches of the resampler's at the default rate
NOISE = 20 * np.random.default_rng(0).normal(size=SECONDS * 500)
PINK = lfilter([0.25], [1, -0.98], NOISE)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def at_rates(samples, rates, drift=0):
    """The features of one signal, (rates, segments, frequencies), as ideal recorders of one study would store it."""
    for rate in rates:
        slow = drift * np.cos(2 * np.pi * 0.02 * np.arange(SECONDS * rate) / rate + 1)
        signal = edfio.BdfSignal(resample(samples, SECONDS * rate) + slow, rate, label="O1", physical_dimension="uV")
        edfio.Bdf([signal]).write(f"{rate}.bdf")
    found = read("file,subject,state\n" + "".join(f"{rate}.bdf,s,x\n" for rate in rates), channels=["O1"])
    return found.features.reshape(len(rates), -1, 31)


@pytest.mark.parametrize("samples", [NOISE, PINK], ids=["white", "pink"])
@pytest.mark.parametrize("rates", [(100, 128, 250, 256, 500), (125, 128, 500)], ids=str)
@pytest.mark.parametrize("drift", [0, 5000])
def test_one_signal_gives_the_same_features_at_any_rate(samples, rates, drift):
    slowest, *others = at_rates(samples, rates, drift)
    for features in others:
        assert np.abs((features / slowest).mean(axis=0) - 1).max() < 0.015
        assert features == pytest.approx(slowest, rel=0.1)


def test_a_forest_cannot_tell_the_rates_apart():
    features = at_rates(PINK, (100, 500))
    count = features.shape[1]
    rates, segments = np.repeat([100, 500], count), np.tile(np.arange(count), 2)
    forest = RandomForestClassifier(30, random_state=0)
    assert cross_val_score(forest, np.vstack(features), rates, groups=segments, cv=GroupKFold(3)).mean() < 0.57


def test_broadband_features_agree_between_a_slow_study_and_a_fast_one():
    ratios = at_rates(PINK, [100])[0] / at_rates(PINK, [500])[0]
    assert np.abs(ratios.mean(axis=0) - 1).max() < 0.015


def test_the_rate_that_is_used_is_told():
    write_edf("a.edf")
    write_edf("b.edf", rates=(250, 100))
    notes = read("file,state\n{subject}.edf,x").notes
    assert "All recordings are read at 100 Hz, with order 16, since that is the rate of 'b.edf'." in notes
    jobs = recordings.recording_jobs(Recordings(recordings="manifest.csv", frequencies=[1, 2]), Path("results"))
    assert recordings.extraction_settings(jobs) == {
        "channels": ["T3", "O1"],
        "rate": 100,
        "segment_seconds": 3,
        "order": 16,
        "frequencies": [1, 2],
        "version": recordings.VERSION,
    }


@pytest.mark.parametrize("fault", ["missing", "infinite", "flat", "bad"])
def test_a_dropout_from_a_large_offset_does_not_spoil_its_neighbours(fault):
    samples = waves() + 5000
    write_brainvision(data=samples)
    whole = read("file,subject,state\na.vhdr,s,x").features
    stored = np.fromfile("a.eeg", np.float32).reshape(-1, 2)
    if fault == "bad":
        stored[1500:2250] *= -1
        with Path("a.vmrk").open("a") as markers:
            markers.write("Mk1=Bad Interval,,1501,750,0\n")
    else:
        stored[1500:2250] = {"missing": np.nan, "infinite": np.inf, "flat": 0}[fault]
    stored.tofile("a.eeg")
    assert read("file,subject,state\na.vhdr,s,x").features == pytest.approx(np.delete(whole, 2, axis=0), rel=0.06)
