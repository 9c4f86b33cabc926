"""All the tables of the forests' cells."""

from collections.abc import Mapping
from pathlib import Path

from mixedwood import inference
from mixedwood.cells import ForestCell
from mixedwood.export import latex, markdown, write_csv
from mixedwood.files import write_text
from mixedwood.study import Study
from mixedwood.summary import Gathered, caption, readable
from mixedwood.verdicts import baseline_of


class Findings:
    def __init__(self, study: Study, cells: Mapping[ForestCell, Path], notice: str) -> None:
        self.study, self.notice = study, notice
        self.gathered = Gathered(study, cells)
        self.errors = inference.contributions(self.gathered.subjects)
        self.tables = {
            "subjects": self.gathered.subjects,
            "summary": self.gathered.summary(),
            "comparisons": inference.compare(self.errors, baseline_of(study)),
            "overfit": self.gathered.overfit(),
            "trends": inference.trends(self.errors),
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
