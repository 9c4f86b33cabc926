"""The jobs that have outlived a killed Snakemake."""

import sys
import time
from pathlib import Path

from mixedwood.errors import InputError
from mixedwood.parallel.slurm.commands import SlurmError, cancel_named, list_jobs
from mixedwood.study.ledger import Ledger
from mixedwood.study.results_lock import snakemake_holds_lock

LONGEST_PAUSE = 30  # seconds between two looks at the queue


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
