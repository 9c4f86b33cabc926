"""The first and last lines of a job's log, from which `mixedwood status` tells what became of it."""

import os
import re
import resource
import time

STARTED = re.compile(r"^Process (?P<pid>\d+) on (?P<host>\S+?)(, SLURM job (?P<job>\d+))?$", re.MULTILINE)
KEY = re.compile(r"^Cell ([0-9a-f]+)$", re.MULTILINE)
FINISHED = re.compile(r"^Done in (?P<seconds>[\d.]+) CPU-seconds and (?P<megabytes>\d+) MB", re.MULTILINE)


def announce() -> None:
    job = os.environ.get("SLURM_JOB_ID")
    print(f"Process {os.getpid()} on {os.uname().nodename}" + (f", SLURM job {job}" if job else ""), flush=True)


def announce_cell(key: str) -> None:
    print(f"Cell {key}", flush=True)


def is_of_another_cell(log: str, key: str) -> bool:
    """Whether the job worked from another config or other data."""
    found = KEY.search(log)
    return found is not None and found[1] != key


def sign_off() -> None:
    """The figures are those of the whole job so far."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if os.uname().sysname == "Darwin" else 2**10)
    print(f"Done in {time.process_time():.2f} CPU-seconds and {peak:.0f} MB.", flush=True)
