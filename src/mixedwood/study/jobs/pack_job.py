"""The job that makes many cells. None is among its outputs, so Snakemake deletes none of them if it fails."""

import json
from contextlib import AbstractContextManager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

from mixedwood.errors import InputError, listing
from mixedwood.forest.forests import SharedForests
from mixedwood.parallel.workers import Workers
from mixedwood.study.cells import read_key
from mixedwood.study.jobs.cell_job import CellMaker
from mixedwood.study.jobs.logs import FINISHED, logged, read_log


class PackedCell(NamedTuple):
    segments: str
    recipe: str
    place: dict[str, int]
    output: str
    log: str
    key: str

    def is_done(self) -> bool:
        """An earlier try of this job may have made it."""
        try:
            return read_key(self.output) == self.key
        except InputError:
            return False


def _make(maker: CellMaker, cell: PackedCell) -> bool:
    """Whether it succeeded. The cell's log says what it would after a job of its own."""
    Path(cell.log).parent.mkdir(parents=True, exist_ok=True)
    with Path(cell.log).open("w", buffering=1) as log, redirect_stdout(log), redirect_stderr(log):
        try:
            with logged():
                maker.make(Path(cell.segments), Path(cell.recipe), cell.place, Path(cell.output))
        except SystemExit as ending:
            if ending.code != 1:  # the whole job is told to stop
                raise
            return False  # one bad cell must not stop its siblings
    return True


def make_pack(pack_file: Path, running: AbstractContextManager[Workers]) -> None:
    cells = [PackedCell(*cell) for cell in json.loads(pack_file.read_bytes())]
    missing = [cell for cell in cells if not cell.is_done()]
    # A cell that has been tried may be the one that got the job killed, so those go last.
    missing.sort(key=lambda cell: Path(cell.log).exists() and not FINISHED.search(read_log(cell.log)))
    with running as workers:
        maker = CellMaker(workers, SharedForests)
        failed = [cell.log for cell in missing if not _make(maker, cell)]
    if failed:
        raise InputError(f"{len(failed)} of this job's {len(cells)} cells failed. See {listing(failed, 3)}.")
