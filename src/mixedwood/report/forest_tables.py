"""All the tables of the forests' cells."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from mixedwood.evaluation import statistics
from mixedwood.io.export import latex, markdown, write_csv
from mixedwood.io.files import write_text
from mixedwood.report.cell_totals import CellTotals, caption, readable
from mixedwood.report.chance_table import chance_table
from mixedwood.study.cells import ForestCell
from mixedwood.study.output_files import LATEX_SUMMARY, MARKDOWN_SUMMARY, ForestTables, table_file
from mixedwood.study.study import Study


def with_origin(study: Study, table: pd.DataFrame) -> pd.DataFrame:
    """With the columns that say how its numbers came about."""
    table = table.assign(hold_out=study.splitter.name, simulated=study.segments.simulated)
    # Scripts may count the columns that were there first.
    later = [name for name in ("subject_lower", "subject_upper") if name in table]
    return table[[*table.columns.drop(later), *later]]


class ForestResults:
    def __init__(self, study: Study, cells: Mapping[ForestCell, Path], notice: str) -> None:
        self.study, self.notice = study, notice
        self.totals = CellTotals(study, cells)
        self.errors = statistics.contributions(self.totals.subjects)
        trends = statistics.trends(self.errors)
        with_trees = [name for name, method in study.config.restrictions.items() if method.uses_trees]
        pairs = statistics.compare_pairs(self.errors, study.baseline)
        sizes = {problem: statistics.at_largest_size(errors)[0] for problem, errors in self.errors.items()}
        self.tables = ForestTables(
            subjects=self.totals.subjects,
            summary=self.totals.summary().merge(statistics.subject_intervals(self.totals.subjects)),
            comparisons=pairs[pairs["baseline"] == study.baseline],
            overfit=self.totals.overfit(),
            trends=trends[trends["restriction"].isin(with_trees)],
            pairs=pairs,
            chance=chance_table(study, cells, sizes),
        )
        self.readable = readable(self.tables.summary)
        title = f"{notice} Overall error, mean ± 2 SE over seeds. {caption(study)}".strip()
        self.pastes = {MARKDOWN_SUMMARY: markdown(self.readable, title), LATEX_SUMMARY: latex(self.readable, title)}

    def write(self, folder: Path) -> None:
        for name, table in self.tables._asdict().items():
            write_csv(folder / table_file(name), with_origin(self.study, table), self.notice)
        for file, text in self.pastes.items():
            write_text(folder / file, text)
