"""All the tables of the forests' cells."""

from collections.abc import Mapping
from pathlib import Path

from mixedwood.evaluation import statistics
from mixedwood.io.export import latex, markdown, write_csv
from mixedwood.io.files import write_text
from mixedwood.report.cell_totals import Gathered, caption, readable
from mixedwood.report.verdicts import baseline_of
from mixedwood.study.cells import ForestCell
from mixedwood.study.study import Study


class Findings:
    def __init__(self, study: Study, cells: Mapping[ForestCell, Path], notice: str) -> None:
        self.study, self.notice = study, notice
        self.gathered = Gathered(study, cells)
        self.errors = statistics.contributions(self.gathered.subjects)
        self.tables = {
            "subjects": self.gathered.subjects,
            "summary": self.gathered.summary(),
            "comparisons": statistics.compare(self.errors, baseline_of(study)),
            "overfit": self.gathered.overfit(),
            "trends": statistics.trends(self.errors),
        }
        self.readable = readable(self.tables["summary"])
        title = f"{notice} Overall error, mean ± 2 SE over seeds. {caption(study)}".strip()
        self.pastes = {"summary.md": markdown(self.readable, title), "summary.tex": latex(self.readable, title)}

    def write(self, folder: Path) -> None:
        about = {"hold_out": self.study.hold_out, "simulated": self.study.segments.simulated}
        for name, table in self.tables.items():
            write_csv(folder / f"{name}.csv", table.assign(**about), self.notice)
        for name, text in self.pastes.items():
            write_text(folder / name, text)
