"""What a cell's job will cost, and what it asks the cluster for."""

import math
from typing import NamedTuple

from mixedwood.parallel.effort import Effort

START_SECONDS, START_MEGABYTES = 0.5, 150
# A request allows for a slower CPU and noisier labels than were measured, and for a job that starts Snakemake.
TIME_MARGIN, SPARE_MINUTES = 4, 5
MEMORY_MARGIN, SPARE_MEGABYTES = 1.5, 500


class Cost(NamedTuple):
    seconds: float  # on one core
    megabytes: float

    @classmethod
    def of(cls, effort: Effort, forest_size: int) -> "Cost":
        seconds = effort.seconds + forest_size * effort.seconds_per_tree
        megabytes = (effort.bytes + forest_size * effort.bytes_per_tree) / 1e6
        return cls(START_SECONDS + seconds, START_MEGABYTES + megabytes)

    def minutes_to_request(self, attempt: int) -> int:
        return math.ceil(SPARE_MINUTES + TIME_MARGIN * self.seconds / 60) * 2 ** (attempt - 1)

    def megabytes_to_request(self, attempt: int) -> int:
        return math.ceil(SPARE_MEGABYTES + MEMORY_MARGIN * self.megabytes) * 2 ** (attempt - 1)
