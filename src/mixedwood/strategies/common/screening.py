"""Make several subjects' cases fit to learn from, so that one bad row, channel or person does not harm the rest."""

from typing import NamedTuple

import numpy as np

from mixedwood.data.groups import group_rows
from mixedwood.strategies.common.logs import FEWEST_CASES, FEWEST_VOTERS, Logs, choose_logs

# One artefact can ruin a Gaussian model, so values are clipped at a few ranges from their subject's median.
TAIL = 0.02  # of the values on each side lie outside one range
RANGES = 2  # about eight standard deviations of a Gaussian; nearer limits cut into real cases
DEVIATIONS = 5  # a subject's level or spread is odd beyond this many standard deviations
FACTORS = 3, 6  # but a spread is never odd within the first factor of the usual one, and always beyond the second
# For a Gaussian: the standard deviations from its first to its ninth decile, and its median absolute deviation.
DECILES, MEDIAN_DEVIATION = 2.563, 0.6745


def _medians(values: np.ndarray) -> np.ndarray:
    """(features,) as np.median gives them, which is several times slower on a subject's few cases."""
    ascending = np.sort(values, axis=0)
    middle = len(values) // 2
    return ascending[middle] if len(values) % 2 else (ascending[middle - 1] + ascending[middle]) / 2


def clipping_reach(values: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """(features,) a multiple of the range that holds all but the tails of subjects' values about their medians.

    A feature that is nearly always the same has no limit.
    """
    centred = values.copy()
    for rows in group_rows(subjects):
        centred[rows] -= _medians(values[rows])
    low, high = np.quantile(centred, [TAIL, 1 - TAIL], axis=0, overwrite_input=True)
    return np.where(high > low, RANGES * (high - low), np.inf)


def clipping_limits(values: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """(2, features): the lowest and highest values allowed to one subject, from their (cases, features) values."""
    median = _medians(values)
    return np.array([median - reach, median + reach])


def clip_each_subject(values: np.ndarray, subjects: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """(cases, features): several subjects' values, each clipped to their own limits."""
    clipped = np.empty_like(values)
    for rows in group_rows(subjects):
        clipped[rows] = values[rows].clip(*clipping_limits(values[rows], reach))
    return clipped


SCREENING_IN_WORDS = "wild values were clipped, and subjects on another scale were rescaled, from training cases alone"


class Screened(NamedTuple):
    logs: Logs
    reach: np.ndarray  # (features,) of a subject's clipping
    values: np.ndarray  # (cases, features) logged, on one scale, and clipped in
    is_rescaled: np.ndarray  # (subjects, features), with the subjects in sorted order
    is_wild: np.ndarray  # (cases, features) beyond the limits, or with no logarithm


def _level_and_spread(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(features,) a median, and a standard deviation that ignores the tails."""
    ascending, tail = np.sort(values, axis=0), len(values) // 10
    return ascending[len(values) // 2], (ascending[-1 - tail] - ascending[tail]) / DECILES


def _deviation(differences: np.ndarray) -> np.ndarray:
    """(features,) the standard deviation of (subjects, features) differences from their median, ignoring outliers."""
    return np.median(np.abs(differences), axis=0) / MEDIAN_DEVIATION


def rescale(values: np.ndarray, peers: list[np.ndarray]) -> np.ndarray:
    """Move each odd feature of a subject, as one in other units, to the level and spread that is usual among peers.

    `peers` has each subject's rows. `values` are changed in place, and the result, (peers, features), says where.
    """
    levels, spreads = np.array([_level_and_spread(values[rows]) for rows in peers]).swapaxes(0, 1)
    usual_level, usual_spread = np.median(levels, axis=0), np.median(spreads, axis=0)
    has_spread = (spreads > 0) & (usual_spread > 0) & np.array([[len(rows) >= FEWEST_CASES] for rows in peers])
    factors = np.divide(spreads, usual_spread, np.ones_like(spreads), where=has_spread)

    shifts, log_factors = levels - usual_level, np.log(factors)
    usual_shift = np.hypot(_deviation(shifts), usual_spread)
    has_odd_level = (np.abs(shifts) > DEVIATIONS * usual_shift) & (usual_shift > 0)
    has_odd_spread = np.abs(log_factors) > (DEVIATIONS * _deviation(log_factors)).clip(*np.log(FACTORS))
    is_odd = has_odd_level | has_odd_spread
    for peer in np.flatnonzero(is_odd.any(axis=1)):
        rows, factor = peers[peer], np.where(has_odd_spread[peer], factors[peer], 1)
        values[rows] = np.where(is_odd[peer], usual_level + (values[rows] - levels[peer]) / factor, values[rows])
    return is_odd


def screen(features: np.ndarray, labels: np.ndarray, subjects: np.ndarray) -> Screened:
    """Log, rescale and clip training cases, at least one. `features` is (cases, features), the others (cases,)."""
    logs, rows_of = choose_logs(features, subjects), group_rows(subjects)
    values = logs.apply(features)
    is_rescaled = np.zeros((len(rows_of), features.shape[1]), bool)
    # Patients may all differ from controls, so a subject with one class is set only against others with that class.
    only_class = np.array([-1 if np.ptp(labels[rows]) else labels[rows[0]] for rows in rows_of])
    for peers in group_rows(only_class):
        if len(peers) >= FEWEST_VOTERS:
            is_rescaled[peers] = rescale(values, [rows_of[peer] for peer in peers])
    reach = clipping_reach(values, subjects)
    clipped = clip_each_subject(values, subjects, reach)
    return Screened(logs, reach, clipped, is_rescaled, (clipped != values) | (logs.logged & (features <= 0)))
