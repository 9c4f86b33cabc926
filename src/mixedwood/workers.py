"""Who grows the forests. Every draw is keyed, so the results do not depend on it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol


class Workers(Protocol):
    def __call__(self, task: Callable[..., Any], shared: Any, jobs: Sequence[tuple]) -> Iterable[Any]:
        """`task(shared, *job)` for each job, in order."""


def serial(task: Callable[..., Any], shared: Any, jobs: Sequence[tuple]) -> Iterator[Any]:
    return (task(shared, *job) for job in jobs)


def threads(count: int) -> Workers:
    def run(task: Callable[..., Any], shared: Any, jobs: Sequence[tuple]) -> Iterator[Any]:
        with ThreadPoolExecutor(count) as pool:
            yield from pool.map(lambda job: task(shared, *job), jobs)

    return run if count > 1 else serial
