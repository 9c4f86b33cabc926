"""Accuracy against the number of features kept, and error by round of boosting."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from mixedwood.report.figures.panels import PanelFigure, add_legend, line_style, panels
from mixedwood.report.tables.selection import Runs
from mixedwood.report.text.wording import protocol_title, selection_title
from mixedwood.selection.options import DESCRIPTIONS, OPTIMISTIC, RESULT
from mixedwood.study.study import Study


def _curve(runs: Runs, name: str, protocol: str, field: str) -> np.ndarray:
    """One of a protocol's curves, in percent, as a mean over its seeds."""
    return 100 * np.mean([cell[field] for cell in runs[name, protocol]], axis=0)


def _plot(axes: Axes, values: np.ndarray, protocol: str, label: str, **changes: object) -> None:
    style = line_style(list(DESCRIPTIONS).index(protocol), markersize=2.5, **changes)
    if protocol == OPTIMISTIC:
        style |= {"color": "0.6", "marker": "", "linestyle": "-."}
    axes.plot(1 + np.arange(len(values)), values, label=label, **style)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _panels(study: Study, runs: Runs, title: str, x: str, y: str) -> tuple[PanelFigure, dict[str, Axes]]:
    names = list(dict.fromkeys(name for name, _ in runs))
    headings = [f"The {selection_title(study, name)}" for name in names]
    figure, grid = panels(headings, title, y, x)
    return figure, dict(zip(names, grid, strict=True))


def draw_sizes(study: Study, runs: Runs, notice: str = "") -> PanelFigure:
    figure, grid = _panels(study, runs, notice, "Features kept", "Held-out balanced accuracy (%)")
    for name, protocol in runs:
        label = protocol_title(protocol)
        curve = _curve(runs, name, protocol, "accuracy_by_size")
        if len(curve):
            _plot(grid[name], curve, protocol, label)
        else:
            # This protocol does not rank its features, so its one accuracy is drawn as a level line.
            accuracy = _curve(runs, name, protocol, "held_out_accuracy_by_round")[-1]
            level = np.full(study.config.selection[name].n_features_to_select, accuracy)
            _plot(grid[name], level, protocol, label, marker="")
    return add_legend(figure)


def draw_rounds(study: Study, runs: Runs, notice: str = "") -> PanelFigure:
    figure, grid = _panels(study, runs, notice, "Round of boosting", "Balanced error (%)")
    for name, protocol in runs:
        if protocol not in ("all_features", RESULT):
            continue
        held_out = 100 - _curve(runs, name, protocol, "held_out_accuracy_by_round")
        training = 100 - _curve(runs, name, protocol, "training_accuracy_by_round")
        _plot(grid[name], held_out, protocol, f"{protocol_title(protocol)}, held out")
        _plot(grid[name], training, protocol, f"{protocol_title(protocol)}, training", marker="")
    return add_legend(figure)
