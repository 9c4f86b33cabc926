"""What the Snakefile asks for, and why.

Snakemake goes by file times, and we go by content. So every run has a `tidy` job whose output is new, and whatever
is missing or outdated takes that output as its input. What is right already has no input, and is not asked for.
"""

import shlex
import shutil
import sys
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from mixedwood.io.files import checksum
from mixedwood.study.cells import Cell
from mixedwood.study.config import Config
from mixedwood.study.costs import Cost
from mixedwood.study.inputs import gather_inputs
from mixedwood.study.receipts import read_receipts
from mixedwood.study.snapshot import Snapshot
from mixedwood.study.study import Study
from mixedwood.study.survey import Survey
from mixedwood.study.tidying import Tidying

WORKFLOW = (Path(__file__).parents[1] / "workflow").resolve()
RUNS = Path(".snakemake/mixedwood/runs")


def shell_prefix(config: Config, in_conda: bool) -> str:
    """Bash that defines `run_script NAME ARGUMENTS`, with its braces doubled for Snakemake."""
    python = [sys.executable, "-P"]
    if in_conda:
        # A rule's environment has the dependencies only. This package goes last, so as to shadow none of them.
        add = f"import runpy, sys; sys.path.append({str(Path(__file__).parents[2])!r})"
        python = ["python", "-P", "-c", f"{add}; del sys.argv[0]; runpy.run_path(sys.argv[0], run_name='__main__')"]
    lines = [
        "set -euo pipefail",
        # The study's folder is the one place where every node is sure to be able to write.
        'export NUMBA_CACHE_DIR="${NUMBA_CACHE_DIR:-$PWD/.snakemake/compiled}"',
        f"export MIXEDWOOD_DASK={shlex.quote(config.dask.model_dump_json(exclude_none=True) if config.dask else '')}",
        f'run_script() {{ {shlex.join([*python, str(WORKFLOW / "scripts")])}/"$@"; }}',
    ]
    return "".join(f"{line}; " for line in lines).replace("{", "{{").replace("}", "}}")


class Run:
    """A run as one of its jobs sees it, when Snakemake reads the Snakefile again on a node."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self.config = snapshot, snapshot.load_config()
        self.tidied = str(snapshot.folder / "tidied")
        self.recordings_read = str(snapshot.folder / "recordings_read")
        self.claimed = str(snapshot.folder / "claimed")
        self.unread_recordings: list[str] = []

    @classmethod
    def join(cls, config_file: Path) -> "Run":
        return cls(Snapshot(RUNS.joinpath(*config_file.parts[-3:-1])))

    def cost(self, cell: Cell) -> Cost:
        return self.snapshot.load_cost(cell)


class NewRun(Run):
    """A run as the user's own Snakemake sees it. Its snapshot lasts as long as that process, unless it is killed."""

    def __init__(self, config: Config, config_files: Sequence[Path]) -> None:
        self.inputs = gather_inputs(config, config_files)
        runs = RUNS / checksum(str(config.results.resolve()))
        runs.mkdir(parents=True, exist_ok=True)
        self._folder = TemporaryDirectory(dir=runs, ignore_cleanup_errors=True)
        snapshot = Snapshot(runs / Path(self._folder.name).name)
        snapshot.save_config(config)
        super().__init__(snapshot)
        unread = {output: job for output, job in self.inputs.recording_jobs.items() if not Path(output).exists()}
        snapshot.save_recording_jobs(unread)
        self.unread_recordings = list(unread)

    @cached_property
    def study(self) -> Study:
        return Study(self.config, self.inputs)

    @cached_property
    def tidying(self) -> Tidying:
        return Tidying(Survey(self.study))

    @cached_property
    def right_files(self) -> set[str]:
        """The cells and outputs that need no job."""
        survey = self.tidying.survey
        cells = set(survey.done) - set(survey.misplaced)
        return {cell.path(self.config.results) for cell in cells} | set(map(str, self.tidying.current))

    def cost(self, cell: Cell) -> Cost:
        return self.study.cost(cell)

    def cell_files(self, also_finished: bool) -> list[str]:
        """A misplaced cell is never listed, since it is the `tidy` job that brings it."""
        survey = self.tidying.survey
        left_out = set(survey.misplaced if also_finished else survey.done)
        return [cell.path(self.config.results) for cell in self.study.cells if cell not in left_out]

    def targets(self, also_finished: bool) -> list[str]:
        tidying = self.tidying
        files = [*self.unread_recordings, *self.cell_files(also_finished), *map(str, tidying.to_make)]
        if also_finished:
            files += map(str, tidying.current)
        if tidying.is_needed:
            files.append(self.tidied)
        # Snakemake always runs a rule that has no input. No job makes a receipt, so that leaves it nothing to do.
        return files or [str(receipt.path) for receipt in read_receipts(self.config.results)]


def delete_other_snapshots(snapshot: Snapshot) -> None:
    """Those that killed runs on the same results folder have left."""
    for folder in snapshot.folder.parent.iterdir():
        if folder.is_dir() and folder != snapshot.folder:
            shutil.rmtree(folder, ignore_errors=True)
