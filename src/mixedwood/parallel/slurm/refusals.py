"""When a cell gives up asking for Dask workers."""

from typing import Any

TRIES = 3  # of every worker, before a cell with none gives up


class Refusals:
    """What sbatch has said to the workers of one cluster."""

    def __init__(self, workers: int) -> None:
        self.workers = workers
        self.messages: dict[Any, list[str]] = {}  # by the name of each worker that is still not submitted

    def of_all(self) -> str:
        """SLURM's latest message, if it keeps refusing every worker."""
        hopeless = [messages for messages in list(self.messages.values()) if len(messages) >= TRIES]
        return hopeless[0][-1] if len(hopeless) >= self.workers else ""
