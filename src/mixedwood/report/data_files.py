"""The files that show the data, before any cell has run."""

import json
import textwrap
from functools import partial

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from mixedwood.io.export import write_csv
from mixedwood.io.files import write_text
from mixedwood.io.settings import Recordings
from mixedwood.io.sidecar import write_sidecar
from mixedwood.report import figures
from mixedwood.report.data_summary import describe_data
from mixedwood.report.figures import add_legend, line_style, panels
from mixedwood.study.output_files import DATA_SUMMARY, SEGMENTS_TABLE, SPECTRA_FIGURE, data_summary_files
from mixedwood.study.receipts import write_receipt
from mixedwood.study.study import Study


def draw_spectra(study: Study, data: Recordings) -> Figure:
    """A panel for each channel, with a thin line for each subject in each state and a thick one for their mean."""
    segments = study.segments
    means = pd.DataFrame(np.log10(segments.features)).groupby([segments.labels, segments.subjects]).mean()
    figure, grid = panels(
        data.channels, f"Mean log spectrum by state (thick) and subject (thin). {data.source.name}", "µV²/Hz"
    )
    for number, state in enumerate(segments.classes):
        spectra = means.loc[state].to_numpy().reshape(-1, len(grid), len(data.frequencies)).swapaxes(0, 1)
        style = partial(line_style, number + 1, marker="", label=textwrap.fill(state, 36))
        for axes, subjects in zip(grid, spectra, strict=True):
            axes.semilogy(data.frequencies, 10**subjects.T, **style(linewidth=0.4, alpha=0.4))
            axes.semilogy(data.frequencies, 10 ** subjects.mean(axis=0), **style(linewidth=2, zorder=3))
            axes.yaxis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())
            axes.set_xlabel("Hz")
    return add_legend(figure)


def write_data_summary(study: Study) -> None:
    """What can be shown before any cell has run."""
    write_text(study.results / DATA_SUMMARY, describe_data(study))
    if isinstance(study.config.data, Recordings):
        segments = study.segments
        table = pd.DataFrame({"subject": segments.subjects, "state": segments.labels, "block": segments.blocks})
        features = pd.DataFrame(segments.features, columns=segments.feature_names)
        write_csv(study.results / SEGMENTS_TABLE, table.join(features))
        write_sidecar(study.results / SEGMENTS_TABLE, json.loads(segments.extraction))
        with matplotlib.rc_context(figures.STYLE):
            figures.save(draw_spectra(study, study.config.data), study.results, SPECTRA_FIGURE)
    write_receipt(study, data_summary_files(study.config))
