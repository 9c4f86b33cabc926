"""Which cells are done, which failed and why, and what the rest will cost."""

import os
import re
import shlex
import shutil
import subprocess
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

from mixedwood.study.cells import Cell, log_path
from mixedwood.study.job_log import FINISHED, STARTED, is_of_another_cell
from mixedwood.study.packs import deal_into_packs
from mixedwood.study.study import Study
from mixedwood.study.survey import Survey

SLURM_LOGS = Path(".snakemake/slurm_logs")


class CellStatus(NamedTuple):
    state: str  # done, running, missing or failed
    cause: str = ""


@cache
def _queued_jobs() -> list[str]:
    if not shutil.which("squeue"):
        return []
    return subprocess.run(["squeue", "--me", "-h", "-o", "%A"], capture_output=True, text=True).stdout.split()


@cache
def _slurm_logs() -> dict[str, Path]:
    return {path.stem: path for path in SLURM_LOGS.rglob("*.log")}


def _is_running(started: re.Match[str]) -> bool:
    if started["job"]:
        return started["job"] in _queued_jobs()
    try:
        os.kill(int(started["pid"]), 0)  # signal 0 only asks whether the process exists
    except OSError:
        return False
    return started["host"] == os.uname().nodename


def _cause(log: str, started: re.Match[str] | None) -> str:
    """SLURM's reason if it gave one, else the last error in the job's log."""
    if started and started["job"] in _slurm_logs():
        slurm_log = _slurm_logs()[started["job"]].read_text(errors="replace")
        verdict = re.search(r"slurmstepd\S*: error: (.*)", slurm_log)
        if verdict:
            return f"SLURM: {verdict[1].strip('* ')}"
    errors = re.findall(r"^(?:mixedwood|\S*(?:Error|Exception)): .*|^\S*Error$", log, re.MULTILINE)
    return errors[-1] if errors else "It was killed: cancelled, or out of memory or time."


def _cell_status(survey: Survey, cell: Cell) -> CellStatus:
    if cell in survey.done:
        return CellStatus("done")
    if cell in survey.damaged:
        return CellStatus("failed", survey.damaged[cell])
    log = Path(log_path(cell, survey.study.results))
    if not log.exists():
        return CellStatus("missing")
    text = log.read_text(errors="replace")
    if FINISHED.search(text) or is_of_another_cell(text, survey.study.key(cell)):
        return CellStatus("missing")
    started = STARTED.search(text)
    if started and _is_running(started):
        return CellStatus("running")
    return CellStatus("failed", _cause(text, started))


def describe_status(study: Study, config_options: list[str]) -> str:
    """The cells in each state, the cause of each failure, and the commands that would finish the study."""
    survey = Survey(study)
    statuses = {cell: _cell_status(survey, cell) for cell in study.cells}
    counts = Counter(status.state for status in statuses.values())
    faults = [(cell, status) for cell, status in statuses.items() if status.cause]
    lines = [
        f"{len(statuses)} cells: {counts['done']} done, {counts['running']} running, "
        f"{counts['missing']} missing, {len(faults)} failed."
    ]
    for cell, fault in faults:
        lines += [
            f"\n{cell.path(study.results)}",
            f"  cause: {fault.cause}",
            f"  log:   {log_path(cell, study.results)}",
        ]
    if counts["done"] == len(statuses):
        return lines[0]
    lines.append("\nOnce no job is running, this runs what is missing or failed, and nothing else:")
    if any(Path(".snakemake/locks").glob("*")):
        unlock = shlex.join(["snakemake", "--unlock", *config_options])
        lines.append(f"  {unlock}  # only if Snakemake was killed")
    resume = shlex.join(["snakemake", "--profile", "slurm", *config_options])
    lines.append(f"  {resume}  # or --cores N, to run here")
    return "\n".join(lines)


def _both_ways(study: Study, cells: list[Cell]) -> list[str]:
    packs = deal_into_packs(study, cells)
    singly = sum(study.cost(cell).seconds for cell in cells)
    packed = sum(pack.seconds for pack in packs)
    longest = max(pack.request.minutes_to_request(1) for pack in packs)
    lines = [
        f"One job a cell: {len(cells)} jobs, {singly / 3600:.3f} CPU-hours.",
        f"With pack: true: {len(packs)} jobs, {packed / 3600:.3f} CPU-hours; the longest request is {longest} min.",
    ]
    if not study.config.pack and singly > max(2 * packed, packed + 60):
        lines.append(f"Packing would be {singly / packed:.0f} times cheaper, and gives the same cells.")
    return lines


def describe_plan(study: Study) -> str:
    """A table of the estimated cost of the cells that are still to run, by recipe."""
    costs = defaultdict(list)
    to_run = Survey(study).to_run
    for cell in to_run:
        name = cell.recipe.removeprefix("cells/")
        costs[name].append(study.cost(cell))
    all_costs = [cost for group in costs.values() for cost in group]
    rows = [*costs.items(), ("total", all_costs)]
    width = max(len(name) for name, _ in rows)
    lines = [
        f"{len(all_costs)} of {len(study.cells)} cells to run. These are estimates.",
        "",
        " " * width + "  cells  CPU-hours  longest request  largest request",
    ]
    for name, group in rows:
        minutes = max((cost.minutes_to_request(1) for cost in group), default=0)
        megabytes = max((cost.megabytes_to_request(1) for cost in group), default=0)
        hours = sum(cost.seconds for cost in group) / 3600
        lines.append(f"{name:{width}} {len(group):6} {hours:10.3f} {minutes:12} min {megabytes:13} MB")
    if to_run:
        lines += ["", *_both_ways(study, to_run)]
    return "\n".join(lines)
