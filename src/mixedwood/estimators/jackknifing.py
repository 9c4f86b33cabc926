"""One cell from Python."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_X_y
from sklearn.utils.multiclass import check_classification_targets
from tqdm.auto import tqdm

from mixedwood.data.arguments import LAYOUT, ONE_SUBJECT, as_names, as_segments
from mixedwood.data.cohort import Cohort, HoldOut
from mixedwood.data.validation import validate
from mixedwood.errors import InputError, check_known, listing
from mixedwood.estimators.parameters import as_forest_size, as_seed, as_workers
from mixedwood.evaluation.cross_validation import cross_validate
from mixedwood.parallel.workers import Workers, listening
from mixedwood.strategies.base.options import make_strategy

QUIET_SECONDS = 2


@contextmanager
def _progress_bar(workers: Workers, shown: bool) -> Iterator[Workers]:
    """The same workers, with a bar of their forests. One forest can take long, so the trees are counted too."""
    trees, lock = 0, threading.Lock()

    def count_trees(grown: int) -> None:
        nonlocal trees
        with lock:
            trees += grown
            bar.set_postfix_str(f"{trees:,} trees", refresh=False)
            bar.update(0)

    def run(task: Callable[..., Any], shared: Any, jobs: Sequence[tuple]) -> Iterable[Any]:
        # A search finds out as it goes which forests it needs, so the total grows.
        bar.total = (bar.total or 0) + len(jobs)
        for result in workers(task, shared, jobs):
            with lock:
                bar.update()
            yield result

    with (
        tqdm(total=0, unit="forest", delay=QUIET_SECONDS, miniters=0, disable=not shown) as bar,
        listening(count_trees),
    ):
        yield run


def jackknife(
    X: Any,
    y: Any,
    subjects: Any = None,
    *,
    blocks: Any = None,
    hold_out: HoldOut | None = None,
    classes: Sequence[Any] | None = None,
    strategy: str = "blend",
    n_estimators: int = 500,
    random_state: Any = None,
    n_jobs: int | None = None,
    client: Any = None,
    progress: bool = True,
    **options: Any,
) -> pd.DataFrame:
    """Predict every case from a model that was grown, ranked and chosen without it.

    Folds hold out one of a subject's `blocks` if those are given, else one case. `classes` picks and orders
    the classes, as a study's problem does, and `options` are the strategy's. A whole number as `random_state`
    gives the study's cell of that seed. A Dask `client` takes the place of `n_jobs` threads.

    Returns one row a case, in the order of X: subject, label, predicted, error, the fold's donors, alpha and
    inner_error, and votes_<class>. The mean of `error` is the overall error.
    """
    method, size = make_strategy({"strategy": strategy, **options}), as_forest_size(n_estimators)
    kind: HoldOut = validate(HoldOut, hold_out or ("case" if blocks is None else "block"), "hold_out")
    features, y = check_X_y(X, y, **LAYOUT)
    check_classification_targets(y)
    labels, label_of = as_names(y, "y", len(y))
    names, subject_of = as_names(ONE_SUBJECT if subjects is None else subjects, "subjects", len(y))
    segments = as_segments(features, labels, names, () if blocks is None else as_names(blocks, "blocks", len(y))[0])
    wanted = segments.classes if classes is None else list(dict.fromkeys(map(str, classes)))
    check_known("class", wanted, label_of)
    if len(wanted) < 2:
        raise InputError(f"A jackknife needs two classes or more, and there is only {listing(wanted)}.")
    method.check(list(subject_of))
    cohort, workers = Cohort.of(segments, wanted), as_workers(n_jobs)
    if client is not None:
        from mixedwood.parallel.dask_clusters import DaskWorkers  # Dask is slow to import

        workers = DaskWorkers(client)
    with _progress_bar(workers, progress) as workers:
        outcome = cross_validate(cohort, method, kind, size, as_seed(random_state), workers)

    folds = pd.DataFrame(
        {
            "subject": subject_of[cohort.subjects[one.fold.subject]],
            "donors": tuple(subject_of[name] for name in cohort.names(one.donors)),
            "alpha": one.alpha,
            "inner_error": one.inner_errors / one.inner_cases if one.inner_cases else np.nan,
        }
        for one in outcome.searches
    )
    table = folds.iloc[outcome.fold].set_axis(cohort.rows)
    values = pd.Index([label_of[name] for name in wanted])
    table.insert(1, "label", values[cohort.labels])
    table.insert(2, "predicted", values[outcome.predicted])
    table.insert(3, "error", outcome.predicted != cohort.labels)
    table[[f"votes_{name}" for name in wanted]] = outcome.votes
    table = table.sort_index()
    return table.set_axis(X.index[table.index]) if isinstance(X, pd.DataFrame) else table
