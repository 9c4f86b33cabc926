"""Each analysis's table, figure and section of the page, in a module that is named after it."""

from collections import defaultdict
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from mixedwood.report.figures import Plate
from mixedwood.study.cells import AnalysisCell
from mixedwood.study.study import Study

# By problem and restriction, the results of each cell, by seed.
Results = dict[tuple[str, str], dict[int, dict[str, Any]]]


class Shown(NamedTuple):
    table: pd.DataFrame
    figure: Plate | None
    question: str  # the heading of its section
    page: dict[str, Any]  # for its template


def show_analyses(study: Study, cells: Mapping[AnalysisCell, Path], notice: str) -> dict[str, Shown]:
    """By name, the analyses that have something to show."""
    results: dict[str, Results] = defaultdict(lambda: defaultdict(dict))
    for cell, path in cells.items():
        results[cell.analysis][cell.problem, cell.restriction][int(cell.seed)] = study.read(cell, path)["analysis"]
    return {name: import_module(f"{__name__}.{name}").show(study, some, notice) for name, some in results.items()}
