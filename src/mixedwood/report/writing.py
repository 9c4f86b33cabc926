"""Write the tables, figures and report of whichever cells are given."""

import gc
import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from mixedwood.evaluation.analyses.permutation import Permutation
from mixedwood.io.export import write_csv
from mixedwood.io.files import checksum, write_text
from mixedwood.io.settings import Recordings
from mixedwood.report import page
from mixedwood.report.analyses import AnalysisSection, read_analyses, show_analysis
from mixedwood.report.data_files import spectra_drawing
from mixedwood.report.figures import panels
from mixedwood.report.figures.by_forest_size import by_forest_size
from mixedwood.report.figures.drawing import Drawing, make_pictures, save
from mixedwood.report.figures.forest_plot import draw_forest_plot
from mixedwood.report.figures.over_time import draw_over_time
from mixedwood.report.figures.selection import draw_rounds, draw_sizes
from mixedwood.report.figures.subjects import draw_donor_maps, draw_paired_subjects, draw_ranking
from mixedwood.report.tables.datasets import DatasetResults
from mixedwood.report.tables.methods import MethodResults, with_origin
from mixedwood.report.tables.selection import kept_features, read_runs, summarise_selection
from mixedwood.report.text.methods_paragraph import MethodsParagraph, bibtex
from mixedwood.study.cells import DATASETS, AnalysisCell, Cell, MethodCell, SelectionCell
from mixedwood.study.output_files import (
    FOREST_PLOT,
    METHODS_PARAGRAPH,
    OVER_TIME,
    REFERENCES,
    REPORT,
    SPECTRA_FIGURE,
    table_file,
)
from mixedwood.study.results.tidying import delete_partial_results, write_receipt
from mixedwood.study.study import Study


@contextmanager
def _collecting_garbage_seldom() -> Iterator[None]:
    """Cells and figures are millions of small objects. At its usual pace the collector takes a sixth of the time."""
    usual = gc.get_threshold()
    gc.set_threshold(100_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


@_collecting_garbage_seldom()
def write_results(study: Study, cells: Mapping[Cell, Path], folder: Path, notice: str = "", cores: int = 1) -> None:
    """Fill `folder` with tables, figures and the report. `notice` goes on everything."""
    delete_partial_results(study.results)
    by_dataset: dict[str | None, dict[Cell, Path]] = defaultdict(dict)
    for cell, path in cells.items():
        by_dataset[cell.dataset][cell] = path
    parts = {}
    for name, part in study.parts.items():
        # A partial report may have nothing of a data set yet.
        if by_dataset[name] and (found := _write(part, by_dataset[name], folder / DATASETS / name, notice, cores)):
            parts[name] = found
    across = DatasetResults(study, parts, notice) if parts else None
    _write(study, by_dataset[None], folder, notice, cores, across)
    write_receipt(study, filter(Path.exists, study.config.result_files(folder)))


def _state_of(cells: Mapping[Any, Path]) -> str:
    """A cell's file is new whenever its numbers or its recipe are."""
    statuses = {str(path): path.stat() for path in cells.values()}
    return checksum([[path, status.st_mtime_ns, status.st_size] for path, status in statuses.items()])


def _grounds(study: Study, cells: Mapping[Any, Path], notice: str) -> object:
    """All that a figure of these cells follows from."""
    told_by_cells = {"selection", "calibration", "importance", "permutations"}
    settings = {key: value for key, value in study.settings.items() if key not in told_by_cells}
    # As text, since the order of the problems and restrictions is that of the panels and lines.
    return [notice, json.dumps(settings), _state_of(cells)]


def _figures_of_methods(forests: MethodResults) -> dict[str, Callable[[], panels.PanelFigure]]:
    figures = {"ranking": draw_ranking, "paired_subjects": draw_paired_subjects, "donor_maps": draw_donor_maps}
    if OVER_TIME in forests.tables:
        figures[OVER_TIME] = draw_over_time
    return by_forest_size(forests) | {name: partial(draw, forests) for name, draw in figures.items()}


def _write(
    study: Study,
    cells: Mapping[Cell, Path],
    folder: Path,
    notice: str,
    cores: int,
    across: DatasetResults | None = None,
) -> MethodResults | None:
    """Write one page, with its tables and figures."""
    method_cells = {cell: path for cell, path in cells.items() if isinstance(cell, MethodCell)}
    analysis_cells = {cell: path for cell, path in cells.items() if isinstance(cell, AnalysisCell)}
    selection_cells = {cell: path for cell, path in cells.items() if isinstance(cell, SelectionCell)}
    analysed = read_analyses(study, analysis_cells)
    forests, selection = None, {}
    analyses: dict[str, AnalysisSection] = {}
    drawings: dict[str, Drawing] = {}
    if method_cells:
        forests = MethodResults(study, method_cells, notice, analysed.get(Permutation.name, {}))
        forests.write(folder)
        shuffles = {cell: path for cell, path in analysis_cells.items() if cell.analysis == Permutation.name}
        grounds = _grounds(study, method_cells | shuffles, notice)
        drawings |= {name: Drawing(draw, grounds) for name, draw in _figures_of_methods(forests).items()}
    if across:
        across.write(folder)
        grounds = [notice, across.is_simulated, list(across.parts), across.effects.table().to_csv()]
        drawings[FOREST_PLOT] = Drawing(partial(draw_forest_plot, across), grounds)
    if runs := read_runs(study, selection_cells):
        selection = {"selection": summarise_selection(study, runs), "selected_features": kept_features(study, runs)}
        for name, table in selection.items():
            write_csv(folder / table_file(name), table, notice)
        grounds = [notice, _state_of(selection_cells)]
        drawings["selection_sizes"] = Drawing(partial(draw_sizes, study, runs, notice), grounds)
        drawings["selection_rounds"] = Drawing(partial(draw_rounds, study, runs, notice), grounds)
    problems = {problem.name: problem for problem in forests.problems} if forests else {}
    for name, results in analysed.items():
        # An analysis is read against its problem's main results, which a partial report may still lack.
        if not (results := {problem: results[problem] for problem in problems if problem in results}):
            continue
        analyses[name] = shown = show_analysis(name, study, results, problems, notice)
        write_csv(folder / table_file(name), with_origin(study, shown.table), notice)
        if shown.draw:
            drawings[name] = Drawing(shown.draw, _grounds(study, method_cells | analysis_cells, notice))
    to_save = list(drawings)
    if isinstance(study.config.data, Recordings):  # its files were written before any cell ran
        drawings[SPECTRA_FIGURE] = spectra_drawing(study, study.config.data)
    with panels.style_for(study):
        pictures = make_pictures(drawings, folder, cores)
    for name in to_save:
        save(pictures[name], folder, name)

    paragraph = MethodsParagraph(study)
    for_paper = {METHODS_PARAGRAPH: paragraph.latex(notice), REFERENCES: bibtex(paragraph.references)}
    for file, text in for_paper.items():
        write_text(folder / file, text)
    files = [file for file in study.config.result_files(Path()) if file.parent.name in ("tables", "paper")]
    downloads = {file: folder / file for file in files if len(file.parts) == 2 and (folder / file).exists()}
    contents = page.Contents(study, notice, forests, across, analyses, selection, pictures, paragraph, downloads)
    write_text(folder / REPORT, page.render(contents))
    return forests
