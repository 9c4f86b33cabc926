"""Klaschka's scores: how well each subject's forest carries over to the others."""

import numpy as np

from mixedwood.kernel.jit import entry

# With the golden ratio as base, different ranks can have the same sum, which rounding must not tell apart.
SAME_SCORE = 1e-12


@entry
def order_donors(errors: np.ndarray, base: float, best_first: bool) -> np.ndarray:
    """Subjects by score, from `errors[j, i]` of forest i on subject j. Equal scores keep the subjects' order."""
    subjects = len(errors)
    # Tied errors share their mean rank, so ranks are counted in halves.
    powers = base ** (np.arange(2 * subjects + 1) / 2)
    scores = np.zeros(subjects)
    for rivals in errors:
        for forest in range(subjects):
            halves = 1
            for rival in range(subjects):
                halves += (rivals[rival] < rivals[forest]) + (rivals[rival] <= rivals[forest])
            scores[forest] += powers[halves] if best_first else -powers[halves]
    order = np.arange(subjects)
    for forest in range(subjects):
        place, score = forest, scores[forest]
        while place and score - scores[order[place - 1]] > SAME_SCORE * abs(score):
            order[place] = order[place - 1]
            place -= 1
        order[place] = forest
    return order
