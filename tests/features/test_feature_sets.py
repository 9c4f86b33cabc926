"""Each feature set, and each step of cleaning, against its reference library."""

import re

import mne
import numpy as np
import pytest
from raw_files import noise_raw, read, save_fif, write_edf
from scipy.signal import filtfilt, freqz, iirnotch, welch

from mixedwood.data.feature_names import Feature, find_matrices
from mixedwood.data.views import from_features
from mixedwood.errors import InputError
from mixedwood.features import excerpts
from mixedwood.features.sets import FEATURE_SETS
from mixedwood.features.sets.burg import burg_spectra

CHANNELS = ["T3", "O1", "Cz"]
WHOLE, MARKED = "file,subject,state\na_raw.fif,s,x", "file,subject\na_raw.fif,s"
CUES = [(onset + 0.013, 0, "xy"[onset % 2]) for onset in range(20, 41, 3)]
BANDS = [[8, 12], [16, 24]]
SAMPLES = {"features": "waveform", "bin_seconds": 0.008}  # the cleaned samples themselves


@pytest.fixture(autouse=True)
def raw(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    raw = noise_raw(CHANNELS, seconds=60, notes=CUES)
    save_fif(raw)
    with mne.use_log_level("ERROR"):
        yield raw


def epochs_of(raw, first, last, **options):
    events, _ = mne.events_from_annotations(raw)
    options = {"baseline": None} | options
    return mne.Epochs(raw, events, tmin=first, tmax=last - 1 / 125, **options).get_data(units="uV")


@pytest.mark.slow
@pytest.mark.parametrize("order", [1, 20])
def test_burg_agrees_with_statsmodels(order):
    from statsmodels.regression.linear_model import burg

    segments = 5000 + np.random.default_rng(0).normal(size=(37, 375)).cumsum(axis=1)
    for samples, found in zip(segments, burg_spectra(segments, order, np.arange(31), 125), strict=True):
        coefficients, variance = burg(samples, order)
        _, response = freqz(1, np.append(1, -coefficients), np.arange(31), fs=125)
        assert found == pytest.approx(2 * variance / 125 * np.abs(response) ** 2, rel=1e-8)


@pytest.mark.parametrize("seconds, length", [(4, 250), (1, 125)])
def test_band_power_agrees_with_scipy(raw, seconds, length):
    bands = [[0, 4], [8, 12.5]]
    found = read(MARKED, channels="all", window=[0, seconds], features="band_power", bands=bands)
    hertz, densities = welch(epochs_of(raw, 0, seconds), 125, nperseg=length)
    powers = [densities[:, :, (low <= hertz) & (hertz < high)].sum(axis=2) * hertz[1] for low, high in bands]
    assert found.features == pytest.approx(np.stack(powers, axis=2).reshape(7, -1), rel=1e-6)
    assert found.feature_names[:2].tolist() == ["T3_0-4Hz", "T3_8-12.5Hz"]


@pytest.mark.slow
@pytest.mark.parametrize("across_bands", [True, False])
def test_covariance_agrees_with_pyriemann(raw, across_bands):
    from pyriemann.estimation import Covariances

    found = read(MARKED, channels="all", window=[1, 3], features="covariance", bands=BANDS, across_bands=across_bands)
    filtered = [epochs_of(raw.copy().filter(*band, method="iir"), 1, 3) for band in BANDS]
    expected = [Covariances("lwf").transform(one) for one in ([np.hstack(filtered)] if across_bands else filtered)]
    # The names alone lead back to the matrices, in whatever order the columns are.
    order = np.random.default_rng(0).permutation(len(found.feature_names))
    for columns in (slice(None), order):
        matrices = from_features(found.features[:, columns], find_matrices(found.feature_names[columns].tolist()))
        assert np.sort(matrices, axis=None) == pytest.approx(np.sort(expected, axis=None), abs=1e-4)
    matrices = from_features(found.features, find_matrices(found.feature_names.tolist()))
    assert matrices.swapaxes(0, 1) == pytest.approx(np.array(expected), abs=1e-4)


@pytest.mark.parametrize("options, baseline", [({}, (None, -0.008)), ({"baseline": [0, 0.2]}, (0, 0.192))])
def test_waveform_agrees_with_mne(raw, options, baseline):
    found = read(MARKED, channels="all", window=[-0.2, 0.8], features="waveform", **options)
    expected = epochs_of(raw, -0.2, 0.8, baseline=baseline).reshape(7, -1, 5).mean(axis=2)
    assert found.features == pytest.approx(expected, abs=1e-4)
    assert found.feature_names[[0, 5, -1]].tolist() == ["T3_-200ms", "T3_0ms", "Cz_760ms"]


@pytest.mark.parametrize("name", FEATURE_SETS)
def test_features_know_their_channels_and_do_not_depend_on_the_batches(name, monkeypatch):
    options = {"features": name, "band_pass": [1, 40], "notch": 50, "reference": "average"}
    found = read(WHOLE, **options)
    for feature in map(Feature.named, found.feature_names):
        assert set(feature.channels) <= {"T3", "O1"} and feature.bands
    monkeypatch.setattr(excerpts, "BATCH_SAMPLES", 1000)
    assert read(WHOLE, **options).features == pytest.approx(found.features, rel=1e-4, abs=1e-4)


def test_a_list_of_sets_is_each_side_by_side():
    together = read(WHOLE, features=["band_power", "burg"])
    assert np.array_equal(
        together.features, np.hstack([read(WHOLE, features="band_power").features, read(WHOLE).features])
    )


@pytest.mark.parametrize("reference", ["average", ["Cz"]])
def test_the_band_pass_and_the_reference_agree_with_mne(raw, reference):
    found = read(MARKED, window=[0, 1], band_pass=[1, 30], reference=reference, **SAMPLES)
    cleaned = raw.set_eeg_reference(reference).filter(1, 30, method="iir").pick(["T3", "O1"])
    assert found.features == pytest.approx(epochs_of(cleaned, 0, 1).reshape(7, -1), abs=1e-4)


def test_a_channel_counts_once_in_the_average_under_whatever_name():
    write_edf()
    assert np.array_equal(read(reference="average").features, read(channels=["T7", "O1"], reference="average").features)


def test_the_notch_agrees_with_scipy(raw):
    found = read(MARKED, channels="all", window=[0, 1], notch=[50, 100], **SAMPLES)
    raw.apply_function(lambda samples: filtfilt(*iirnotch(50, 30, fs=125), samples))
    assert found.features == pytest.approx(epochs_of(raw, 0, 1).reshape(7, -1), abs=1e-4)


@pytest.mark.parametrize("rate", [125, 500])
@pytest.mark.parametrize("gap", ["boundary", "missing sample"])
def test_no_filter_runs_across_a_gap(gap, rate):
    def before_the_gap(jump):
        raw = noise_raw(rate=rate, notes=[(12, 0, "BAD boundary")] if gap == "boundary" else ())
        raw[:, 12 * rate :] = raw.get_data()[:, 12 * rate :] + jump
        if gap == "missing sample":
            raw[:, 12 * rate] = np.nan
        save_fif(raw)
        return read(WHOLE, band_pass=[0.5, 30], features=["waveform", "covariance"]).features[:4]

    assert np.array_equal(before_the_gap(0), before_the_gap(1e-2))


def test_rejection_agrees_with_mne_and_is_counted(raw):
    for onset in (20, 23, 26):
        raw[1, onset * 125 + 50] = 1e-3
    save_fif(raw)
    found = read(MARKED, channels="all", window=[0, 1], reject=300, **SAMPLES)
    assert found.features == pytest.approx(epochs_of(raw, 0, 1, reject={"eeg": 300e-6}).reshape(4, -1), abs=1e-4)
    assert "Rejected of 's': 2 'x', 1 'y'." in found.notes


def test_windows_that_cannot_be_used_are_accounted_for():
    cues = [(0.5, 0, "x"), (4, 0, "x"), (4.5, 0, "y"), (9, 0, "y"), (9.5, 0.1, "bad"), (15, 0, "x"), (15, 0, "y")]
    save_fif(noise_raw(notes=[*cues, (23.5, 0, "x")]))
    found = read(MARKED, window=[-1, 1])
    assert found.labels.tolist() == ["x", "y"]
    assert found.notes[:5] == (
        "The segments hold 4 s of the 14 s that are labelled.",
        "Left out, 2 s in windows that begin before the recording: a_raw.fif (2 s).",
        "Left out, 2 s in windows that end after the recording: a_raw.fif (2 s).",
        "Left out, 2 s in windows with time that is marked as bad: a_raw.fif (2 s).",
        "Left out, 4 s in windows that two states or blocks claim: a_raw.fif (4 s).",
    )
    assert found.times.tolist() == [[3, 5], [3.496, 5.496]]


def test_all_channels_are_the_eeg_that_every_recording_has_sound(tmp_path):
    (tmp_path / "a_raw.fif").unlink()
    save_fif(noise_raw(["EEG T3-REF", "O1", "Cz", "Pz", "Fz", "HEOG", "STI 014"]), "p_raw.fif")
    other = noise_raw(["Cz", "O1..", "T7", "Pz", "C4"])
    other.info["bads"] = ["Pz"]
    save_fif(other, "q_raw.fif")
    manifest = "file,state\n{subject}_raw.fif,x"
    found = read(manifest, channels="all", frequencies=[10], reference="Cz")
    assert found.feature_names.tolist() == ["T3_10Hz", "O1_10Hz"]
    assert "Channels left out, marked as bad somewhere: 'Pz'." in found.notes
    assert len(read(manifest, channels="all", frequencies=[10], bad_channels=["O1"]).feature_names) == 2
    assert "Some wanted channels are marked as bad: q_raw.fif ('Pz')." in read(manifest, channels=["Pz"]).notes


@pytest.mark.parametrize(
    "options, message",
    [
        ({"features": "covariances"}, "unknown feature set 'covariances'. Did you mean 'covariance'?"),
        ({"features": "covariance", "bands": [[30, 70]]}, "a rate of 125 shows frequencies up to 62.5 Hz only"),
        ({"features": "band_power", "bands": [[10.1, 10.2]]}, "lies between the spectrum's points"),
        ({"bands": [[12, 8]]}, "the first number should be below the second"),
        ({"band_pass": [1, 70]}, "band_pass: at a rate of 125, a filter's band must end below 62.5 Hz"),
        ({"window": [0, 1], "segment_seconds": 2}, "leave `segment_seconds` out"),
        ({"window": [0, 1], "features": "waveform", "baseline": [-1, 0]}, "should lie within the segment"),
        ({"reference": "O1"}, "'O1' would be subtracted from itself"),
        ({"unit": "kg"}, "'kg' is none of V, mV, uV and nV"),
        ({"encoding": "ansi-ish"}, "no encoding that Python knows"),
        ({"task": "rest"}, "`task` goes with `bids`"),
    ],
)
def test_a_setting_that_cannot_work_is_named(options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(WHOLE, **options)
