"""Extraction, from the file on, beside the plain MNE, pyRiemann or statsmodels script; and a night's memory.

Times are CPU seconds on one core, without imports. The inputs are noise on 64 channels.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import edfio
import mne
import numpy as np
from pyriemann.estimation import Covariances
from pyriemann.geometry.tangentspace import tangent_space
from scipy.signal import freqz
from statsmodels.regression.linear_model import burg
from threadpoolctl import threadpool_limits
from timing import ROOT, cores, figure, heading, row

from mixedwood.features.jobs import read_recordings, recording_jobs
from mixedwood.io.settings import Recordings

CHANNELS, SECONDS, RATE = 64, 600, 125
BANDS = [[1, 4], [4, 8], [8, 13], [13, 30]]
WINDOW = [-0.2, 0.8]


def write_noise(name, rate, seconds, markers=None):
    rng = np.random.default_rng(0)
    signals = [
        edfio.EdfSignal(rng.normal(0, 20, rate * seconds), rate, label=f"E{at}", physical_dimension="uV")
        for at in range(CHANNELS)
    ]
    edfio.Edf(signals, annotations=markers and [edfio.EdfAnnotation(onset, None, "cue") for onset in markers]).write(
        name
    )


def jobs_for(file, **settings):
    Path("manifest.csv").write_text(f"file,subject,state\n{file},s,{'' if 'window' in settings else 'x'}\n")
    return recording_jobs(Recordings(recordings="manifest.csv", channels="all", **settings), Path("results"))


def load(file):
    raw = mne.io.read_raw_edf(file, preload=True)
    return raw if raw.info["sfreq"] == RATE else raw.resample(RATE)


def segments_of(raw):
    return mne.make_fixed_length_epochs(raw, duration=3).get_data(units="uV")


def plain_burg(file):
    spectra = []
    for epoch in segments_of(load(file)):
        for samples in epoch:
            coefficients, variance = burg(samples, order=20)
            _, response = freqz(1, np.append(1, -coefficients), np.arange(31), fs=RATE)
            spectra.append(2 * variance / RATE * np.abs(response) ** 2)
    return np.reshape(spectra, (-1, CHANNELS * 31))


def plain_band_power(file):
    epochs = mne.make_fixed_length_epochs(load(file), duration=3)
    spectrum = epochs.compute_psd("welch", n_fft=2 * RATE, n_overlap=RATE, window="hann")
    densities, hertz = 1e12 * spectrum.get_data(), spectrum.freqs
    powers = [densities[:, :, (low <= hertz) & (hertz < high)].sum(axis=2) * hertz[1] for low, high in BANDS]
    return np.stack(powers, axis=2).reshape(len(densities), -1)


def plain_covariance(file):
    raw, vectors = load(file), []
    for low, high in BANDS:
        covariances = Covariances("lwf").transform(segments_of(raw.copy().filter(low, high, method="iir")))
        vectors.append(tangent_space(covariances, np.eye(CHANNELS), metric="logeuclid"))
    return np.hstack(vectors)


def plain_waveform(file):
    raw = load(file)
    events, _ = mne.events_from_annotations(raw)
    epochs = mne.Epochs(raw, events, tmin=WINDOW[0], tmax=WINDOW[1] - 1 / RATE, baseline=(None, -1 / RATE))
    return epochs.get_data(units="uV").reshape(len(events), -1, 5).mean(axis=2)


def cpu_seconds(work):
    """The best of a few runs, and the result."""
    times = []
    while len(times) < 4 and sum(times) < 4:
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return min(times), result


def compare(file, name, plain, **settings):
    ours, found = cpu_seconds(lambda: read_recordings(jobs_for(file, features=name, **settings), []).features)
    theirs, expected = cpu_seconds(lambda: plain(file))
    difference = np.median(np.abs(found - expected)) / np.median(np.abs(expected))
    row(f"`{name}`", Path(file).stem, figure(ours), figure(theirs), f"{theirs / ours:.1f}", f"{difference:.0e}")


def speed():
    heading(
        "Ten minutes of 64 channels", "Features", "File's Hz", "Seconds", "The script's", "Ratio", "Median difference"
    )
    for rate in (RATE, 500):
        write_noise(f"{rate}.edf", rate, SECONDS, markers=range(1, SECONDS - 1))
    time.sleep(2)  # so that the files' checksums are remembered, as they are in a study
    read_recordings(jobs_for(f"{RATE}.edf"), [])  # loads the compiled code
    for file in (f"{RATE}.edf", "500.edf"):
        compare(file, "burg", plain_burg)
        compare(file, "band_power", plain_band_power)
        compare(file, "covariance", plain_covariance)
        compare(file, "waveform", plain_waveform, window=WINDOW)


def write_night(hours):
    """One minute of noise over and over, since edfio would hold the whole night in memory."""
    write_noise("minute.edf", 1000, 60)
    content, header_length = Path("minute.edf").read_bytes(), 256 * (CHANNELS + 1)
    with Path("night.edf").open("wb") as stream:
        stream.write(content[:236] + f"{3600 * hours:<8}".encode() + content[244:header_length])
        for _ in range(60 * hours):
            stream.write(content[header_length:])


def memory(hours=8):
    heading(f"{hours} hours of 64 channels at 1 kHz", "Features", "File, MB", "Peak, MB", "Requested, MB", "Seconds")
    write_night(hours)
    [(output, job)] = jobs_for("night.edf").items()
    Path("job.json").write_text(json.dumps(job))
    # A child's peak starts from its parent's size, so the job is started by a small process.
    starter = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
    starter += "usage = resource.getrusage(resource.RUSAGE_CHILDREN); print(usage.ru_maxrss, sum(usage[:2]))"
    command = [
        sys.executable,
        "-c",
        starter,
        sys.executable,
        ROOT / "workflow/scripts/recording.py",
        "job.json",
        output,
    ]
    kilobytes, seconds = map(float, subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.split())
    size = Path("night.edf").stat().st_size
    row("`burg`", figure(size / 1e6), figure(kilobytes * 1.024e-3), f"{job['request']['mem_mb']:,}", figure(seconds))


if __name__ == "__main__":
    mne.set_log_level("ERROR")
    parts = {"speed": speed, "memory": memory}
    with tempfile.TemporaryDirectory() as folder, cores(1), threadpool_limits(1):
        os.chdir(folder)
        for name in sys.argv[1:] or parts:
            parts[name]()
