"""The names of a study's tables, figures and report. Snakemake and the report both take them from here."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from mixedwood.io.settings import Recordings
from mixedwood.io.sidecar import sidecar_of

if TYPE_CHECKING:
    from mixedwood.study.config import Config


# Each field of these is a file of that name, which the report fills.
class ForestTables(NamedTuple):
    subjects: Any
    summary: Any
    comparisons: Any
    overfit: Any
    trends: Any
    pairs: Any
    chance: Any


class SubjectFigures(NamedTuple):
    paired_subjects: Any
    donor_maps: Any


class SelectionTables(NamedTuple):
    selection: Any
    selected_features: Any


class SelectionFigures(NamedTuple):
    selection_sizes: Any
    selection_rounds: Any


OVERFIT_FIGURES = {"optimism": "Optimism (points)", "brier": "Brier score", "alpha": "Mean α"}
SPECTRA_FIGURE = "spectra"
OWN_FIGURES = {SPECTRA_FIGURE, *SubjectFigures._fields, *SelectionFigures._fields, *OVERFIT_FIGURES}
FIGURE_FORMATS = ["png", "pdf"]

DATA_SUMMARY = Path("tables/data.txt")
SEGMENTS_TABLE = Path("tables/segments.csv")
MARKDOWN_SUMMARY = Path("tables/summary.md")
LATEX_SUMMARY = Path("tables/summary.tex")
METHODS_PARAGRAPH = Path("paper/methods.tex")
REFERENCES = Path("paper/references.bib")
REPORT = Path("report.html")
PARTIAL = Path("partial")


def table_file(name: str) -> Path:
    return Path(f"tables/{name}.csv")


def figure_file(name: str, kind: str) -> Path:
    return Path(f"figures/{name}.{kind}")


def _figure_files(names: Iterable[str]) -> list[Path]:
    return [figure_file(name, kind) for name in names for kind in FIGURE_FORMATS]


def data_summary_files(config: "Config") -> list[Path]:
    files = [DATA_SUMMARY]
    if isinstance(config.data, Recordings):
        files += [SEGMENTS_TABLE, sidecar_of(SEGMENTS_TABLE), *_figure_files([SPECTRA_FIGURE])]
    return [config.results / file for file in files]


def result_files(config: "Config", folder: Path | None = None) -> list[Path]:
    files = [REPORT, METHODS_PARAGRAPH, REFERENCES]
    if config.restrictions:
        files += [*map(table_file, ForestTables._fields), MARKDOWN_SUMMARY, LATEX_SUMMARY]
        files += _figure_files([*config.figures, *OVERFIT_FIGURES, *SubjectFigures._fields])
    for analysis, _ in config.analyses:
        files.append(table_file(analysis.name))
        if analysis.has_figure:
            files += _figure_files([analysis.name])
    if config.selection:
        files += [*map(table_file, SelectionTables._fields), *_figure_files(SelectionFigures._fields)]
    return [(folder or config.results) / file for file in files]
