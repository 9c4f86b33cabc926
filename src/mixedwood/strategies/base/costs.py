"""What methods cost, from the shape of the data. benchmarks/estimates.py checks this against real jobs.

All methods without trees share one coarse estimate, since a job asks for several times its estimate anyway.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from mixedwood.data.cohort import Cohort
from mixedwood.data.splits import MOST_PRIORS, Split, by_subject
from mixedwood.data.views import ViewName, Views
from mixedwood.parallel.costs import Effort

# The seconds that a plain fit takes to start, and for each value that it reads. Covariances are decomposed many times.
PLAIN_FIT = {
    "features": (2e-3, 1e-7),
    "covariances": (2e-2, 2e-6),
    "waveforms": (2e-3, 1e-7),
    "epochs": (2e-2, 1e-7),
}
PLAIN_VOTE = {"features": 5e-8, "waveforms": 5e-8, "epochs": 1e-7}  # for each value
FILTERING = 1e-8  # the seconds for each sample of an epoch, in each band
IMPORT_SECONDS, IMPORT_BYTES = 1, 1e8  # for SciPy and scikit-learn
BYTES_A_VALUE = 80


class Work(NamedTuple):
    """How many plain fits, such as that of a linear model, a method's work comes to."""

    own: float = 0  # to the subject's cases, in each split
    everyone: float = 0  # to all the cases, in each split
    prior: float = 0  # to all the cases, once for each subject


def decomposing_seconds(matrices: int, rows: int) -> float:
    """To take a function, such as the logarithm, of so many symmetric matrices."""
    return matrices * (1e-6 + 1.2e-7 * rows**2 * (1 + rows / 150))


def plain_vote_seconds(views: Views, view: ViewName) -> float:
    """For one case. A covariance is decomposed when it is read from the features, and again once it is whitened."""
    if view == "covariances":
        return 2 * decomposing_seconds(*views.layout["covariance"].shape[:2])
    return PLAIN_VOTE[view] * views.sizes[view]


def fitting_effort(cohort: Cohort, splits: Sequence[Split], view: ViewName, work: Work) -> Effort:
    (to_start, for_a_value), width = PLAIN_FIT[view], cohort.views.sizes[view]

    def fit_seconds(cases: float) -> float:
        # The last term is for solving equations.
        return to_start + cases * width * (for_a_value + 1e-10 * min(cases, width, 1000))

    own_cases, all_cases = cohort.sizes.mean(), len(cohort.labels)
    priors = min(len({split.subject for split in splits}), MOST_PRIORS) if len(cohort.subjects) > 1 else len(splits)
    fits_to_all = work.everyone * len(splits) + work.prior * priors
    largest_fit = all_cases if fits_to_all else own_cases
    seconds = work.own * len(splits) * fit_seconds(own_cases) + fits_to_all * fit_seconds(all_cases)
    memory = IMPORT_BYTES + 16 * cohort.features.size + BYTES_A_VALUE * width * largest_fit
    return Effort(seconds, memory, import_seconds=IMPORT_SECONDS)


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
