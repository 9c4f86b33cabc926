"""The paths of a study's tables, figures and report."""

from collections.abc import Iterable
from pathlib import Path

from mixedwood.io.settings import Recordings
from mixedwood.study.config import OVERFIT_FIGURES, Config

FIGURE_FORMATS = ["pdf", "png"]


def _paths(folder: Path, tables: Iterable[str], figures: Iterable[str]) -> list[Path]:
    paths = [folder / "tables" / name for name in tables]
    return paths + [folder / "figures" / f"{name}.{kind}" for name in figures for kind in FIGURE_FORMATS]


def data_summary_files(config: Config) -> list[Path]:
    if isinstance(config.data, Recordings):
        return _paths(config.results, ["data.txt", "segments.csv", "segments.json"], ["spectra"])
    return _paths(config.results, ["data.txt"], [])


def result_files(config: Config, folder: Path | None = None) -> list[Path]:
    folder = folder or config.results
    paths = []
    if config.restrictions:
        tables = [f"{name}.csv" for name in ("subjects", "summary", "comparisons", "overfit", "trends")]
        paths += _paths(folder, [*tables, "summary.md", "summary.tex"], [*config.figures, *OVERFIT_FIGURES])
    if config.selection:
        paths += _paths(folder, ["selection.csv", "selected_features.csv"], ["selection_sizes", "selection_rounds"])
    return [*paths, folder / "report.html"]
