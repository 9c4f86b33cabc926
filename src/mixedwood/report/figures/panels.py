"""What all figures share. A figure is made of panels that are one column of a journal wide, at most two abreast.

Sizes are in inches, and are fixed. That spares Matplotlib's slow search for a layout, and lets the page show each
panel by itself, so that they stay legible on a phone.
"""

import io
import math
import re
import textwrap
from collections.abc import Iterable
from contextlib import AbstractContextManager
from string import ascii_lowercase
from typing import Any, NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mixedwood.report.figures.labels import drawable, families_for, letters_of, room, wrapped
from mixedwood.study.study import Study

COLUMN = 3.5  # 89 mm
DOTS_PER_INCH = 200
SMALLEST_TEXT = 7  # points
LINE = 0.125  # the height of a line of the smallest text
UNLABELLED = re.compile(r"_child\d+")  # Matplotlib's label for a line that was given none

STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # names from the data are never read as mathematics
    "pdf.fonttype": 42,  # text in a PDF stays text
    "ps.fonttype": 42,  # Matplotlib 3.11 reads this for PDFs too, and otherwise embeds a font again for its α
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.linewidth": 0.6,
    "axes.formatter.useoffset": False,
    "xtick.labelsize": SMALLEST_TEXT,
    "ytick.labelsize": SMALLEST_TEXT,
}

# Dashes and markers tell the lines apart without their colours. The counts differ, so pairs seldom repeat.
DASHES = [":", "--", "-", "-.", (0, (6, 1.5, 1, 1.5, 1, 1.5))]
MARKERS = "os^DvPX"
# Okabe and Ito's darker colours, which suit the colour-blind and stay visible in grey, and one more.
COLOURS = ["#000000", "#D55E00", "#0072B2", "#009E73", "#CC79A7", "#8C6D00"]


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float


class Margins(NamedTuple):
    """Around a panel's axes, for their ticks, labels and title."""

    left: float = 0.6
    right: float = 0.12
    top: float = 0.36
    bottom: float = 0.44


class Picture(NamedTuple):
    """A finished figure."""

    files: dict[str, bytes]  # by format
    whole: Box
    panels: list[tuple[str, Box]]  # with their titles
    legend: Box | None
    note: str


def style_for(study: Study) -> AbstractContextManager:
    return matplotlib.rc_context(STYLE | {"font.family": families_for(letters_of(study))})


def line_style(number: int, **changes: Any) -> dict[str, Any]:
    return {
        "linestyle": DASHES[number % len(DASHES)],
        "marker": MARKERS[number % len(MARKERS)],
        "color": COLOURS[number % len(COLOURS)],
        "markersize": 4,
        "markerfacecolor": "white" if number // len(MARKERS) % 2 else None,
        "markeredgewidth": 0.7,
        "linewidth": 1.1,
        **changes,
    }


class PanelFigure(Figure):
    """A figure of panels, with a legend and a note below them."""

    def __init__(self, panel_count: int, note: str, panel_height: float = 2.45) -> None:
        super().__init__(dpi=DOTS_PER_INCH)
        FigureCanvasAgg(self)
        self.columns = 2 if panel_count > 1 else 1
        self.note, self.panel_height = note.strip(), panel_height
        self.panel_boxes: list[tuple[str, Box]] = []
        self.axes_boxes: dict[Axes, Box] = {}

    def add_panel(self, title: str, x_label: str = "", y_label: str = "", margins: Margins | None = None) -> Axes:
        left, right, top, bottom = margins or Margins()
        row, column = divmod(len(self.panel_boxes), self.columns)
        panel = Box(column * COLUMN, row * self.panel_height, COLUMN, self.panel_height)
        box = Box(panel.left + left, panel.top + top, COLUMN - left - right, panel.height - top - bottom)
        self.panel_boxes.append((title, panel))

        axes = self.add_axes((0, 0, 1, 1))
        self.axes_boxes[axes] = box
        axes.set_title(wrapped(title), x=(COLUMN / 2 - left) / box.width, y=1)
        axes.set_xlabel(x_label, verticalalignment="bottom")
        axes.set_ylabel(y_label, verticalalignment="top")
        axes.xaxis.set_label_coords(0.5, (0.06 - bottom) / box.height)
        axes.yaxis.set_label_coords((0.05 - left) / box.width, 0.5)
        return axes

    def add_scale(self, axes: Axes, image: ScalarMappable, label: str) -> None:
        """A colour bar, in the right margin of this panel."""
        beside = self.axes_boxes[axes]
        bar = self.add_axes((0, 0, 1, 1))
        self.axes_boxes[bar] = Box(beside.left + beside.width + 0.07, beside.top, 0.09, beside.height)
        self.colorbar(image, cax=bar, label=label, ticks=MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))

    def arrange(self) -> tuple[Box, Box | None]:
        """Give everything its place, and return the boxes of the whole figure and of its legend."""
        width = self.columns * COLUMN
        panels_end = math.ceil(len(self.panel_boxes) / self.columns) * self.panel_height
        legend_height = sum(legend.get_window_extent().height / DOTS_PER_INCH + 0.1 for legend in self.legends)
        note = textwrap.wrap(drawable(self.note), room(self.note) * self.columns)
        height = panels_end + legend_height + LINE * (len(note) + 0.5)

        self.set_size_inches(width, height)
        for axes, box in self.axes_boxes.items():
            bottom = height - box.top - box.height
            axes.set_position((box.left / width, bottom / height, box.width / width, box.height / height))
        for legend in self.legends:
            legend.set_bbox_to_anchor((0.5, 1 - panels_end / height))
        self.text(0.5, 0.04 / height, "\n".join(note), ha="center", va="bottom", size=SMALLEST_TEXT, color="0.3")
        legend_box = Box((width - COLUMN) / 2, panels_end, COLUMN, legend_height) if self.legends else None
        return Box(0, 0, width, height), legend_box


