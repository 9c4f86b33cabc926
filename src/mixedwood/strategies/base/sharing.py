"""Share splits out among the workers."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from threadpoolctl import threadpool_limits

from mixedwood.parallel.workers import Workers


def share_splits(workers: Workers, work: Callable[..., list], shared: Any, items: Sequence, jobs: Sequence) -> list:
    """One result for each item, in order.

    `jobs` names each item's job, and `work(shared, items)` gives the results of one job's items.
    """
    positions_by_job = defaultdict(list)
    for position, job in enumerate(jobs):
        positions_by_job[job].append(position)
    arguments = [([items[position] for position in positions],) for positions in positions_by_job.values()]
    results: dict[int, Any] = {}
    # BLAS sums in another order on more threads, and would compete with the workers for the cores.
    with threadpool_limits(1, "blas"):
        for positions, part in zip(positions_by_job.values(), workers(work, shared, arguments), strict=True):
            results.update(zip(positions, part, strict=True))
    return [results[position] for position in range(len(items))]
