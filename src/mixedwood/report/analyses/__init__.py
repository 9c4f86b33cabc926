"""Each analysis's table, figure and section of the page, in a module that is named after it."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from mixedwood.report.figures.panels import PanelFigure
from mixedwood.report.tables.problem import ProblemResults
from mixedwood.study.cells import AnalysisCell
from mixedwood.study.study import Study

# By problem, then restriction, then seed, the results of each cell.
Results = dict[str, dict[str, dict[int, dict[str, Any]]]]
Problems = Mapping[str, ProblemResults]


class AnalysisSection(NamedTuple):
    table: pd.DataFrame
    draw: Callable[[], PanelFigure] | None
    question: str  # the heading of its section
    page: dict[str, Any]  # for its template


def read_analyses(study: Study, cells: Mapping[AnalysisCell, Path]) -> dict[str, Results]:
    """By name, the analyses that have any cell."""
    results: dict[str, Results] = defaultdict(lambda: defaultdict(lambda: defaultdict(dict)))
    for cell, path in cells.items():
        results[cell.analysis][cell.problem][cell.restriction][int(cell.seed)] = study.read(cell, path)["analysis"]
    return dict(results)


def show_analysis(name: str, study: Study, results: Results, problems: Problems, notice: str) -> AnalysisSection:
    return import_module(f"{__name__}.{name}").show(study, results, problems, notice)
