"""A run as its jobs see it. Snakemake reads the Snakefile again in each, so this imports and reads very little."""

import json
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from mixedwood.parallel.costs import Cost
from mixedwood.study.cells import KINDS, Cell
from mixedwood.study.jobs.snapshot import RUNS, Snapshot


class RuleSettings(NamedTuple):
    """All that the rules need of the config."""

    results: str
    data_summary_files: list[str]
    result_files: list[str]
    has_datasets: bool
    pack: bool
    dask: str  # the config's section as JSON, or nothing
    threads: int
    extra_processes: int  # local Dask workers share the job's CPUs and memory
    queue_minutes: int  # those on SLURM are jobs of their own, and may queue


def cell_of(wildcards: Mapping[str, str]) -> Cell:
    """A rule's wildcards are the fields of its kind of cell."""
    [kind] = [kind for kind in KINDS if set(kind.part_names()) == set(wildcards.keys()) - {"dataset"}]
    return kind(**wildcards)


def cost_name(cell: Cell) -> str:
    """The name of a cell's cost, which is the same for every seed."""
    return f"{cell.recipe}/{cell.place.get('forest_size')}"


class Run:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.settings = RuleSettings(*json.loads(snapshot.rules_file.read_bytes()))
        # Files that only mark a step of this run as done.
        self.claimed = str(snapshot.folder / "claimed")
        self.recordings_read = str(snapshot.folder / "recordings_read")
        self.prepared = str(snapshot.folder / "prepared")
        self.pack_done = str(snapshot.folder / "packs/{number}.done")
        self.fetched = str(snapshot.folder / "fetched")
        self.lot_read = str(snapshot.folder / "recordings/{lot}.done")

    @classmethod
    def join(cls, config_file: Path) -> Run:
        """The run whose snapshot has this file."""
        return cls(Snapshot(RUNS.joinpath(*config_file.parts[-3:-1])))

    @cached_property
    def costs(self) -> dict[str, Cost]:
        """The estimated costs, by a cell's `cost_name` or a pack's number."""
        return {name: Cost(*cost) for name, cost in json.loads(self.snapshot.costs_file.read_bytes()).items()}

    def recording_request(self, lot: str) -> dict[str, int]:
        return json.loads(self.snapshot.recordings_file(lot).read_bytes())["request"]

    def minutes(self, name: str, attempt: int) -> int:
        return self.costs[name].minutes_to_request(attempt) + self.settings.queue_minutes

    def megabytes(self, name: str, attempt: int) -> int:
        return self.costs[name].megabytes_to_request(attempt) * (1 + self.settings.extra_processes)
