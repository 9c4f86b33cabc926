"""Simulated data with the shapes of the two papers', which are not public.

In the cohort, a segment's log spectrum is a 1/f background plus theta, alpha and beta peaks. Two hidden quantities
move the peaks: sleepiness fades alpha and raises theta, and mental effort blocks alpha and raises beta. They
overlap between states, as they do in people. Subjects come from a few families and resemble their relatives.
"""

import numpy as np

from mixedwood.data.segments import Segments
from mixedwood.data.views import Views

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
    """One channel's log spectra, (segments, frequencies), from each segment's sleepiness and effort, (segments, 2)."""
    sleepiness = drives[:, [0]]
    effort = drives[:, [1]]
    level, tilt, drift = rng.normal(size=(3, len(drives), 1))
    background = traits["level"] + 0.2 * level - (traits["slope"] + 0.06 * tilt) * np.log1p(HERTZ)
    alpha = traits["alpha"] * (1 - traits["alpha_fading"] * sleepiness - traits["alpha_blocking"] * effort)
    # Alpha is strongest at the back of the head, and beta at the temple.
    alpha_share = 1.0 if channel == "O1" else 0.5
    beta_share = 0.5 if channel == "O1" else 1.0
    alpha_peak = alpha_share * alpha.clip(0) * _peak(traits["alpha_hertz"] + 0.3 * drift, 1.3)
    theta_peak = (0.3 + traits["theta_gain"] * sleepiness) * _peak(traits["theta_hertz"], 1.5)
    beta_peak = beta_share * (0.3 + traits["beta_gain"] * effort) * _peak(traits["beta_hertz"], 4.0)
    peaks = alpha_peak + theta_peak + beta_peak
    # The error of an autoregressive spectrum is smooth: neighbouring frequencies err together.
    error = rng.normal(size=(len(drives), len(HERTZ))) @ _peak(HERTZ[:, None], 0.9)
    return background + peaks + 0.27 * error


def simulate_cohort(seed: int = 0, subject_sizes: list[int] = SUBJECT_SIZES) -> Segments:
    """Simulate the EEG spectra of a cohort with the shape of Klaschka's [1]_.

    Parameters
    ----------
    seed : int, default=0
        The same seed gives the same cohort.
    subject_sizes : list of int, optional
        Each subject's number of segments. The default is 18 subjects with 677 segments in all. The labels are
        taken in turn from a shuffle of the paper's 677, so other sizes keep the states' proportions roughly.

    Returns
    -------
    Segments
        `features`, of shape (n_segments, 62), holds powers in µV²/Hz at 0 to 30 Hz, for T3 and then for O1.
        `subjects` and `labels` have shape (n_segments,). There are no blocks.

    References
    ----------
    .. [1] J. Klaschka, "Avoiding overfit by restricted model search in tree-based EEG classification", section 2.

    Examples
    --------
    >>> cohort = simulate_cohort(subject_sizes=[30, 40])
    >>> cohort.features.shape
    (70, 62)
    >>> cohort.classes
    ['mentation', 'somnolence', 'wakeful']
    """
    rng = np.random.default_rng(seed)
    states = np.repeat(list(STATES), list(STATES.values()))
    labels = np.resize(rng.permutation(states), sum(subject_sizes))
    names = [f"sim{number + 1:02}" for number in range(len(subject_sizes))]
    subjects = np.repeat(names, subject_sizes)
    means, spreads = np.array(list(TRAITS.values())).T
    families = rng.normal(means, spreads, (FAMILIES, len(TRAITS)))
    spectra = []
    for number, name in enumerate(names):
        family_means = families[number % FAMILIES]
        traits = dict(zip(TRAITS, rng.normal(family_means, spreads / 2), strict=True))
        mean_drives = [DRIVES[state] for state in labels[subjects == name]]
        drives = rng.normal(mean_drives, DRIVE_NOISE)
        drives += [traits["resting_sleepiness"], traits["resting_effort"]]
        spectra.append(np.hstack([_log_spectra(traits, drives, channel, rng) for channel in CHANNELS]))
    # Rounding hides the last bit of exp, which differs between CPUs and would change the data's checksum.
    powers = np.exp(np.vstack(spectra)).round(5)
    columns = np.array([f"{channel}_{hertz}Hz" for channel in CHANNELS for hertz in HERTZ])
    return Segments(Views(powers), columns, subjects, labels, np.empty(0, str), simulated=True)


def simulate_selection(seed: int = 0, informative: int = 6) -> Segments:
    """Simulate a table for feature selection with the shape of Rosa's [1]_: 95 + 25 cases and 180 features.

    Three cases of each class carry the other's label, which gives boosting some noise to overfit.

    Parameters
    ----------
    seed : int, default=0
        The same seed gives the same table.
    informative : int, default=6
        How many of the first features differ between the classes: by 1.8 standard deviations, falling to 1.

    Returns
    -------
    Segments
        `features` has shape (120, 180), and `labels`, "common" or "rare", has shape (120,). There are no
        subjects or blocks.

    References
    ----------
    .. [1] L. Rosa, "A Fast Scheme for Feature Subset Selection to Avoid Overfitting in AdaBoost", section IV.

    Examples
    --------
    >>> table = simulate_selection(informative=2)
    >>> table.features.shape
    (120, 180)
    >>> table.feature_names[:3].tolist()
    ['signal_1', 'signal_2', 'noise_3']
    """
    rng = np.random.default_rng(seed)
    is_rare = np.arange(120) >= 95
    features = rng.normal(size=(120, 180))
    features[is_rare, :informative] += np.linspace(1.8, 1.0, informative)
    mislabelled = [0, 1, 2, -3, -2, -1]
    is_rare[mislabelled] = ~is_rare[mislabelled]
    labels = np.where(is_rare, "rare", "common")
    names = []
    for column in range(180):
        kind = "signal" if column < informative else "noise"
        names.append(f"{kind}_{column + 1}")
    empty = np.empty(0, str)
    return Segments(
        Views(features.round(5)), np.array(names), subjects=empty, labels=labels, blocks=empty, simulated=True
    )
