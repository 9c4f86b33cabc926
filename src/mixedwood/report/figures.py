"""Figures of the forests' errors and of the spectra, and what all figures share."""

import io
import math
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from mixedwood.io.files import atomic
from mixedwood.report.cell_totals import caption
from mixedwood.strategies.base.method import Method
from mixedwood.study import config
from mixedwood.study.output_files import FIGURE_FORMATS, figure_file
from mixedwood.study.study import Study

# Names from the data are never read as mathematics, and text in a PDF stays text.
STYLE: dict[Any, Any] = {"text.parse_math": False, "pdf.fonttype": 42, "font.size": 9}

# Dashes and markers tell the lines apart in greyscale. Their counts share no factor, so pairs seldom repeat.
DASHES = [":", "--", "-", "-.", (0, (6, 1.5, 1, 1.5, 1, 1.5)), (0, (9, 3)), (0, (3, 4))]
MARKERS = "os^Dv*PX"
COLOURS = ["#000000", "#D55E00", "#0072B2", "#009E73", "#CC79A7", "#8C6D00", "#6A3D9A"]


def line_style(number: int, **changes: Any) -> dict[str, Any]:
    return {
        "linestyle": DASHES[number % len(DASHES)],
        "marker": MARKERS[number % len(MARKERS)],
        "color": COLOURS[number % len(COLOURS)],
        "markersize": 4,
        "linewidth": 1.2,
        **changes,
    }


def legend_text(name: str, method: Method) -> str:
    limits = method.limits()
    return textwrap.fill(f"{name} ({', '.join(limits)})" if limits else name, 36)


def size_axis(axes: Axes, sizes: Iterable[int]) -> None:
    sizes = sorted(set(sizes))
    axes.set_xscale("log")
    axes.set_xticks(sizes, [f"{size / 1000:g}k" if size >= 1000 else str(size) for size in sizes])
    axes.set_xlim(sizes[0] / 1.3, sizes[-1] * 1.3)
    axes.minorticks_off()
    axes.set_xlabel("Trees per forest")


def panels(titles: list[str], title: str, quantity: str) -> tuple[Figure, list[Axes]]:
    columns = 1 if len(titles) == 1 else 2
    rows = math.ceil(len(titles) / columns)
    figure = Figure(figsize=(3 + 3.2 * columns, 1.2 + 2.9 * rows), layout="constrained")
    figure.suptitle(textwrap.fill(title.strip(), 30 + 45 * columns), fontsize=9)
    grid = [figure.add_subplot(rows, columns, place + 1, ylabel=quantity) for place in range(len(titles))]
    for axes, name in zip(grid, titles, strict=True):
        axes.set_title(textwrap.fill(name, 55, max_lines=3), fontsize=9)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", color="0.92")
    return figure, grid


def add_legend(figure: Figure, columns: int = 3) -> Figure:
    """One legend for all the panels. Labels are read off the artists, as one that starts with _ would be hidden."""
    drawn = {str(artist.get_label()): artist for axes in figure.axes for artist in axes.containers or axes.lines}
    handles: Any = list(drawn.values())
    if drawn:
        figure.legend(handles, drawn, loc="outside lower center", ncols=columns, handlelength=4, frameon=False)
    return figure


def draw_by_size(study: Study, table: pd.DataFrame, quantity: str, wanted: config.Figure, notice: str) -> Figure:
    """`table` has a row for each problem, restriction and forest size, with a `mean` and its `se`."""
    strategies, problems = study.config.restrictions, wanted.problems or list(study.problems)
    restrictions = wanted.restrictions or list(strategies)
    titles = [f"{problem}: {' vs '.join(study.problems[problem])}" for problem in problems]
    figure, grid = panels(titles, f"{notice} {caption(study)} Mean ± 2 SE over seeds.", quantity)
    for axes, problem in zip(grid, problems, strict=True):
        for place, name in enumerate(restrictions):
            line = table[(table["problem"] == problem) & (table["restriction"] == name)].sort_values("forest_size")
            if line["mean"].isna().all():  # the measure means nothing for this method, or it has not run
                continue
            # Lines step aside a little, so that their bars do not hide each other.
            sizes = line["forest_size"] * 1.15 ** ((place + 0.5) / len(restrictions) - 0.5)
            # A restriction looks the same in every figure.
            style = line_style(list(strategies).index(name), label=legend_text(name, strategies[name]))
            axes.errorbar(sizes, line["mean"], 2 * line["se"].fillna(0), capsize=2, **style)
        size_axis(axes, study.config.forest_sizes)
    return add_legend(figure)


def render(figure: Figure) -> dict[str, bytes]:
    """The figure as PNG and PDF. Laying it out takes longer than drawing it, so that is done once for both."""
    FigureCanvasAgg(figure)
    figure.draw_without_rendering()
    figure.set_layout_engine(None)
    bounds = figure.get_tightbbox().padded(0.1)
    streams = {kind: io.BytesIO() for kind in FIGURE_FORMATS}
    for kind, stream in streams.items():
        figure.savefig(stream, format=kind, dpi=150, bbox_inches=bounds)
    return {kind: stream.getvalue() for kind, stream in streams.items()}


def save(figure: Figure, folder: Path, name: str) -> bytes:
    """Write both files under this results folder, and give the PNG."""
    files = render(figure)
    for kind, content in files.items():
        with atomic(folder / figure_file(name, kind)) as stream:
            stream.write(content)
    return files["png"]
