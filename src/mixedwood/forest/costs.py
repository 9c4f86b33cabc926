"""What forests cost, from the shape of the data. benchmarks/estimates.py checks this against real jobs."""

import math
from collections.abc import Sequence

from mixedwood.data.cohort import Cohort
from mixedwood.data.splits import Split, by_subject
from mixedwood.parallel.costs import Effort


def tree_seconds(cohort: Cohort, cases: float, queries: float, columns_per_feature: int = 1) -> float:
    """To grow one tree on this many cases, and poll it on this many queries."""
    levels = math.log2(cases + 2)
    drawn_features = math.isqrt(columns_per_feature * cohort.features.shape[1])
    # Growing sorts every case at every level, once for each eight features drawn. Voting walks the levels.
    passes = math.ceil(drawn_features / 8) * (1 + len(cohort.classes) / 3)
    growing = 0.45 * passes * cases * levels**2
    voting = 0.004 * queries * levels**3
    return 1e-9 * (500 + growing + voting)


def own_forests_effort(cohort: Cohort, splits: Sequence[Split], pooled: bool, scored: bool) -> Effort:
    """`pooled` forests are grown on everyone, and `scored` ones are polled on everyone."""
    cases, classes = len(cohort.labels), len(cohort.classes)
    seconds_per_tree = bytes_per_tree = 0.0
    for subject, positions in by_subject(splits).items():
        size = int(cohort.sizes[subject])
        queries = cases if scored else size
        # A pool has e times the trees of one forest, and serves all its subjects' leave-one-out splits.
        from_pool = splits[positions[0]].is_leave_one_out
        forests_held = math.e if from_pool else len(positions)
        forests_grown = forests_held * size / cases if from_pool and pooled else forests_held
        if scored:
            forests_grown += 1  # the subject's whole forest, to be ranked
        seconds_per_tree += forests_grown * tree_seconds(cohort, cases if pooled else size, queries)
        seconds_per_tree += 1e-11 * len(positions) * queries * classes
        # Ballots take a bit for each tree, class and case. Every split also marks its trees.
        bytes_per_tree += forests_held * size * (2 * classes + 1) / 8
    seconds_per_split = 5e-5 + (1e-9 * classes * cases if scored else 0)
    return Effort(len(splits) * seconds_per_split, 50 * cohort.features.size, seconds_per_tree, bytes_per_tree)
