"""Error against forest size: a panel for each problem, and a line for each restriction."""

import math
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mixedwood.files import atomic
from mixedwood.strategies import Strategy
from mixedwood.study import Study
from mixedwood.summary import caption

# Names from the data are never read as mathematics, and text in a PDF stays text.
STYLE: dict[Any, Any] = {"text.parse_math": False, "pdf.fonttype": 42, "font.size": 9}

# Dashes and markers tell the lines apart in greyscale. Their counts share no factor, so pairs seldom repeat.
DASHES = [":", "--", "-", "-.", (0, (6, 1.5, 1, 1.5, 1, 1.5)), (0, (9, 3)), (0, (1, 3))]
MARKERS = "os^Dv*PX"
COLOURS = ["#000000", "#D55E00", "#0072B2", "#009E73", "#CC79A7", "#8C6D00"]


def line_style(number: int) -> dict[str, Any]:
    return {
        "linestyle": DASHES[number % len(DASHES)],
        "marker": MARKERS[number % len(MARKERS)],
        "color": COLOURS[number % len(COLOURS)],
        "markersize": 4,
        "linewidth": 1.2,
    }


def legend_text(name: str, strategy: Strategy) -> str:
    options = strategy.options()
    limits = [f"|J| ≤ {options['max_donors']}"] if options.get("max_donors") else []
    limits += [f"α ≤ {options['max_alpha']:g}"] if "max_alpha" in options else []
    return textwrap.fill(f"{name} ({', '.join(limits)})" if limits else name, 36)


def size_axis(axes: Axes, sizes: Iterable[int]) -> None:
    sizes = sorted(set(sizes))
    axes.set_xscale("log")
    axes.set_xticks(sizes, [f"{size / 1000:g}k" if size >= 1000 else str(size) for size in sizes])
    axes.set_xlim(sizes[0] / 1.3, sizes[-1] * 1.3)
    axes.minorticks_off()
    axes.set_xlabel("Trees per forest")


def panels(count: int, title: str) -> tuple[Figure, list[Axes]]:
    columns = 1 if count == 1 else 2
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(3 + 3.2 * columns, 1.2 + 2.9 * rows), layout="constrained")
    figure.suptitle(textwrap.fill(title, 30 + 45 * columns), fontsize=9)
    grid = [figure.add_subplot(rows, columns, place + 1) for place in range(count)]
    for axes in grid:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", color="0.92")
    return figure, grid


def draw_errors(study: Study, summary: pd.DataFrame, name: str, notice: str = "") -> Figure:
    wanted, strategies = study.config.figures[name], study.config.restrictions
    problems = wanted.problems or list(study.problems)
    restrictions = wanted.restrictions or list(strategies)
    figure, grid = panels(len(problems), f"{notice} {caption(study)} Mean ± 2 SE over seeds.".strip())
    for axes, problem in zip(grid, problems, strict=True):
        bars: dict[str, Any] = {}
        for place, restriction in enumerate(restrictions):
            line = summary[(summary["problem"] == problem) & (summary["restriction"] == restriction)]
            line = line.sort_values("forest_size")
            # A restriction looks the same in every figure.
            style = line_style(list(strategies).index(restriction))
            # Lines step aside a little, so that their bars do not hide each other.
            sizes = line["forest_size"] * 1.15 ** ((place + 0.5) / len(restrictions) - 0.5)
            drawn = axes.errorbar(sizes, line["mean_error"], 2 * line["se"].fillna(0), capsize=2, **style)
            bars[legend_text(restriction, strategies[restriction])] = drawn
        size_axis(axes, study.config.forest_sizes)
        title = f"{problem}: {' vs '.join(study.problems[problem])}"
        axes.set_title(textwrap.fill(title, 55, max_lines=3), fontsize=9)
        axes.set_ylabel("Overall error")
    figure.legend(bars.values(), bars, loc="outside lower center", ncols=3, handlelength=4, frameon=False)
    return figure


def save(figure: Figure, folder: Path, name: str) -> None:
    for kind in ("pdf", "png"):
        with atomic(folder / f"{name}.{kind}") as stream:
            figure.savefig(stream, format=kind, dpi=150, bbox_inches="tight")


def write_figures(study: Study, summary: pd.DataFrame, folder: Path, notice: str = "") -> None:
    with matplotlib.rc_context(STYLE):
        for name in study.config.figures:
            save(draw_errors(study, summary, name, notice), folder, name)
