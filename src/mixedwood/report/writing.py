"""Write the tables, figures and report of whichever cells are given."""

from collections.abc import Mapping
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from mixedwood.io.export import write_csv
from mixedwood.io.files import write_text
from mixedwood.io.settings import Recordings
from mixedwood.report import figures, page, selection_figures
from mixedwood.report.analyses import show_analyses
from mixedwood.report.data_files import draw_spectra
from mixedwood.report.forest_tables import ForestResults, with_origin
from mixedwood.report.selection_tables import kept_features, read_runs, summarise_selection
from mixedwood.study import config
from mixedwood.study.cells import AnalysisCell, Cell, ForestCell, SelectionCell
from mixedwood.study.output_files import (
    OVERFIT_FIGURES,
    REPORT,
    SPECTRA_FIGURE,
    SelectionFigures,
    SelectionTables,
    result_files,
    table_file,
)
from mixedwood.study.receipts import write_receipt
from mixedwood.study.study import Study
from mixedwood.study.tidying import delete_partial_results


def _forest_figures(results: ForestResults) -> dict[str, Figure]:
    study, drawn = results.study, {}
    for name, wanted in study.config.figures.items():
        drawn[name] = figures.draw_by_size(study, results.totals.mean("error"), "Overall error", wanted, results.notice)
    for name, quantity in OVERFIT_FIGURES.items():
        drawn[name] = figures.draw_by_size(study, results.totals.mean(name), quantity, config.Figure(), results.notice)
    return drawn


def write_results(study: Study, cells: Mapping[Cell, Path], folder: Path, notice: str = "") -> None:
    """Fill `folder` with tables, figures and the report. `notice` goes on everything."""
    delete_partial_results(study.results)
    forest_cells = {cell: path for cell, path in cells.items() if isinstance(cell, ForestCell)}
    analysis_cells = {cell: path for cell, path in cells.items() if isinstance(cell, AnalysisCell)}
    runs = read_runs(study, {cell: path for cell, path in cells.items() if isinstance(cell, SelectionCell)})
    forests, selection = None, None
    drawn: dict[str, Figure] = {}
    with matplotlib.rc_context(figures.STYLE):
        if forest_cells:
            forests = ForestResults(study, forest_cells, notice)
            forests.write(folder)
            drawn |= _forest_figures(forests)
        if runs:
            selection = SelectionTables(summarise_selection(study, runs), kept_features(study, runs))
            for name, table in selection._asdict().items():
                write_csv(folder / table_file(name), table, notice)
            sizes = selection_figures.draw_sizes(study, runs, notice)
            rounds = selection_figures.draw_rounds(study, runs, notice)
            drawn |= SelectionFigures(sizes, rounds)._asdict()
        analyses = show_analyses(study, analysis_cells, notice)
        for name, shown in analyses.items():
            write_csv(folder / table_file(name), with_origin(study, shown.table), notice)
            if shown.figure:
                drawn[name] = shown.figure
        images = {name: figures.save(figure, folder, name) for name, figure in drawn.items()}
        if isinstance(study.config.data, Recordings):
            images[SPECTRA_FIGURE] = figures.render(draw_spectra(study, study.config.data))["png"]
    write_text(folder / REPORT, page.render(study, forests, analyses, selection, images, notice))
    write_receipt(study, filter(Path.exists, result_files(study.config, folder)))
