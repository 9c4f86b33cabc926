"""Write small recordings to the working folder, and read them."""

from pathlib import Path

import edfio
import mne
import numpy as np
import pybv

from mixedwood.data.validation import validate
from mixedwood.study.config import Config
from mixedwood.study.inputs import all_segments, gather_inputs

GRID = {"forest_sizes": [5], "seeds": 1, "restrictions": {"own": {"strategy": "individual"}}}
ONE_FILE = "file,subject,state\na.edf,s,rest\n"


def waves(seconds=24, rate=250, seed=0):
    """The same sum of sines at any rate, in microvolts."""
    rng, time = np.random.default_rng(seed), np.arange(seconds * rate) / rate
    return np.sin(2 * np.pi * (rng.uniform(0, 62, (400, 1)) * time + rng.random((400, 1)))).sum(axis=0)


def write_edf(name="a.edf", labels=("EEG T3", "EEG O1"), data=None, rates=(250, 250, 250), unit="uV", notes=None):
    scale = {"mV": 1e-3, "nV": 1e3}.get(unit, 1)
    signal, file = (edfio.BdfSignal, edfio.Bdf) if name.endswith("bdf") else (edfio.EdfSignal, edfio.Edf)
    signals = [
        signal((waves(rate=rate, seed=k) if data is None else data) * scale, rate, label=label, physical_dimension=unit)
        for k, (label, rate) in enumerate(zip(labels, rates, strict=False))
    ]
    file(signals, annotations=None if notes is None else [edfio.EdfAnnotation(*note) for note in notes]).write(name)


def write_brainvision(events=None, data=None):
    data = np.array([waves(seed=0), waves(seed=1)] if data is None else [data, data]) * 1e-6
    pybv.write_brainvision(data=data, sfreq=250, ch_names=["T7", "O1"], fname_base="a", folder_out=".", events=events)


def noise_raw(channels=("T3", "O1"), seconds=24, rate=125, seed=0, notes=(), first_samp=0):
    samples = np.random.default_rng(seed).normal(0, 20e-6, (len(channels), seconds * rate))
    kinds = ["stim" if name.startswith("STI") else "eeg" for name in channels]
    raw = mne.io.RawArray(samples, mne.create_info(list(channels), rate, kinds), first_samp, verbose="ERROR")
    return raw.set_annotations(mne.Annotations(*zip(*notes, strict=True))) if notes else raw


def save_fif(raw, name="a_raw.fif"):
    raw.save(name, fmt="double", overwrite=True, verbose="ERROR")


def read_study_data(config):
    [segments] = all_segments(config, gather_inputs(config)).values()
    return segments


def read_data(**data):
    return read_study_data(validate(Config, {"data": data, **GRID}))


def read(manifest=ONE_FILE, **options):
    Path("manifest.csv").write_text(manifest)
    return read_data(recordings="manifest.csv", **options)
