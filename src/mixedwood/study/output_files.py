"""The names of a study's tables, figures and report. Snakemake and the report both take them from here."""

from collections.abc import Iterable
from pathlib import Path

from mixedwood.io.sidecar import sidecar_of

METHOD_TABLES = [
    "subjects",
    "summary",
    "comparisons",
    "overfit",
    "trends",
    "pairs",
    "chance",
    "confusions",
    "donors",
    "moabb",
]
SELECTION_TABLES = ["selection", "selected_features"]
SUBJECT_FIGURES = ["ranking", "paired_subjects", "donor_maps"]
SELECTION_FIGURES = ["selection_sizes", "selection_rounds"]
OVERFIT_FIGURES = {"optimism": "Optimism (points)", "brier": "Brier score", "alpha": "Mean α"}
SPECTRA_FIGURE = "spectra"
OVER_TIME = "over_time"  # a table and a figure
META_ANALYSIS, FOREST_PLOT = "meta_analysis", "forest_plot"
OWN_FIGURES = {FOREST_PLOT, SPECTRA_FIGURE, *SUBJECT_FIGURES, *SELECTION_FIGURES, *OVERFIT_FIGURES}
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


OF_RECORDINGS = [SEGMENTS_TABLE, sidecar_of(SEGMENTS_TABLE), *figure_files([SPECTRA_FIGURE])]
OF_METHODS = [*map(table_file, METHOD_TABLES), MARKDOWN_SUMMARY, LATEX_SUMMARY]
OF_METHODS += figure_files([*OVERFIT_FIGURES, *SUBJECT_FIGURES])
OF_DATASETS = [*map(table_file, [META_ANALYSIS, *METHOD_TABLES]), *figure_files([FOREST_PLOT])]
OF_SELECTION = [*map(table_file, SELECTION_TABLES), *figure_files(SELECTION_FIGURES)]
