"""Find where a channel's samples are missing or flat."""

import numpy as np


def runs_of(mask: np.ndarray) -> np.ndarray:
    """The start and stop of each run of True, (runs, 2)."""
    if not mask.any():
        return np.empty((0, 2), int)
    changes = np.diff(mask, prepend=False, append=False)
    return np.flatnonzero(changes).reshape(-1, 2)


def flat_runs(samples: np.ndarray, shortest: int) -> np.ndarray:
    # Three of these in a row lie in any run that is long enough, and most channels have none.
    probes = samples[:: max(shortest // 3, 1)]
    if shortest > 2 and not ((probes[2:] == probes[1:-1]) & (probes[2:] == probes[:-2])).any():
        return np.empty((0, 2), int)
    runs = runs_of(samples[1:] == samples[:-1])
    runs[:, 1] += 1  # n equal pairs are n + 1 samples
    return runs[runs[:, 1] - runs[:, 0] >= shortest]


def touches(runs: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Which segments share a sample with any of these runs, whose starts and stops each ascend."""
    begun = runs[:, 0].searchsorted(stops, side="left")
    ended = runs[:, 1].searchsorted(starts, side="right")
    return begun > ended
