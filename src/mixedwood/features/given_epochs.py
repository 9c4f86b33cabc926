"""Epochs that a Python caller has cut already, as `mne.Epochs` or as an array, and their features."""

import warnings
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils import check_array

from mixedwood.data.segments import check_limits
from mixedwood.data.validation import Positive, validate
from mixedwood.data.views import Epochs, Views
from mixedwood.errors import InputError, listing
from mixedwood.features.extraction import rereferenced
from mixedwood.features.filters import cleaning_filters, zero_phase
from mixedwood.features.recording_file import epochs_in
from mixedwood.features.sets import feature_names, feature_sets, views_of
from mixedwood.io.recordings.channels import find_channel
from mixedwood.io.settings import Extraction

USUAL_RATE = 250  # Hz; that of most EEG lies within a factor of two of this
LARGEST_VOLTS = 0.01  # EEG varies by less than this in volts, and by more in microvolts


def _mne_parts(X: Any) -> list[Any]:
    """scikit-learn's splitters make a list of single epochs out of `mne.Epochs`."""
    parts = X if isinstance(X, list | tuple) else [X]
    return list(parts) if len(parts) and all(hasattr(part, "drop_log") for part in parts) else []


def holds_epochs(X: Any) -> bool:
    return getattr(X, "ndim", None) == 3 or bool(_mne_parts(X))


def metadata_of(X: Any) -> Any:
    """The table that `mne.Epochs` carry, or None."""
    import pandas as pd

    tables = [part.metadata for part in _mne_parts(X)]
    return pd.concat(tables) if tables and all(table is not None for table in tables) else None


def _from_mne(parts: list[Any], wanted: list[str] | None) -> Epochs:
    first = parts[0]
    if any(one.ch_names != first.ch_names or not np.array_equal(one.times, first.times) for one in parts):
        raise InputError("The Epochs in X differ in their channels or their times.")
    bad = {name for part in parts for name in part.info["bads"]}
    if wanted:
        names = [first.ch_names[find_channel(Path("X"), name, first.ch_names)[0]] for name in wanted]
        if bad.intersection(names):
            raise InputError(
                f"X marks {listing(sorted(bad.intersection(names)))} as bad. Fit a model that does without."
            )
    else:
        kinds = first.get_channel_types()
        names = [name for name, kind in zip(first.ch_names, kinds, strict=True) if kind == "eeg" and name not in bad]
        if not names:
            raise InputError("X has no good channel of the type eeg. For other signals, pass X.get_data(picks).")
    samples = np.concatenate([part.get_data(names, verbose=False) for part in parts]) * 1e6
    return Epochs.of(
        check_array(samples, allow_nd=True), wanted or names, float(first.info["sfreq"]), float(first.tmin)
    )


def _in_microvolts(X: Any) -> np.ndarray:
    samples = check_array(X, dtype=np.float64, allow_nd=True)
    return samples * 1e6 if np.median(samples.std(axis=2)) < LARGEST_VOLTS else samples


def read_epochs(X: Any, rate: float | None) -> Epochs:
    """Those to learn from. An array has no names, and its first sample is taken for the marker."""
    if parts := _mne_parts(X):
        return _from_mne(parts, None)
    if rate is None:
        warnings.warn(f"X is taken to be at {USUAL_RATE} Hz. Give its sampling_rate.", stacklevel=4)
    samples = _in_microvolts(X)
    names = [f"channel {number + 1}" for number in range(samples.shape[1])]
    return Epochs.of(samples, names, validate(Positive, USUAL_RATE if rate is None else rate, "sampling_rate"))


def read_epochs_for(X: Any, data: Extraction, rate: float | None) -> Epochs:
    """Those for a model with these settings. An array must have its channels, in order, and just its segments."""
    if parts := _mne_parts(X):
        return _from_mne(parts, data.all_channels)
    samples, rate = _in_microvolts(X), rate or data.sampling_rate or data.rate
    length = rate * data.segment_seconds
    if samples.shape[1] != len(data.all_channels) or abs(samples.shape[2] - length) > 1 + rate / data.rate:
        raise InputError(
            f"X has shape {samples.shape}, and the model takes {len(data.all_channels)} channels of "
            f"{length:.0f} samples at {rate:g} Hz. If X has another rate, give its sampling_rate."
        )
    return Epochs.of(samples, data.all_channels, rate, data.window[0] if data.window else 0)


