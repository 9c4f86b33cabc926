"""All the tables of the forests' cells."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from mixedwood.evaluation import statistics
from mixedwood.io.export import latex, latex_letters, markdown, write_csv
from mixedwood.io.files import write_text
from mixedwood.report.cell_totals import CellTotals
from mixedwood.report.descriptions import describe_method
from mixedwood.report.paper_tables import comparison_table, size_tables
from mixedwood.report.problem_results import ProblemResults
from mixedwood.report.wording import caption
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
        self.descriptions = {name: describe_method(method) for name, method in study.config.restrictions.items()}
        self.totals = CellTotals(study, cells)
        errors = statistics.contributions(self.totals.subjects)
        self.problems = [ProblemResults(study, cells, name, table) for name, table in errors.items()]

        trends = statistics.trends(errors)
        with_trees = [name for name, method in study.config.restrictions.items() if method.uses_trees]
        pairs = statistics.compare_pairs(errors, study.baseline)
        summary = self.totals.summary().merge(statistics.subject_intervals(self.totals.subjects))
        self.tables = ForestTables(
            subjects=self.totals.subjects,
            summary=summary,
            comparisons=pairs[pairs["baseline"] == study.baseline],
            overfit=self.totals.overfit(),
            trends=trends[trends["restriction"].isin(with_trees)],
            pairs=pairs,
            chance=pd.concat([problem.chance for problem in self.problems]),
        )
        of_forests = summary[summary["restriction"].isin(with_trees)]
        self.size_tables = [table for problem in self.problems for table in size_tables(problem, of_forests)]
        self.pastes = self._pastes()

    def _pastes(self) -> dict[Path, str]:
        tables = [*map(comparison_table, self.problems), *self.size_tables]
        titled = [(table, f"{self.notice} {title} {caption(self.study)}") for table, title in tables]
        source = "\n".join(latex(table, title) for table, title in titled)
        return {
            MARKDOWN_SUMMARY: "\n".join(markdown(table, title) for table, title in titled),
            LATEX_SUMMARY: latex_letters(source) + source,
        }

    def rows_of(self, table: str, problem: ProblemResults) -> pd.DataFrame:
        """A problem's part of one of the `tables`, at its largest forest size."""
        rows = getattr(self.tables, table)
        return rows[(rows["problem"] == problem.name) & (rows["forest_size"] == problem.size)]

    def write(self, folder: Path) -> None:
        for name, table in self.tables._asdict().items():
            write_csv(folder / table_file(name), with_origin(self.study, table), self.notice)
        for file, text in self.pastes.items():
            write_text(folder / file, text)
