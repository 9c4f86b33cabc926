"""L-BFGS for smooth convex functions, with the steps and the stopping rule that scikit-learn asks of SciPy's.

Importing SciPy's would take a third of a `tangent` cell's time. benchmarks/numerics.py measures the fits.
"""

import math
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

MEMORY, MOST_STEPS, MOST_TRIALS = 10, 1000, 50
LEVEL = 1e-4  # no part of the gradient is larger at the end
# Wolfe's conditions. A step must gain this share of what the slope promised, and leave at most this share of the slope.
LEAST_GAIN, MOST_SLOPE = 1e-3, 0.9
Objective = Callable[[np.ndarray], tuple[float, np.ndarray]]  # it gives the value and the gradient


class _Trial(NamedTuple):
    """A point on the line that is searched."""

    length: float
    value: float
    slope: float
    gradient: np.ndarray


def _cubic_minimum(one: _Trial, other: _Trial) -> float:
    """Where the cubic through both is least, or infinity if it has no minimum."""
    gap = other.length - one.length
    bend = 3 * (one.value - other.value) / gap + one.slope + other.slope
    root = math.copysign(math.sqrt(max(bend**2 - one.slope * other.slope, 0)), gap)
    divisor = 2 * root - one.slope + other.slope
    return one.length + gap * (root - one.slope + bend) / divisor if root and divisor else math.inf


def _next_length(best: _Trial, last: _Trial) -> float:
    """Moré and Thuente's choice between two interpolations, in the cases that convexity leaves."""
    gap, cubic = last.length - best.length, _cubic_minimum(best, last)
    if last.value > best.value:
        quadratic = best.length + gap / 2 * best.slope / (best.slope - (last.value - best.value) / gap)
        return cubic if abs(cubic - best.length) < abs(quadratic - best.length) else (cubic + quadratic) / 2
    secant = best.length + gap * best.slope / (best.slope - last.slope) if best.slope != last.slope else math.inf
    return max(secant, cubic, key=lambda length: abs(length - last.length))


def _search_line(
    objective: Objective, point: np.ndarray, direction: np.ndarray, start: _Trial, length: float
) -> _Trial:
    best, short, long = start, 0.0, math.inf  # the minimum lies between these two lengths
    for _ in range(MOST_TRIALS):
        value, gradient = objective(point + length * direction)
        last = _Trial(length, float(value), float(gradient @ direction), gradient)
        if value <= start.value + LEAST_GAIN * length * start.slope and abs(last.slope) <= -MOST_SLOPE * start.slope:
            return last
        short, long = (length, long) if last.slope < 0 else (short, length)
        length = _next_length(best, last)
        if long == math.inf:  # it is still going downhill, so the stride grows, though by four times at most
            stride = last.length - best.length
            least = last.length + 1.1 * stride if best.length else last.length
            length = min(max(length, least) if length > last.length else math.inf, last.length + 4 * stride)
        elif not short < length < long:
            length = (short + long) / 2
        best = min(best, last, key=lambda trial: trial.value)
    return best


def _downhill(gradient: np.ndarray, history: Sequence[tuple[np.ndarray, np.ndarray, float]]) -> np.ndarray:
    """Newton's step, under the curvature that the last moves have shown. This is Nocedal's two-loop recursion."""
    direction, amounts = -gradient, []
    for move, change, curvature in reversed(history):
        amounts.append(move.dot(direction) / curvature)
        direction -= amounts[-1] * change
    if history:
        _, change, curvature = history[-1]
        direction *= curvature / change.dot(change)
    for move, change, curvature in history:
        direction += (amounts.pop() - change.dot(direction) / curvature) * move
    return direction


def minimise(objective: Objective, size: int) -> np.ndarray:
    """(size,) the point at which the objective is least. The search starts at zero."""
    point = np.zeros(size)
    value, gradient = objective(point)
    history: deque[tuple[np.ndarray, np.ndarray, float]] = deque(maxlen=MEMORY)
    for _ in range(MOST_STEPS):
        if np.abs(gradient).max() <= LEVEL:
            break
        direction = _downhill(gradient, history)
        start = _Trial(0, float(value), float(gradient @ direction), gradient)
        found = _search_line(objective, point, direction, start, 1 if history else 1 / math.sqrt(-start.slope))
        curvature = found.length * (found.slope - start.slope)
        if curvature <= 0:  # rounding hides any further gain
            break
        history.append((found.length * direction, found.gradient - gradient, curvature))
        point, value, gradient = point + history[-1][0], found.value, found.gradient
    return point
