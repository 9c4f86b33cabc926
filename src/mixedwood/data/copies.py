"""Find rows that are copies of each other. A method that has learnt from one knows the class of the other."""

import numpy as np

LUCK = 0.001  # equal rows are copies if luck would give fewer pairs like them than this
MOST_COLUMNS = 100  # these are enough to rule out luck


def _log_chance_of_a_match(distinct: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """(rows,) how likely another case is to have all the same values, going by each column's other values."""
    log_chance, count = np.zeros(len(rows)), len(distinct)
    for column in distinct.T[:: 1 + distinct.shape[1] // MOST_COLUMNS]:
        _, value_of_row, times = np.unique(column, return_inverse=True, return_counts=True)
        others_with_the_value = times[value_of_row[rows]] - 1
        log_chance += np.log((others_with_the_value + 1 / count) / count)
    return log_chance


def find_originals(features: np.ndarray) -> np.ndarray:
    """(cases,) the first row of which each is a copy, or else the row itself.

    A few coarse features can be equal by luck, and a row of zeros stands for a dropout. Neither is a copy.
    """
    itself = np.arange(len(features))
    # Rows with different sums differ, which settles nearly every table without sorting its rows.
    if len(np.unique(features.sum(axis=1))) == len(features):
        return itself
    rows = np.ascontiguousarray(features).view(np.dtype((np.void, features[0].nbytes)))[:, 0]
    _, firsts, kind_of_row = np.unique(rows, return_index=True, return_inverse=True)
    repeats = np.flatnonzero((firsts[kind_of_row] != itself) & (np.ptp(features, axis=1) > 0))
    if not len(repeats):
        return itself
    log_lucky_pairs = 2 * np.log(len(features)) + _log_chance_of_a_match(features[firsts], kind_of_row[repeats])
    copies = repeats[log_lucky_pairs < np.log(LUCK)]
    itself[copies] = firsts[kind_of_row[copies]]
    return itself
