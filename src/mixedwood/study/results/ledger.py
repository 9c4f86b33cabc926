"""What the latest run has handed to SLURM. `status` reads it, and the next run waits for jobs that have outlived it."""

import json
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from mixedwood.errors import InputError
from mixedwood.parallel.slurm.commands import SlurmError, cancel_named, list_jobs
from mixedwood.study.jobs.logs import read_log
from mixedwood.study.jobs.snapshot import runs_folder
from mixedwood.study.results.lock import snakemake_holds_lock

LONGEST_PAUSE = 30  # seconds between two looks at the queue


class Entry(NamedTuple):
    """The state of one of Snakemake's jobs. A later entry for the same cells takes its place."""

    name: str  # in the queue; all of a run's jobs have the same
    clusters: str
    cells: dict[str, str]  # their keys, by their paths
    state: Literal["waiting", "submitted", "ended"]
    retries: int  # left after this try
    cause: str = ""  # of the end of the last try that has ended
    refusal: str = ""  # why sbatch does not take it yet
    job_id: str = ""
    slurm_log: str = ""


class Ledger:
    def __init__(self, results: Path) -> None:
        self.file = runs_folder(results) / "ledger.jsonl"
        self._closed = self.file.with_suffix(".closed")

    def add(self, entry: Entry) -> None:
        try:
            with self.file.open("a") as stream:
                stream.write(json.dumps(entry._asdict()) + "\n")
        except OSError as error:
            raise InputError(f"Cannot write {self.file}: {error.strerror}.") from error

    def entries(self) -> list[Entry]:
        entries = []
        for line in read_log(self.file).splitlines():
            with suppress(ValueError):  # the last line may be half written
                entries.append(Entry(**json.loads(line)))
        return entries

    def close(self) -> None:
        """Say that the run has seen all of its jobs end."""
        self._closed.touch()

    def is_closed(self) -> bool:
        return self._closed.exists()

    def clear(self) -> None:
        self._closed.unlink(missing_ok=True)
        self.file.unlink(missing_ok=True)


def _wait_for(name: str, clusters: str, results: Path) -> None:
    looks = 0
    while jobs := [job for job in list_jobs(name, clusters).values() if not job.has_ended]:
        # That Snakemake may be alive on another login node, where this disk does not show its lock on the results.
        if snakemake_holds_lock(results):
            raise InputError(
                f"{results} cannot be locked: an earlier run has {len(jobs)} jobs on SLURM. "
                "If its Snakemake was killed, run `snakemake --unlock`, and then this command again."
            )
        if any(job.is_queued for job in jobs):
            cancel_named(name, "--state=PENDING", clusters=clusters)
        if not looks:
            print(
                f"An earlier run has left {len(jobs)} jobs on SLURM. Those in the queue are cancelled. Waiting for "
                f"those that run, to keep their cells; `scancel --name {name}` would end them.",
                file=sys.stderr,
                flush=True,
            )
        looks += 1
        time.sleep(min(looks, LONGEST_PAUSE))


def wait_for_orphans(ledger: Ledger, results: Path) -> None:
    """Afterwards no earlier job can write a cell, so that none is computed twice at once."""
    if ledger.is_closed():
        return
    for name, clusters in {(entry.name, entry.clusters) for entry in ledger.entries()}:
        try:
            _wait_for(name, clusters, results)
        except SlurmError as error:
            raise InputError(
                f"Cannot tell whether the jobs of an earlier run still run. {error} "
                f"Try again, or delete {ledger.file} if you know that none does."
            ) from error
