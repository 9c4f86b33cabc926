"""From scikit-learn's usual parameters to ours."""

from numbers import Integral
from typing import Any

from joblib import effective_n_jobs
from sklearn.utils import check_random_state, check_scalar

from mixedwood.data.validation import MAX_TREES
from mixedwood.parallel.workers import Workers, threads


def as_forest_size(n_estimators: int) -> int:
    return int(check_scalar(n_estimators, "n_estimators", Integral, min_val=1, max_val=MAX_TREES))


def as_seed(random_state: Any) -> int:
    """A whole number is the seed itself, as in a study."""
    return int(random_state if isinstance(random_state, Integral) else check_random_state(random_state).randint(2**31))


def as_workers(n_jobs: int | None) -> Workers:
    return threads(effective_n_jobs(n_jobs))
