"""What the latest run has handed to SLURM. `status` reads it, and so does the next run, if this one is killed."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from mixedwood.errors import InputError
from mixedwood.study.job_log import read_log
from mixedwood.study.snapshot import runs_folder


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
