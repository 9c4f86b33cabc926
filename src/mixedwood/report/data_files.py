"""The files that show the data, before any cell has run."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.ticker import NullFormatter

from mixedwood.features.sets import feature_sets
from mixedwood.io.export import write_wide_csv
from mixedwood.io.files import write_text
from mixedwood.io.settings import Recordings
from mixedwood.io.sidecar import write_sidecar
from mixedwood.report.figures.drawing import Drawing, make_pictures, save
from mixedwood.report.figures.labels import name_ticks, tick_margin
from mixedwood.report.figures.panels import (
    Margins,
    PanelFigure,
    add_legend,
    add_line_panel,
    line_style,
    panels,
    style_for,
)
from mixedwood.report.text.data_facts import extraction_of
from mixedwood.report.text.data_summary import describe_data
from mixedwood.study.output_files import DATA_SUMMARY, SEGMENTS_TABLE, SPECTRA_FIGURE
from mixedwood.study.results.tidying import write_receipt
from mixedwood.study.study import Study

MOST_PANELS, MOST_TICKS = 12, 20


def draw_spectra(study: Study, data: Recordings) -> PanelFigure:
    """The first feature set, by channel: a thin line for each subject in each state, and a thick one for their mean."""
    segments = study.segments
    extraction = extraction_of(study)
    assert extraction
    feature_set = feature_sets(extraction)[0]
    curves = feature_set.curves(segments.features[:, : len(feature_set.names())])
    channels = extraction.channels
    rising = np.argsort(curves.x)
    values = curves.y.reshape(len(curves.y), len(channels), -1)[:, :, rising]
    title = f"{curves.title} by state (thick) and subject (thin). {data.source.name}"
    if len(rising) == 1:  # one value a channel makes no curve, so the channels lie along a single panel
        x, values = np.arange(len(channels)), values.swapaxes(1, 2)
        figure = PanelFigure(1, title)
        grid = [add_line_panel(figure, "", "Channel", curves.y_label, Margins(bottom=tick_margin(channels)))]
        name_ticks(grid[0].set_xticks, channels, MOST_TICKS, rotation=90)
    else:
        shown = np.linspace(0, len(channels) - 1, min(len(channels), MOST_PANELS)).round().astype(int)
        x, values = curves.x[rising], values[:, shown]
        if len(shown) < len(channels):
            title += f", {len(shown)} of {len(channels)} channels"
        figure, grid = panels([channels[at] for at in shown], title, curves.y_label, curves.x_label)

    means = pd.DataFrame((np.log10(values) if curves.is_power else values).reshape(len(values), -1))
    means = means.groupby([segments.labels, segments.subjects]).mean()
    for number, state in enumerate(segments.classes):
        by_panel = means.loc[state].to_numpy().reshape(-1, len(grid), len(x)).swapaxes(0, 1)
        style = partial(line_style, number + 1, marker="o" if len(x) == 1 else "", label=state)
        for axes, subjects in zip(grid, by_panel, strict=True):
            thin, thick = subjects, subjects.mean(axis=0)
            if curves.is_power:
                thin, thick = 10**thin, 10**thick
                axes.set_yscale("log")
                axes.yaxis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())
            # All the subjects are one line with gaps, which is drawn many times quicker than a line for each.
            with_gaps = np.pad(thin, [(0, 0), (0, 1)], constant_values=np.nan).ravel()
            axes.plot(np.tile(np.append(x, np.nan), len(thin)), with_gaps, **style(linewidth=0.4, alpha=0.4))
            axes.plot(x, thick, **style(linewidth=1.6, zorder=3))
    return add_legend(figure)


def spectra_drawing(study: Study, data: Recordings) -> Drawing:
    grounds = [study.segments.digest, study.segments.extraction, data.source.name]
    return Drawing(partial(draw_spectra, study, data), grounds)


def _write_segments(study: Study, data: Recordings) -> None:
    segments = study.segments
    table = pd.DataFrame({"subject": segments.subjects, "state": segments.labels, "block": segments.blocks})
    write_wide_csv(study.results / SEGMENTS_TABLE, table, segments.features, segments.feature_names.tolist())
    blocks_overlap = any(design.left_out.related > 0 for design in study.designs.values())
    write_sidecar(study.results / SEGMENTS_TABLE, segments, blocks_overlap)
    with style_for(study):
        [picture] = make_pictures({SPECTRA_FIGURE: spectra_drawing(study, data)}, study.results).values()
    save(picture, study.results, SPECTRA_FIGURE)


def write_data_summary(study: Study) -> None:
    """What can be shown before any cell has run."""
    write_text(study.results / DATA_SUMMARY, describe_data(study))
    for part in [study, *study.parts.values()]:
        if isinstance(part.config.data, Recordings):
            _write_segments(part, part.config.data)
    write_receipt(study, study.config.data_summary_files)
