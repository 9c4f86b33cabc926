"""Write the tables, figures and report of whichever cells are given."""

import json
from collections.abc import Mapping
from pathlib import Path

import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from mixedwood.io.export import write_csv
from mixedwood.io.files import write_text
from mixedwood.io.sidecar import write_sidecar
from mixedwood.report import figures, page, selection_figures
from mixedwood.report.data_summary import describe_data
from mixedwood.report.forest_tables import Findings
from mixedwood.report.selection_tables import rank_features, read_runs, summarise_selection
from mixedwood.study import config
from mixedwood.study.cells import Cell, ForestCell, SelectionCell
from mixedwood.study.config import OVERFIT_FIGURES
from mixedwood.study.output_files import data_summary_files, result_files
from mixedwood.study.receipts import write_receipt
from mixedwood.study.study import Study
from mixedwood.study.tidying import delete_partial_results


def write_data_summary(study: Study) -> None:
    """What can be shown before any cell has run."""
    write_text(study.results / "tables/data.txt", describe_data(study))
    if isinstance(study.config.data, config.Recordings):
        segments = study.segments
        table = pd.DataFrame({"subject": segments.subjects, "state": segments.labels, "block": segments.blocks})
        features = pd.DataFrame(segments.features, columns=segments.feature_names)
        write_csv(study.results / "tables/segments.csv", table.join(features))
        write_sidecar(study.results / "tables/segments.csv", json.loads(segments.extraction))
        with matplotlib.rc_context(figures.STYLE):
            figures.save(figures.draw_spectra(study, study.config.data), study.results / "figures", "spectra")
    write_receipt(study, data_summary_files(study.config))


def _forest_figures(findings: Findings) -> dict[str, Figure]:
    study = findings.study
    plans = {name: ("error", "Overall error", wanted) for name, wanted in study.config.figures.items()}
    plans |= {name: (name, quantity, config.Figure()) for name, quantity in OVERFIT_FIGURES.items()}
    return {
        name: figures.draw_by_size(study, findings.gathered.mean(measure), quantity, wanted, findings.notice)
        for name, (measure, quantity, wanted) in plans.items()
    }


def write_results(study: Study, cells: Mapping[Cell, Path], folder: Path, notice: str = "") -> None:
    """Fill `folder` with tables, figures and the report. `notice` goes on everything."""
    delete_partial_results(study.results)
    findings, selection = None, {}
    drawn: dict[str, Figure] = {}
    with matplotlib.rc_context(figures.STYLE):
        if forest_cells := {cell: path for cell, path in cells.items() if isinstance(cell, ForestCell)}:
            findings = Findings(study, forest_cells, notice)
            findings.write(folder / "tables")
            drawn |= _forest_figures(findings)
        if runs := read_runs(study, {cell: path for cell, path in cells.items() if isinstance(cell, SelectionCell)}):
            selection = {"selection": summarise_selection(study, runs), "selected_features": rank_features(study, runs)}
            drawn["selection_sizes"] = selection_figures.draw_sizes(study, runs, notice)
            drawn["selection_rounds"] = selection_figures.draw_rounds(study, runs, notice)
        for name, table in selection.items():
            write_csv(folder / f"tables/{name}.csv", table, notice)
        images = {name: figures.save(figure, folder / "figures", name) for name, figure in drawn.items()}
        if isinstance(study.config.data, config.Recordings):
            images["spectra"] = figures.render(figures.draw_spectra(study, study.config.data))["png"]
    write_text(folder / "report.html", page.render(study, findings, selection, images, notice))
    write_receipt(study, filter(Path.exists, result_files(study.config, folder)))
