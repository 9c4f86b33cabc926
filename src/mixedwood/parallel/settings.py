"""The keys under a config's `dask`."""

from typing import Literal

from mixedwood.data.validation import Count, Positive, Section


class Dask(Section):
    cluster: Literal["local", "slurm"]
    workers: Count = 2
    timeout: Positive = 3600
    partition: str | None = None
    account: str | None = None
    interface: str | None = None
