"""One coarse estimate for every method without trees. benchmarks/estimates.py checks it against real jobs.

A job asks for several times its estimate, and for more again if it is killed, so nothing finer is needed.
"""

from collections.abc import Sequence
from typing import NamedTuple

from mixedwood.data.cohort import Cohort
from mixedwood.data.splits import Split
from mixedwood.data.views import ViewName
from mixedwood.parallel.costs import Effort

MOST_PRIORS = 20  # beyond this many subjects, several share what is learnt from the others
# The seconds that a plain fit takes to start, and for each value that it reads. Covariances are decomposed many times.
PLAIN_FIT = {"features": (2e-3, 1e-7), "covariances": (2e-2, 2e-6), "epochs": (2e-2, 1e-7)}
IMPORT_SECONDS, IMPORT_BYTES = 1, 1e8  # for SciPy and scikit-learn
BYTES_A_VALUE = 80


class Work(NamedTuple):
    """How many plain fits, such as that of a linear model, a method's work comes to."""

    own: float = 0  # to the subject's cases, in each split
    everyone: float = 0  # to all the cases, in each split
    prior: float = 0  # to all the cases, once for each subject


def fitting_effort(cohort: Cohort, splits: Sequence[Split], view: ViewName, work: Work) -> Effort:
    (to_start, for_a_value), width = PLAIN_FIT[view], cohort.views.sizes[view]

    def fit_seconds(cases: float) -> float:
        # The last term is for solving equations.
        return to_start + cases * width * (for_a_value + 1e-10 * min(cases, width, 1000))

    own_cases, all_cases = cohort.sizes.mean(), len(cohort.labels)
    priors = min(len({split.subject for split in splits}), MOST_PRIORS) if len(cohort.subjects) > 1 else len(splits)
    fits_to_all = work.everyone * len(splits) + work.prior * priors
    return Effort(
        seconds=work.own * len(splits) * fit_seconds(own_cases) + fits_to_all * fit_seconds(all_cases),
        bytes=IMPORT_BYTES
        + 16 * cohort.features.size
        + BYTES_A_VALUE * width * (all_cases if fits_to_all else own_cases),
        import_seconds=IMPORT_SECONDS,
    )
