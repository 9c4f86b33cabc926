"""The names of a study's tables, figures and report. Snakemake and the report both take them from here."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple


# Each field of these is a file of that name, which the report fills.
class MethodTables(NamedTuple):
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


def figure_files(names: Iterable[str]) -> list[Path]:
    return [figure_file(name, kind) for name in names for kind in FIGURE_FORMATS]
