"""Find where a channel's samples are missing or flat."""

import numpy as np


def runs_of(mask: np.ndarray) -> np.ndarray:
    """The start and stop of each run of True, (runs, 2)."""
    if not mask.any():
        return np.empty((0, 2), int)
    changes = np.diff(mask, prepend=False, append=False)
    return np.flatnonzero(changes).reshape(-1, 2)


def flat_runs(samples: np.ndarray, shortest: int) -> np.ndarray:
    runs = runs_of(samples[1:] == samples[:-1])
    runs[:, 1] += 1  # n equal pairs are n + 1 samples
    return runs[runs[:, 1] - runs[:, 0] >= shortest]


def touches(runs: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Which segments share a sample with any of these runs, which are in order."""
    begun = runs[:, 0].searchsorted(stops, side="left")
    ended = runs[:, 1].searchsorted(starts, side="right")
    return begun > ended
