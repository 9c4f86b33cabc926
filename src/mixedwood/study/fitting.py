"""Whether cells can finish within a partition's limits. A request has margins, so it may be too large when they can."""

import math
from collections.abc import Sequence

from mixedwood.errors import InputError
from mixedwood.parallel.slurm.limits import Limits
from mixedwood.parallel.slurm.profile import PROFILE
from mixedwood.study.cells import AnalysisCell, Cell, ForestCell, SelectionCell
from mixedwood.study.config import Config
from mixedwood.study.costs import Cost
from mixedwood.study.packs import Pack
from mixedwood.study.study import Study

# The workflow's rule for each kind of cell. A profile may give each a partition of its own.
RULES = {ForestCell: "cell", SelectionCell: "selection_cell", AnalysisCell: "analysis_cell"}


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


def check_fit(study: Study, cells: Sequence[Cell], limits: Limits, pack: Pack | None = None) -> None:
    """Refuse a cell that is estimated not to fit, or else the pack that these cells make up."""
    for cell in cells:
        _check(cell.path(study.results), study.cost(cell), study.config, limits)
    if pack:
        cost = Cost(pack.seconds, pack.request.megabytes)
        _check(f"A pack of {len(cells)} cells", cost, study.config, limits, advice="Set `pack: false`")
