"""A measure against the forest size, as in Figs. 1 and 2 of Klaschka's paper."""

from collections.abc import Callable
from functools import partial

import pandas as pd

from mixedwood.report.figures.panels import PanelFigure, add_bars, add_legend, line_style, panels, size_axis
from mixedwood.report.tables.methods import MethodResults
from mixedwood.report.text.wording import caption, error_axis, problem_title
from mixedwood.strategies.base.method import Method
from mixedwood.study import config
from mixedwood.study.output_files import OVERFIT_FIGURES


def _legend_text(name: str, method: Method) -> str:
    limits = method.limits()
    return f"{name} ({', '.join(limits)})" if limits else name


def _in_percent(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(mean=100 * table["mean"], se=100 * table["se"])


def _draw_by_size(
    results: MethodResults, table: pd.DataFrame, quantity: str | None, wanted: config.Figure
) -> PanelFigure:
    """`table` has each setting's `mean` and `se`. Without a `quantity`, they are of each problem's metric."""
    study, table = results.study, table.dropna(subset="mean").sort_values("forest_size")
    if table.empty and quantity:
        return PanelFigure(1, f"{results.notice} {quantity} means nothing for these methods.", panel_height=0.5)
    lines: dict[object, pd.DataFrame] = dict(list(table.groupby(["problem", "restriction"])))
    methods, problems = study.config.restrictions, wanted.problems or list(study.problems)
    names = wanted.restrictions or list(methods)

    bars = "Bars are ± 2 SE over seeds." if table["se"].notna().any() else ""
    titles = [problem_title(study, problem) for problem in problems]
    figure, grid = panels(titles, f"{results.notice} {caption(study)} {bars}", "")
    for axes, problem in zip(grid, problems, strict=True):
        axes.set_ylabel(quantity or error_axis(study.designs[problem].metric))
        for place, name in enumerate(names):
            if (problem, name) not in lines:  # the measure means nothing for this method, or it has not run
                continue
            sizes, mean, se = lines[problem, name][["forest_size", "mean", "se"]].to_numpy(float).T
            # Lines step aside a little, so that their bars do not hide each other.
            sizes = sizes.clip(min=1) * 1.15 ** ((place + 0.5) / len(names) - 0.5)
            # A restriction looks the same in every figure.
            style = line_style(list(methods).index(name), label=_legend_text(name, methods[name]))
            add_bars(axes, sizes, mean, mean - 2 * se, mean + 2 * se, style)
        size_axis(axes, study.config.forest_sizes)
    return add_legend(figure)


def by_forest_size(results: MethodResults) -> dict[str, Callable[[], PanelFigure]]:
    """By name, what draws each figure."""
    drawn: dict[str, Callable[[], PanelFigure]] = {}
    scores = _in_percent(
        results.tables["summary"].assign(mean=lambda rows: rows["score"], se=lambda rows: rows["score_se"])
    )
    for name, wanted in results.study.config.figures.items():
        drawn[name] = partial(_draw_by_size, results, scores, None, wanted)
    for name, quantity in OVERFIT_FIGURES.items():
        table = results.totals.mean(name)
        drawn[name] = partial(
            _draw_by_size, results, _in_percent(table) if name == "optimism" else table, quantity, config.Figure()
        )
    return drawn
