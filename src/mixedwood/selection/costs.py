"""What cross-validating a protocol costs. benchmarks/estimates.py checks this against real jobs."""

import math
from functools import partial

import numpy as np

from mixedwood.data.segments import Segments
from mixedwood.parallel.effort import Effort
from mixedwood.selection.options import Boosting


def _eight_fits_seconds(cases: float, features: float, rounds: int) -> float:
    return 3e-5 + 1.5e-9 * rounds * cases * (0.6 * features + 25)


def rosa_seconds(cases: float, features: int, options: Boosting) -> float:
    return math.ceil(options.n_repeats / 8) * _eight_fits_seconds(cases, features, options.n_rounds)


def selection_effort(segments: Segments, protocol: str, options: Boosting, max_folds: int) -> Effort:
    cases, features = segments.features.shape
    _, class_sizes = np.unique(segments.labels, return_counts=True)
    groups = len(set(segments.subjects))
    folds = groups or min(math.prod(class_sizes.tolist()), max_folds)
    kept = min(options.n_features_to_select, features)

    eight_fits = partial(_eight_fits_seconds, cases, rounds=options.n_rounds)
    rosa = rosa_seconds(cases, features, options)
    selecting = {
        "all_features": eight_fits(features),
        "paper": rosa / folds,
        "nested": rosa,
        "forward": features * kept * eight_fits(kept / 2),
        "backward": 0.7 / folds + 0.01 + 1e-7 * cases * features + 0.002 * (options.n_rounds - kept),
        "mutation": 50 * kept * eight_fits(kept),
    }[protocol]
    final_fits = kept * eight_fits(kept / 2) / 2
    memory = 100 * cases * features + 16 * folds * features + 16 * options.n_repeats * cases
    if protocol == "backward":
        memory += 140_000_000  # it loads scikit-learn
    return Effort(seconds=folds * (selecting + final_fits), bytes=memory)