def add_line_panel(figure: PanelFigure, title: str, x_label: str, y_label: str, margins: Margins | None = None) -> Axes:
    axes = figure.add_panel(title, x_label, y_label, margins)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="0.92")
    axes.set_axisbelow(True)
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    return axes


def panels(titles: list[str], note: str, quantity: str, x_label: str = "") -> tuple[PanelFigure, list[Axes]]:
    """A figure with a panel of lines for each title. Several are lettered, so that a paper can refer to them."""
    figure = PanelFigure(len(titles), note)
    return figure, [add_line_panel(figure, title, x_label, quantity) for title in lettered(titles)]


def lettered(titles: list[str]) -> list[str]:
    if not 1 < len(titles) <= len(ascii_lowercase):
        return titles
    return [f"({letter}) {title}" for letter, title in zip(ascii_lowercase, titles, strict=False)]


def add_legend(figure: PanelFigure) -> PanelFigure:
    """One legend for all the panels. Labels are read off the artists, as one that starts with _ would be hidden."""
    artists = [artist for axes in figure.axes for artist in axes.containers or axes.lines]
    by_label = {str(artist.get_label()): artist for artist in artists}
    drawn = {label: artist for label, artist in by_label.items() if not UNLABELLED.fullmatch(label)}
    if drawn:
        labels = [wrapped(label) for label in drawn]
        columns = 2 if all(len(label) <= room(label) // 2 - 2 for label in labels) else 1
        handles: Any = list(drawn.values())
        layout = {"handlelength": 3.2, "columnspacing": 1, "borderaxespad": 0.2, "labelspacing": 0.35}
        figure.legend(
            handles, labels, loc="upper center", ncols=columns, fontsize=SMALLEST_TEXT, frameon=False, **layout
        )
    return figure


def add_bars(axes: Axes, x: Any, y: Any, lower: Any, upper: Any, style: dict[str, Any]) -> None:
    """A line with an interval at each point. It takes a third of the time of `errorbar`."""
    axes.plot(x, y, **style)
    axes.vlines(x, lower, upper, color=style["color"], linewidth=0.6)


def add_curve(axes: Axes, places: Any, curve: Any, name: str, names: list[str]) -> None:
    """One method's scores at these whole numbers, from a table with their intervals. `names` has all the methods."""
    number = names.index(name)
    # Lines step aside a little, so that their bars do not hide each other.
    aside = 0.3 * ((number + 0.5) / len(names) - 0.5)
    error, lower, upper = 100 * curve[["score", "score_lower", "score_upper"]].to_numpy().T
    add_bars(axes, places + aside, error, lower, upper, line_style(number, label=name))


def size_axis(axes: Axes, sizes: Iterable[int]) -> None:
    sizes = sorted(set(sizes))
    if not sizes:  # no method has trees, and their points stand side by side
        axes.set(xlim=(0.9, 1.1), xticks=[])
        return
    # A label needs a tenth of the axis.
    labelled = [sizes[0]]
    for size in sizes[1:]:
        if size / labelled[-1] >= (sizes[-1] / sizes[0]) ** 0.1:
            labelled.append(size)
    axes.set_xscale("log")
    axes.minorticks_off()
    axes.set_xticks(labelled, [f"{size / 1000:g}k" if size >= 1000 else str(size) for size in labelled])
    axes.set_xlim(sizes[0] / 1.3, sizes[-1] * 1.3)
    axes.set_xlabel("Trees per forest")


def finish(figure: PanelFigure) -> Picture:
    whole, legend = figure.arrange()
    png, pdf = io.BytesIO(), io.BytesIO()
    figure.savefig(png, format="png")
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return Picture({"png": png.getvalue(), "pdf": pdf.getvalue()}, whole, figure.panel_boxes, legend, figure.note)
