"""Deal cells into jobs that compute many each."""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from mixedwood.forest.forests import MOST_BYTES
from mixedwood.parallel.costs import START_SECONDS, Cost
from mixedwood.study.cells import Cell, MethodCell
from mixedwood.study.study import Study

JOB_SECONDS = 120  # long beside the time that SLURM takes to start a job
FEWEST_JOBS, MOST_JOBS = 4, 500
# Of a problem and seed, the dearest cell grows most of the trees. The others add about this share of their own.
FURTHER_TREES = 0.1


class Pack(NamedTuple):
    cells: list[Cell]  # in the order in which they are computed
    seconds: float
    request: Cost  # as if nothing were shared, since some methods share little


def _sharing_cells(study: Study, cells: Sequence[Cell]) -> list[list[Cell]]:
    """The cells of one problem and seed, small forests first. Any other cell stands alone."""
    groups: dict[object, list[Cell]] = defaultdict(list)
    for cell in cells:
        groups[(cell.dataset, cell.problem, cell.seed) if isinstance(cell, MethodCell) else cell].append(cell)

    def order(cell: Cell) -> tuple[int, float]:
        # At one size the dearest goes first, since it finds out most about the forests.
        return cell.place.get("forest_size", 0), -study.cost(cell).seconds

    return [sorted(group, key=order) for group in groups.values()]


def _pack_of(study: Study, cells: list[Cell]) -> Pack:
    efforts = [study.effort(cell) for cell in cells]
    tree_seconds = [
        effort.seconds_per_tree * study.forest_size(cell) for cell, effort in zip(cells, efforts, strict=True)
    ]
    dearest = max(tree_seconds)
    seconds = sum(effort.seconds for effort in efforts) + dearest + FURTHER_TREES * (sum(tree_seconds) - dearest)
    costs = [study.cost(cell) for cell in cells]
    megabytes = max(cost.megabytes for cost in costs) + (MOST_BYTES / 1e6 if len(cells) > 1 else 0)
    return Pack(cells, seconds, Cost(sum(cost.seconds for cost in costs), megabytes))


def _joined(packs: list[Pack]) -> Pack:
    request = Cost(sum(pack.request.seconds for pack in packs), max(pack.request.megabytes for pack in packs))
    seconds = START_SECONDS + sum(pack.seconds for pack in packs)
    # One problem's seeds follow one another, since a method may have parts that no seed touches.
    packs = sorted(packs, key=lambda pack: pack.cells[0].recipe)
    return Pack([cell for pack in packs for cell in pack.cells], seconds, request)


def deal_into_packs(study: Study, cells: Sequence[Cell]) -> list[Pack]:
    """Deal the cells into packs of about equal length. Cells that share forests stay together."""
    parts = [_pack_of(study, group) for group in _sharing_cells(study, cells)]
    wanted = round(sum(part.seconds for part in parts) / JOB_SECONDS)
    jobs: list[list[Pack]] = [[] for _ in range(min(len(parts), max(wanted, FEWEST_JOBS), MOST_JOBS))]
    # The longest part that is left goes to the job with least to do.
    loads = [(0.0, number) for number in range(len(jobs))]
    for part in sorted(parts, key=lambda part: -part.seconds):
        load, number = loads[0]
        jobs[number].append(part)
        heapq.heapreplace(loads, (load + part.seconds, number))
    return [_joined(job) for job in jobs if job]
