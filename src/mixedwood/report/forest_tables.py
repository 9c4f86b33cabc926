"""All the tables of the forests' cells."""

from collections.abc import Mapping
from pathlib import Path

from mixedwood.evaluation import statistics
from mixedwood.io.export import latex, markdown, write_csv
from mixedwood.io.files import write_text
from mixedwood.report.cell_totals import CellTotals, caption, readable
from mixedwood.report.verdicts import baseline_of
from mixedwood.study.cells import ForestCell
from mixedwood.study.output_files import LATEX_SUMMARY, MARKDOWN_SUMMARY, ForestTables, table_file
from mixedwood.study.study import Study


class ForestResults:
    def __init__(self, study: Study, cells: Mapping[ForestCell, Path], notice: str) -> None:
        self.study, self.notice = study, notice
        self.totals = CellTotals(study, cells)
        self.errors = statistics.contributions(self.totals.subjects)
        trends = statistics.trends(self.errors)
        with_trees = [name for name, method in study.config.restrictions.items() if method.uses_trees]
        self.tables = ForestTables(
            subjects=self.totals.subjects,
            summary=self.totals.summary(),
            comparisons=statistics.compare(self.errors, baseline_of(study)),
            overfit=self.totals.overfit(),
            trends=trends[trends["restriction"].isin(with_trees)],
        )
        self.readable = readable(self.tables.summary)
        title = f"{notice} Overall error, mean ± 2 SE over seeds. {caption(study)}".strip()
        self.pastes = {MARKDOWN_SUMMARY: markdown(self.readable, title), LATEX_SUMMARY: latex(self.readable, title)}

    def write(self, folder: Path) -> None:
        about = {"hold_out": self.study.splitter.name, "simulated": self.study.segments.simulated}
        for name, table in self.tables._asdict().items():
            write_csv(folder / table_file(name), table.assign(**about), self.notice)
        for file, text in self.pastes.items():
            write_text(folder / file, text)
