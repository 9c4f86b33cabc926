"""Each method's effect against the baseline, in each data set and overall."""

from matplotlib.ticker import MaxNLocator

from mixedwood.report.figures.labels import shortened
from mixedwood.report.figures.panels import COLOURS, Margins, PanelFigure, lettered
from mixedwood.report.tables.datasets import DatasetResults

ROW = 0.15  # inches
NAME_LETTERS = 16


def draw_forest_plot(found: DatasetResults) -> PanelFigure:
    effects, datasets = found.effects, list(found.parts)
    note = f"{found.notice} {'Some data is simulated. ' * found.is_simulated}"
    if not effects.within:
        return PanelFigure(1, f"{note} No method ran beside {found.baseline}.")
    names = list(dict.fromkeys([*effects.overall, *effects.within]))
    note += "Lines and diamonds are 95% intervals. Left of 0, the method has the lower error."
    figure = PanelFigure(len(names), note, panel_height=0.95 + ROW * (len(datasets) + 1))
    labels = [shortened(name, NAME_LETTERS) for name in datasets] + ["Overall"]
    margins = Margins(left=0.2 + 0.065 * max(map(len, labels)))
    titles = lettered([f"{name} against {found.baseline}" for name in names])
    for name, title in zip(names, titles, strict=True):
        axes = figure.add_panel(title, "Change in error (points)", margins=margins)
        axes.axvline(0, color="0.5", linewidth=0.7)
        for dataset, effect in effects.within[name].items():
            row = datasets.index(dataset)
            axes.hlines(row, 100 * effect.lower, 100 * effect.upper, color="0.2", linewidth=0.8)
            axes.plot(100 * effect.difference, row, "s", color="0.2", markersize=3.5)
        if overall := effects.overall.get(name):
            corners = [100 * x for x in (overall.lower, overall.difference, overall.upper, overall.difference)]
            axes.fill(corners, [len(datasets) + y for y in (0, 0.35, 0, -0.35)], color=COLOURS[2])
        axes.set_yticks(range(len(labels)), labels)
        axes.set_ylim(len(datasets) + 0.7, -0.7)
        axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axes.tick_params(left=False)
        axes.spines[["top", "right", "left"]].set_visible(False)
    # One scale lets the panels be compared.
    lows, highs = zip(*(axes.get_xlim() for axes in figure.axes), strict=True)
    for axes in figure.axes:
        axes.set_xlim(min(lows), max(highs))
    return figure
