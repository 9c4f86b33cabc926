"""What the cells that are still to run will cost."""

import shutil
from collections import defaultdict

from mixedwood.parallel.slurm.commands import SlurmError
from mixedwood.parallel.slurm.profile import profile_limits, read_profile
from mixedwood.study.cells import Cell
from mixedwood.study.fitting import RULES, check_fit
from mixedwood.study.packs import Pack, deal_into_packs
from mixedwood.study.study import Study
from mixedwood.study.survey import Survey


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
            check_fit(study, pack.cells, profile_limits(profile, "pack"), pack)
        return
    for kind, rule in RULES.items():
        if of_kind := [cell for cell in cells if isinstance(cell, kind)]:
            check_fit(study, of_kind, profile_limits(profile, rule))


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
