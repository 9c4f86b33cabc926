"""Accuracy against the number of features kept, and error by round of boosting."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mixedwood.report.figures import add_legend, line_style, panels
from mixedwood.report.selection_tables import Runs
from mixedwood.selection.options import DESCRIPTIONS
from mixedwood.study.study import Study


def _curve(runs: Runs, name: str, protocol: str, field: str) -> np.ndarray:
    return np.mean([cell[field] for cell in runs[name, protocol]], axis=0)


def _plot(axes: Axes, values: np.ndarray, protocol: str, label: str, **changes: object) -> None:
    style = line_style(list(DESCRIPTIONS).index(protocol), markersize=3, **changes)
    axes.plot(1 + np.arange(len(values)), values, label=label, **style)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _panels(study: Study, runs: Runs, title: str, x: str, y: str) -> tuple[Figure, dict[str, Axes]]:
    names = list(dict.fromkeys(name for name, _ in runs))
    headings = [f"{name} (simulated data)" if study.selections[name].simulated else name for name in names]
    figure, grid = panels(headings, title, y)
    for axes in grid:
        axes.set_xlabel(x)
    return figure, dict(zip(names, grid, strict=True))


def draw_sizes(study: Study, runs: Runs, notice: str = "") -> Figure:
    title = f"{notice} Held-out accuracy by the number of features kept."
    figure, grid = _panels(study, runs, title, "Features kept", "Balanced accuracy")
    for name, protocol in runs:
        label = f"{protocol} ({DESCRIPTIONS[protocol]})"
        curve = _curve(runs, name, protocol, "accuracy_by_size")
        if len(curve):
            _plot(grid[name], curve, protocol, label)
        else:
            # This protocol does not rank its features, so its one accuracy is drawn as a level line.
            accuracy = _curve(runs, name, protocol, "held_out_accuracy_by_round")[-1]
            level = np.full(study.config.selection[name].n_features_to_select, accuracy)
            _plot(grid[name], level, protocol, label, marker="")
    return add_legend(figure, columns=1)


def draw_rounds(study: Study, runs: Runs, notice: str = "") -> Figure:
    figure, grid = _panels(study, runs, f"{notice} Training and held-out error.", "Round of boosting", "Balanced error")
    for name, protocol in runs:
        if protocol not in ("all_features", "nested"):
            continue
        held_out = 1 - _curve(runs, name, protocol, "held_out_accuracy_by_round")
        training = 1 - _curve(runs, name, protocol, "training_accuracy_by_round")
        _plot(grid[name], held_out, protocol, f"{protocol}, held out")
        _plot(grid[name], training, protocol, f"{protocol}, training", marker="")
    return add_legend(figure, columns=2)
