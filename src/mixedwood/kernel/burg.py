"""Burg's recursion, as statsmodels' `pacf_burg` has it, for many segments at once."""

import numpy as np

from mixedwood.kernel.jit import entry

LANES = 32  # segments go side by side, so that the CPU takes the same step for several with one instruction


@entry
def _reflect(forward: np.ndarray, backward: np.ndarray, reflections: np.ndarray, variances: np.ndarray) -> None:
    """Fill `reflections` (order, LANES) and `variances` (LANES,). The errors, (length, LANES), start as the samples.

    At each lag, forward[time + lag] is paired with backward[time].
    """
    length, order = len(forward), len(reflections)
    products, squares = np.empty(LANES), np.empty(LANES)
    for lag in range(1, order + 1):
        products[:] = 0
        squares[:] = 0
        for time in range(length - lag):
            ahead, behind = forward[time + lag], backward[time]
            for lane in range(len(ahead)):
                products[lane] += ahead[lane] * behind[lane]
                squares[lane] += ahead[lane] ** 2 + behind[lane] ** 2
        reflection = 2 * products / squares
        for time in range(length - lag):
            ahead, behind = forward[time + lag], backward[time]
            for lane in range(len(ahead)):
                old_ahead, old_behind = ahead[lane], behind[lane]
                ahead[lane] = old_ahead - reflection[lane] * old_behind
                behind[lane] = old_behind - reflection[lane] * old_ahead
        for lane in range(LANES):
            reflections[lag - 1, lane] = reflection[lane]
            variances[lane] = (1 - reflection[lane] ** 2) * squares[lane] / (2 * (length - lag))


def fit_burg(segments: np.ndarray, order: int) -> tuple[np.ndarray, np.ndarray]:
    """The partial correlations (segments, order) and the innovations' variances (segments,). Means are removed."""
    count, length = segments.shape
    centred = segments - segments.mean(axis=1, keepdims=True)
    groups = -(-count // LANES)
    reflections, variances = np.empty((groups, order, LANES)), np.empty((groups, LANES))
    forward = np.zeros((length, LANES))
    for group in range(groups):
        some = centred[group * LANES : (group + 1) * LANES]
        forward[:, : len(some)] = some.T
        _reflect(forward, forward.copy(), reflections[group], variances[group])
    return reflections.swapaxes(1, 2).reshape(-1, order)[:count], variances.ravel()[:count]
