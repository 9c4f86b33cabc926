"""Large views stay on the disk until they are read."""

import os
import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from raw_files import noise_raw, save_fif

from mixedwood.data.cohort import Cohort
from mixedwood.errors import InputError
from mixedwood.features.jobs import read_recordings, recording_jobs, run_recording_jobs
from mixedwood.io.settings import Recordings
from mixedwood.study.jobs.snapshot import load_segments, save_segments

CHANNELS = [f"E{number}" for number in range(16)]


@pytest.fixture
def jobs(tmp_path, monkeypatch):
    """The second recording is too short for any segment."""
    monkeypatch.chdir(tmp_path)
    for seed, seconds in enumerate([300, 1, 300, 300]):
        save_fif(noise_raw(CHANNELS, seconds, seed=seed), f"{seed}_raw.fif")
    Path("manifest.csv").write_text("file,subject,state\n0_raw.fif,q,a\n1_raw.fif,q,b\n2_raw.fif,p,b\n3_raw.fif,p,c\n")
    data = Recordings(recordings="manifest.csv", channels="all", features="waveform", bin_seconds=0.008)
    return recording_jobs(data, Path("results"), with_epochs=True)


def test_a_cohorts_epochs_are_its_own_cases_whether_or_not_they_can_be_stored(jobs, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("os.access", lambda path, mode: mode != os.W_OK)
        in_memory = read_recordings(jobs, [])
    assert not Path("results").exists()
    for segments in (in_memory, read_recordings(jobs, [])):
        cohort = Cohort.of(segments, ["a", "c"])
        # With bins of one sample, the features are the samples.
        assert np.array_equal(cohort.view("epochs", slice(None)).reshape(200, -1), cohort.features)
        assert segments.views.epochs.checksum == in_memory.views.epochs.checksum
    assert cohort.view("epochs", [0])[0] == pytest.approx(noise_raw(CHANNELS, 300, seed=3).get_data()[:, :375] * 1e6)


def test_a_job_maps_its_data_and_sends_workers_only_the_names_of_the_epochs_files(jobs):
    segments = read_recordings(dict(list(jobs.items())[2:]), [])
    save_segments(segments, Path("snapshot"))
    tracemalloc.start()
    cohort = Cohort.of(load_segments(Path("snapshot")), segments.classes)
    cohort.view("epochs", [0, 150])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert np.array_equal(cohort.features, segments.features) and peak < segments.features.nbytes / 5
    assert len(pickle.dumps(cohort.views.epochs)) < segments.features.nbytes / 500


def test_epochs_that_are_cut_off_are_named(jobs):
    run_recording_jobs(jobs)
    file = Path(next(iter(jobs))).with_suffix(".npy")
    file.write_bytes(file.read_bytes()[:5000])
    with pytest.raises(InputError, match=f"{file.stem}.npz is damaged. Delete it"):
        read_recordings(jobs, [])
