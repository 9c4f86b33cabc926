"""Write the tables and figures of whichever cells are given."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib
import pandas as pd

from mixedwood import figures, selection_figures, summary
from mixedwood.cells import Cell, ForestCell, SelectionCell
from mixedwood.config import Recordings
from mixedwood.files import write_text
from mixedwood.inventory import describe_data
from mixedwood.selection_summary import read_runs, write_selection_tables
from mixedwood.study import Study


def write_data_summary(study: Study) -> None:
    """What can be shown before any cell has run."""
    write_text(study.results / "tables/data.txt", describe_data(study))
    if isinstance(study.config.data, Recordings):
        segments = study.segments
        table = pd.DataFrame({"subject": segments.subjects, "state": segments.labels, "block": segments.blocks})
        features = pd.DataFrame(segments.features, columns=segments.feature_names)
        summary.write_csv(study.results / "tables/segments.csv", table.join(features))
        with matplotlib.rc_context(figures.STYLE):
            figures.save(figures.draw_spectra(study, study.config.data), study.results / "figures", "spectra")


def write_results(study: Study, cells: Sequence[Cell], folder: Path, notice: str = "") -> None:
    """Fill `folder`/tables and `folder`/figures. `notice` goes on everything."""
    drawn: dict[str, figures.Figure] = {}
    with matplotlib.rc_context(figures.STYLE):
        if forest_cells := [cell for cell in cells if isinstance(cell, ForestCell)]:
            errors: pd.DataFrame = summary.write_tables(study, forest_cells, folder / "tables", notice)
            drawn |= {
                name: figures.draw_by_size(study, errors, "mean_error", "Overall error", wanted, notice)
                for name, wanted in study.config.figures.items()
            }
        if runs := read_runs(study, [cell for cell in cells if isinstance(cell, SelectionCell)]):
            write_selection_tables(study, runs, folder / "tables", notice)
            drawn["selection_sizes"] = selection_figures.draw_sizes(study, runs, notice)
            drawn["selection_rounds"] = selection_figures.draw_rounds(study, runs, notice)
        for name, figure in drawn.items():
            figures.save(figure, folder / "figures", name)