def onsets_of(X: Any) -> np.ndarray:
    """(cases,) the seconds at which `mne.Epochs` were cut. It is empty if that is not known."""
    parts = _mne_parts(X)
    samples = np.concatenate([[], *(part.events[:, 0] for part in parts)])
    # Epochs that were made from an array have their markers at the samples 0, 1, 2 and so on.
    is_known = len(samples) > 1 and np.median(np.abs(np.diff(samples))) > 1
    return samples / parts[0].info["sfreq"] if is_known else np.empty(0)


def settings_for(epochs: Epochs, keeps_rate: bool) -> Extraction:
    """Those of `features: auto`, at a study's usual rate unless the epochs are to stay as they are."""
    rate = epochs.rate if keeps_rate else min(epochs.rate, Extraction().rate)
    start, seconds = float(epochs.times[0]), int(len(epochs.times) * rate / epochs.rate + 1e-6) / rate
    given = {"channels": list(epochs.channels), "rate": rate, "sampling_rate": epochs.rate, "features": "auto"}
    data: Extraction = validate(Extraction, given | {"window": [start, start + seconds]}, "X")
    return data.model_copy(update=feature_sets(data)[0].settle(rate))


def _resampled(samples: np.ndarray, ratio: Fraction) -> np.ndarray:
    from scipy.signal import resample_poly

    # An amplifier's offset would come through the filter as a ripple.
    means = samples.mean(axis=2, keepdims=True)
    return means + resample_poly(samples - means, ratio.numerator, ratio.denominator, axis=2, padtype="line")


def _cleaned(epochs: Epochs, data: Extraction) -> np.ndarray:
    """(cases, channels, samples), as a recording's segments would be. Filters have only the epochs to settle in."""
    if epochs.rate < data.rate:
        raise InputError(f"X is at {epochs.rate:g} Hz, and the model's features were made at {data.rate:g} Hz.")
    samples, start = epochs.read(), epochs.times[0]
    if epochs.rate != data.rate:
        samples = _resampled(samples, Fraction(data.rate / epochs.rate).limit_denominator(2048))
    samples = rereferenced(samples.swapaxes(0, 1), data).swapaxes(0, 1)
    for one in cleaning_filters(data):
        samples = zero_phase([one], samples.reshape(-1, samples.shape[2])).reshape(samples.shape)
    first = round((data.window[0] - start) * data.rate) if data.window else 0
    if not 0 <= first <= samples.shape[2] - data.samples:
        needed = "{:g} to {:g} s".format(*data.window) if data.window else f"{data.segment_seconds:g} s"
        raise InputError(f"X runs from {start:g} to {epochs.times[-1]:.4g} s, and the model takes {needed}.")
    return samples[:, :, first : first + data.samples]


def views_of_epochs(epochs: Epochs, data: Extraction, with_epochs: bool) -> Views:
    """`epochs` have `data.all_channels`."""
    count, width = len(epochs.places), len(feature_names(data))
    check_limits("X", rows=count, features=width, values=count * width)
    samples, by_set = _cleaned(epochs, data), []
    for one in feature_sets(data):
        # A set with filters must see each epoch alone. The others take many at once, laid end to end.
        lots = np.split(samples, range(1, count) if one.margin() else range(1000, count, 1000))
        with np.errstate(all="ignore"):
            by_set.append(
                np.vstack([one.compute(np.hstack(list(lot)), data.samples * np.arange(len(lot))) for lot in lots])
            )
    features = np.hstack(by_set).astype(np.float32).astype(float)  # as a study stores them
    if not (is_sound := np.isfinite(features).all(axis=1)).all():
        raise InputError(f"Epoch {is_sound.argmin()} of X is flat. Drop it first.")
    return views_of(features, data, epochs_in([samples], [count], data) if with_epochs else None)
