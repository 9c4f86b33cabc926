"""Who grows the forests. Every draw is keyed, so the results do not depend on it."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any, Protocol

# Snakemake sets these to a job's threads.
THREAD_VARIABLES = [f"{library}_NUM_THREADS" for library in ("OMP", "GOTO", "OPENBLAS", "MKL", "NUMEXPR")]
THREAD_VARIABLES += ["VECLIB_MAXIMUM_THREADS"]
Listener = Callable[[int], None]
_this_thread = threading.local()


class Workers(Protocol):
    def __call__(self, task: Callable[..., Any], shared: Any, jobs: Sequence[tuple]) -> Iterable[Any]:
        """`task(shared, *job)` for each job, in order."""


def serial(task: Callable[..., Any], shared: Any, jobs: Sequence[tuple]) -> Iterator[Any]:
    return (task(shared, *job) for job in jobs)


def threads(count: int) -> Workers:
    def run(task: Callable[..., Any], shared: Any, jobs: Sequence[tuple]) -> Iterator[Any]:
        abandoned, listener = threading.Event(), current_listener()

        def start_thread() -> None:
            _this_thread.abandoned, _this_thread.listener = abandoned, listener

        with ThreadPoolExecutor(count, initializer=start_thread) as pool:
            try:
                yield from pool.map(partial(task, shared), *zip(*jobs, strict=True))
            finally:
                abandoned.set()

    return run if count > 1 else serial


def stop_if_abandoned() -> None:
    """Only the main thread sees Ctrl-C. Long tasks call this, so that it need not wait for them."""
    if hasattr(_this_thread, "abandoned") and _this_thread.abandoned.is_set():
        raise CancelledError


def current_listener() -> Listener | None:
    return getattr(_this_thread, "listener", None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Tell `listener` the number of trees in each batch that this thread or its workers grow."""
    previous, _this_thread.listener = current_listener(), listener
    try:
        yield
    finally:
        _this_thread.listener = previous


def report_trees(count: int) -> None:
    if listener := current_listener():
        listener(count)


def share_out(workers: Workers, task: Callable[..., Any], shared: Any, jobs: Sequence[tuple]) -> Iterable[Any]:
    """Like `workers`, but a lone job is given them as its last argument, to divide among them itself."""
    return [task(shared, *jobs[0], workers)] if len(jobs) == 1 else workers(task, shared, jobs)


def as_workers(n_jobs: int | None) -> Workers:
    """Threads, as scikit-learn counts them."""
    from joblib import effective_n_jobs  # no job needs it

    return threads(effective_n_jobs(n_jobs))


def one_blas_thread() -> AbstractContextManager:
    """BLAS sums in another order on more threads, and would compete with the workers for the cores."""
    from threadpoolctl import threadpool_limits  # a forest's job does without

    return threadpool_limits(1, "blas")


def share_batches(workers: Workers, work: Callable[..., list], shared: Any, items: Sequence, batches: Iterable) -> list:
    """One result for each item, in order. `batches` names each item's, and `work(shared, items)` does one batch."""
    positions_by_batch = defaultdict(list)
    for position, batch in enumerate(batches):
        positions_by_batch[batch].append(position)
    jobs = [([items[position] for position in positions],) for positions in positions_by_batch.values()]
    results: dict[int, Any] = {}
    with one_blas_thread():
        for positions, part in zip(positions_by_batch.values(), workers(work, shared, jobs), strict=True):
            results.update(zip(positions, part, strict=True))
    return [results[position] for position in range(len(items))]
