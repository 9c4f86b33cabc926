"""New rows are predicted in batches, so that the memory that this takes does not grow with their number."""

import numpy as np

ROWS_AT_ONCE, VALUES_AT_ONCE = 4096, 2**20


def row_batches(rows: int, width: int) -> list[slice]:
    """The batches of so many rows, each of which has `width` values."""
    step = max(1, min(ROWS_AT_ONCE, VALUES_AT_ONCE // width))
    return [slice(first, first + step) for first in range(0, rows, step)]


def as_features(rows: np.ndarray) -> np.ndarray:
    """Some of a caller's rows as methods and kernels read them. They are copied only if they lie otherwise."""
    return np.require(rows, np.float64, ["C_CONTIGUOUS", "WRITEABLE"])
