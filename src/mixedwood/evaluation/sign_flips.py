"""Paired tests across subjects, which assume only that a difference is as likely to go either way."""

import numpy as np

MOST_FLIPS = 2**14
# Subjects lend to each other, so they are not independent. On noise, that nearly doubled the share of false claims.
ALLOWANCE_FOR_LENDING = 2


def _flips(subjects: int) -> np.ndarray:
    """(flips, subjects) signs: all there are, or else a seeded sample. The first changes nothing."""
    if 2**subjects <= MOST_FLIPS:
        is_flipped = np.arange(2**subjects)[:, None] >> np.arange(subjects) & 1
    else:
        is_flipped = np.random.default_rng(0).integers(2, size=(MOST_FLIPS, subjects))
        is_flipped[0] = 0
    return 1.0 - 2 * is_flipped


def step_down(statistics: np.ndarray) -> np.ndarray:
    """(tests,) p-values that are corrected for the whole family, by Westfall and Young's step-down max-T.

    `statistics` is (draws, tests), and a large one is evidence. The first row is the real one, and the rest are luck.
    """
    weakest_first = np.argsort(statistics[0], kind="stable")
    # Each test is set against the largest statistic among itself and the weaker ones.
    largest = np.maximum.accumulate(statistics[:, weakest_first], axis=1)
    chances = (largest >= statistics[0, weakest_first] - 1e-9).mean(axis=0)
    p_values = np.empty(len(chances))
    p_values[weakest_first[::-1]] = np.maximum.accumulate(chances[::-1])
    return p_values


def sign_flip_test(differences: np.ndarray, two_sided: bool = True) -> np.ndarray:
    """P-values that the mean difference is 0, corrected for the whole family.

    Parameters
    ----------
    differences : ndarray of shape (subjects, tests)
    two_sided : bool
        If not, only a positive mean counts.

    Returns
    -------
    ndarray of shape (tests,)
        NaN with a single subject.
    """
    subjects, tests = differences.shape
    if subjects < 2:
        return np.full(tests, np.nan)
    # This scale does not change with the signs, and orders the flips as Student's t would.
    scale = np.sqrt((differences**2).sum(axis=0))
    statistics = _flips(subjects) @ (differences / np.where(scale > 0, scale, 1))
    if two_sided:
        statistics = np.abs(statistics)
    return step_down(statistics)


def p_values_across_subjects(differences: np.ndarray, two_sided: bool = True) -> np.ndarray:
    """`sign_flip_test`, for subjects who have lent to each other."""
    return np.minimum(1, ALLOWANCE_FOR_LENDING * sign_flip_test(differences, two_sided))
