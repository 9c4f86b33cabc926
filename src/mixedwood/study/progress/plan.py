"""What the cells that are still to run will cost, and whether they can finish within a partition's limits."""

import math
import shutil
from collections import defaultdict
from collections.abc import Sequence

from mixedwood.errors import InputError
from mixedwood.parallel.costs import Cost
from mixedwood.parallel.slurm.commands import SlurmError
from mixedwood.parallel.slurm.limits import PROFILE, Limits, profile_limits, read_profile
from mixedwood.study.cells import KINDS, Cell
from mixedwood.study.config import Config
from mixedwood.study.progress.packs import Pack, deal_into_packs
from mixedwood.study.results.survey import Survey
from mixedwood.study.study import Study


def _check(what: str, cost: Cost, config: Config, limits: Limits, advice: str = "") -> None:
    dask = config.dask
    local_workers = dask.workers if dask and dask.cluster == "local" else 0
    cpus = local_workers or config.threads
    minutes = cost.seconds / 60 / (dask.workers if dask else cpus)
    megabytes = cost.megabytes * (1 + local_workers)
    if cpus > limits.cpus:
        need, limit = f"{cpus} CPUs", f"{limits.cpus:.0f}"
        remedy = "Lower `workers` under `dask`" if local_workers else "Lower `threads`"
    elif minutes > limits.minutes:
        need, limit = f"about {math.ceil(minutes)} min", f"{limits.minutes:.0f} min"
        remedy = "Raise `threads`, spread it over `dask` workers, use fewer trees"
    elif megabytes > limits.megabytes:
        need, limit = f"about {megabytes:.0f} MB", f"{limits.megabytes:.0f} MB"
        remedy = "Use fewer trees or features"
    else:
        return
    raise InputError(
        f"{what} needs {need}, and the partition {limits.partition} allows {limit}. "
        f"{advice or remedy}, or name another `slurm_partition` in {PROFILE}."
    )


def check_partition(study: Study, cells: Sequence[Cell], limits: Limits, pack: Pack | None = None) -> None:
    """Refuse a cell, or the pack of these cells, whose estimate does not fit. A request has margins, and need not."""
    for cell in cells:
        _check(cell.path(study.results), study.cost(cell), study.config, limits)
    if pack:
        cost = Cost(pack.seconds, pack.request.megabytes)
        _check(f"A pack of {len(cells)} cells", cost, study.config, limits, advice="Set `pack: false`")


def _both_ways(study: Study, cells: list[Cell], packs: list[Pack]) -> list[str]:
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


def _check_partitions(study: Study, cells: list[Cell], packs: list[Pack]) -> None:
    """Refuse what `snakemake --profile slurm` would refuse."""
    if not shutil.which("sinfo"):
        return
    profile = read_profile()
    if study.config.pack:
        for pack in packs:
            check_partition(study, pack.cells, profile_limits(profile, "pack"), pack)
        return
    for kind in KINDS:
        if of_kind := [cell for cell in cells if isinstance(cell, kind)]:
            check_partition(study, of_kind, profile_limits(profile, kind.rule))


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
        packs = deal_into_packs(study, to_run)
        lines += ["", *_both_ways(study, to_run, packs)]
        try:
            _check_partitions(study, to_run, packs)
        except SlurmError as error:
            lines.append(f"The partition's limits are unknown. {error}")
    return "\n".join(lines)
