"""Simulated data with the shapes of the two papers', which are not public.

In the cohort, a segment's log spectrum is a 1/f background plus theta, alpha and beta peaks. Two hidden quantities
move the peaks: sleepiness fades alpha and raises theta, and mental effort blocks alpha and raises beta. They
overlap between states, as they do in people. Subjects come from a few families and resemble their relatives.
"""

import numpy as np

from mixedwood.data.segments import Segments

STATES = {"somnolence": 293, "wakeful": 188, "mentation": 196}
SUBJECT_SIZES = [25, 52, 38, 31, 44, 36, 29, 47, 40, 34, 42, 27, 49, 37, 33, 41, 35, 37]
CHANNELS = ["T3", "O1"]
HERTZ = np.arange(31)
FAMILIES = 4

# The mean sleepiness and effort in each state, and how far a segment strays from them.
DRIVES = {"somnolence": (0.95, 0.25), "wakeful": (0.0, 0.0), "mentation": (0.1, 1.05)}
DRIVE_NOISE = 0.24

# Each trait's mean, and its spread between families; within a family the spread is half of that.
TRAITS = {
    "level": (3.4, 0.35),
    "slope": (1.35, 0.15),
    "alpha_hertz": (10.0, 1.2),
    "alpha": (1.7, 0.4),
    "theta_hertz": (5.5, 0.9),
    "theta_gain": (0.75, 0.25),
    "alpha_fading": (0.5, 0.15),
    "alpha_blocking": (0.5, 0.15),
    "beta_hertz": (21.0, 2.5),
    "beta_gain": (0.55, 0.3),
    "resting_sleepiness": (0.0, 0.55),
    "resting_effort": (0.0, 0.55),
}


def _peak(centre: np.ndarray | float, width: float) -> np.ndarray:
    return np.exp(-0.5 * ((HERTZ - centre) / width) ** 2)


def _log_spectra(traits: dict[str, float], drives: np.ndarray, channel: str, rng: np.random.Generator) -> np.ndarray:
    """(segments, frequencies)"""
    sleepiness, effort = drives.T[:, :, None]
    level, tilt, drift = rng.normal(size=(3, len(drives), 1))
    background = traits["level"] + 0.2 * level - (traits["slope"] + 0.06 * tilt) * np.log1p(HERTZ)
    alpha = traits["alpha"] * (1 - traits["alpha_fading"] * sleepiness - traits["alpha_blocking"] * effort)
    occipital = channel == "O1"
    peaks = (
        (1.0 if occipital else 0.5) * alpha.clip(0) * _peak(traits["alpha_hertz"] + 0.3 * drift, 1.3)
        + (0.3 + traits["theta_gain"] * sleepiness) * _peak(traits["theta_hertz"], 1.5)
        + (0.5 if occipital else 1.0) * (0.3 + traits["beta_gain"] * effort) * _peak(traits["beta_hertz"], 4.0)
    )
    # The error of an autoregressive spectrum is smooth: neighbouring frequencies err together.
    error = rng.normal(size=(len(drives), len(HERTZ))) @ _peak(HERTZ[:, None], 0.9)
    return background + peaks + 0.27 * error


def simulate_cohort(seed: int = 0, subject_sizes: list[int] = SUBJECT_SIZES) -> Segments:
    """Powers in µV²/Hz. Other subject sizes keep the states' proportions."""
    rng = np.random.default_rng(seed)
    states = np.repeat(list(STATES), list(STATES.values()))
    labels = np.resize(rng.permutation(states), sum(subject_sizes))
    names = [f"sim{number + 1:02}" for number in range(len(subject_sizes))]
    subjects = np.repeat(names, subject_sizes)
    means, spreads = np.array(list(TRAITS.values())).T
    families = rng.normal(means, spreads, (FAMILIES, len(TRAITS)))
    spectra = []
    for number, name in enumerate(names):
        traits = dict(zip(TRAITS, rng.normal(families[number % FAMILIES], spreads / 2), strict=True))
        drives = rng.normal([DRIVES[state] for state in labels[subjects == name]], DRIVE_NOISE)
        drives += [traits["resting_sleepiness"], traits["resting_effort"]]
        spectra.append(np.hstack([_log_spectra(traits, drives, channel, rng) for channel in CHANNELS]))
    # Rounding hides the last bit of exp, which differs between CPUs and would change the data's checksum.
    powers = np.exp(np.vstack(spectra)).round(5)
    columns = np.array([f"{channel}_{hertz}Hz" for channel in CHANNELS for hertz in HERTZ])
    return Segments(powers, columns, subjects, labels, np.empty(0, str), simulated=True)


def simulate_selection(seed: int = 0, informative: int = 6) -> Segments:
    """A table of the shape of Rosa's: 95 + 25 cases and 180 features, of which the first few are informative.

    Three cases of each class carry the other's label.
    """
    rng = np.random.default_rng(seed)
    second = np.arange(120) >= 95
    features = rng.normal(size=(120, 180))
    features[:, :informative] += np.outer(second, np.linspace(1.8, 1.0, informative))
    second[[0, 1, 2, -3, -2, -1]] ^= True
    names = np.array([f"{'signal' if column < informative else 'noise'}_{column + 1}" for column in range(180)])
    empty = np.empty(0, str)
    return Segments(features.round(5), names, empty, np.where(second, "rare", "common"), empty, simulated=True)
