"""The filters' designs against SciPy's."""

import numpy as np
import pytest
from scipy.signal import butter, freqz_zpk, iirnotch, tf2zpk

from mixedwood.features.filters import band_filter, notch_filter


@pytest.mark.parametrize(
    "ours, scipys",
    [
        (band_filter([0, 40], 125), butter(4, 40, fs=125, output="zpk")),
        (band_filter([8, 12], 125), butter(4, [8, 12], "bandpass", fs=125, output="zpk")),
        (band_filter([0.1, 450], 1000), butter(4, [0.1, 450], "bandpass", fs=1000, output="zpk")),
        (notch_filter(50, 125), tf2zpk(*iirnotch(50, 30, fs=125))),
    ],
    ids=["low-pass", "narrow band", "wide band", "notch"],
)
def test_a_filter_has_scipys_gain_and_rings_as_long(ours, scipys):
    frequencies, response = freqz_zpk(*scipys, 5000)
    assert ours.squared_gain(frequencies) == pytest.approx(np.abs(response) ** 2, abs=1e-11)
    assert np.abs(ours.poles).max() == pytest.approx(np.abs(scipys[1]).max(), abs=1e-13)
