"""Which class wins when votes are equal. The draws favour no class."""

import hashlib

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.kernel.draws import random_key


def draw_tie_order(cohort: Cohort, seed: int) -> np.ndarray:
    """(classes, cases): a random order of the classes for each case. Of tied classes, the highest wins."""
    draws = []
    for name, cases in zip(cohort.subjects, cohort.sizes, strict=True):
        generator = np.random.Philox(key=int(random_key(seed, "ties", (name,))))
        draws.append(generator.random_raw((cases, len(cohort.classes))))
    return np.ascontiguousarray(np.concatenate(draws).argsort(axis=1).T)


def winners_of_cases(votes: np.ndarray, tie_order: np.ndarray) -> np.ndarray:
    """Each case's class, from votes and a tie order of shape (cases, classes)."""
    is_leading = votes == votes.max(axis=1, keepdims=True)
    return np.where(is_leading, tie_order, -1).argmax(axis=1)


def winners_of_new_rows(votes: np.ndarray, features: np.ndarray, seed: int) -> np.ndarray:
    """Each row's class. A tie's draw is keyed on the row's digits, not on its place or its power of two."""
    is_leading = votes == votes.max(axis=1, keepdims=True)
    classes = is_leading.argmax(axis=1)
    for row in np.flatnonzero(is_leading.sum(axis=1) > 1):
        mantissas, _ = np.frexp(features[row])
        digits = hashlib.sha256(mantissas.tobytes()).hexdigest()
        tied = np.flatnonzero(is_leading[row])
        classes[row] = tied[int(random_key(seed, "ties", digits)) % len(tied)]
    return classes
