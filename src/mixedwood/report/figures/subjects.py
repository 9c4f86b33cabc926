"""Figures across subjects: each method's error, each subject's in the main comparison, and who borrows from whom."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from mixedwood.report.figures.labels import LETTERS, name_ticks, room, shortened, tick_margin
from mixedwood.report.figures.panels import COLOURS, SMALLEST_TEXT, Margins, PanelFigure, add_legend, lettered
from mixedwood.report.tables.methods import MethodResults
from mixedwood.report.tables.problem import ProblemResults
from mixedwood.report.text.subject_findings import HARM
from mixedwood.report.text.wording import caption, error_axis

MOST_NAMES = 8  # beside the points of a panel
MOST_TICKS = 18
ROW = 0.14  # inches for each method


def draw_ranking(results: MethodResults) -> PanelFigure:
    """The main result. A faint point is a subject."""
    most = max(len(problem.ranking.methods) for problem in results.problems)
    note = f"{results.notice} {caption(results.study)} Bars are 95% intervals across subjects, and chance is dashed."
    figure = PanelFigure(len(results.problems), note, panel_height=0.95 + ROW * most)
    for title, problem in zip(lettered([one.title for one in results.problems]), results.problems, strict=True):
        ranking, errors = problem.ranking, 100 * problem.subjects.errors[problem.ranking.best_first]
        labels, rows = [shortened(name, 14) for name in ranking.best_first], np.arange(errors.shape[1])
        margins = Margins(left=0.25 + 0.075 * max(len(label) * LETTERS / room(label) for label in labels))
        axes = figure.add_panel(title, error_axis(problem.metric), margins=margins)
        axes.axvline(100 * ranking.chance, color="0.3", linestyle="--", linewidth=0.8)
        axes.plot(errors.to_numpy().ravel(), np.tile(rows, len(errors)), "o", color="0.75", markersize=1.8)
        error, lower, upper = 100 * np.array([ranking.scores[name] for name in ranking.best_first]).T
        axes.hlines(rows, lower, upper, color=COLOURS[2], linewidth=1.4, zorder=3)
        axes.plot(error, rows, "o", color=COLOURS[2], markersize=4, zorder=3)
        axes.set_yticks(rows, labels)
        axes.set(ylim=(most - 0.4, -0.6), xlim=(0, None))
        axes.tick_params(left=False)
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def _name_points(axes: Axes, points: dict[str, tuple[float, float]], top: float) -> None:
    """Leaves out a name that would cover an earlier one. The page's text has them all."""
    placed: list[tuple[float, float]] = []
    for name, (x, y) in list(points.items())[:MOST_NAMES]:
        if any(abs(x - other_x) < 0.3 * top and abs(y - other_y) < 0.06 * top for other_x, other_y in placed):
            continue
        placed.append((x, y))
        side, offset = ("right", -4) if x > 0.75 * top else ("left", 4)
        place: dict[str, Any] = {"textcoords": "offset points", "ha": side, "va": "center"}
        axes.annotate(shortened(name, 10), (x, y), (offset, 0), size=SMALLEST_TEXT, **place)


def _draw_pairs(figure: PanelFigure, title: str, problem: ProblemResults) -> None:
    ranking, findings = problem.ranking, problem.subjects
    names = [ranking.baseline, findings.challenger]
    x, y = (100 * findings.errors[name] for name in names)
    labels = [f"{problem.metric.title.capitalize()} of {shortened(name, 20)} (%)" for name in names]
    axes = figure.add_panel(title, labels[0], labels[1], Margins(left=0.6, right=0.4))
    chance = 100 * ranking.chance
    top = 1.08 * max(x.max(), y.max(), chance, 5)
    axes.set(xlim=(-0.03 * top, top), ylim=(-0.03 * top, top))
    axes.spines[["top", "right"]].set_visible(False)
    axes.plot([0, top], [0, top], color="0.6", linewidth=0.7, label="Equal errors")
    axes.plot([0, chance, chance], [chance, chance, 0], "--", color="0.3", linewidth=0.8, label="The cohort's chance")

    is_unserved = x.index.isin(findings.unserved)
    is_worse = ((y - x).round(9) >= 100 * HARM).to_numpy()
    size = 4.5 if len(x) <= 60 else 3
    kinds: dict[str, tuple[np.ndarray, dict[str, Any]]] = {
        "A subject": (~is_unserved & ~is_worse, {"marker": "o", "color": COLOURS[2], "alpha": 0.7}),
        f"Worse by ≥ {100 * HARM:g} points": (
            is_worse,
            {"marker": "^", "color": COLOURS[1], "fillstyle": "none"},
        ),
        "Not clearly above chance": (is_unserved, {"marker": "x", "color": COLOURS[0]}),
    }
    for label, (chosen, style) in kinds.items():
        if chosen.any():
            axes.plot(x[chosen], y[chosen], linestyle="", markersize=size, markeredgewidth=0.8, label=label, **style)
    # The most harmed and the worst served take turns, so that a long list of one kind does not hide the other.
    worse = (y - x)[is_worse].sort_values(ascending=False).index
    named = [*worse[: MOST_NAMES // 2], *findings.unserved[: MOST_NAMES // 2], *worse, *findings.unserved]
    _name_points(axes, {name: (x[name], y[name]) for name in named}, top)


def draw_paired_subjects(results: MethodResults) -> PanelFigure:
    figure = PanelFigure(len(results.problems), f"{results.notice} {caption(results.study)}", panel_height=3)
    titles = lettered([problem.title for problem in results.problems])
    for title, problem in zip(titles, results.problems, strict=True):
        _draw_pairs(figure, title, problem)
    return add_legend(figure)


def _mapped_methods(results: MethodResults, problem: ProblemResults) -> list[str]:
    """The most accurate method that has donors, and the most optimistic search."""
    measures = results.rows_of("overfit", problem).set_index("restriction")
    with_donors = [name for name in problem.ranking.best_first if measures["donors"][name] > 0]
    searches = [name for name in with_donors if results.descriptions[name].searches]
    searches.sort(key=lambda name: measures["optimism"][name], reverse=True)
    return list(dict.fromkeys([*with_donors[:1], *searches[:1]]))


def draw_donor_maps(results: MethodResults) -> PanelFigure:
    maps = [(problem, name) for problem in results.problems for name in _mapped_methods(results, problem)]
    note = f"{results.notice} {caption(results.study)}"
    if not maps:
        return PanelFigure(1, f"{note} No method chose a donor.")
    figure = PanelFigure(len(maps), note, panel_height=3)
    titles = lettered([f"{name}: {problem.title}" for problem, name in maps])
    for title, (problem, name) in zip(titles, maps, strict=True):
        subjects = problem.design.cohort.subjects
        margin = tick_margin(subjects)
        shares = results.donor_shares(problem, name)
        # In a large cohort, most donors have no tick.
        x_label = f"Donor (most often {shortened(subjects[shares.sum(axis=0).argmax()], 12)})"
        axes = figure.add_panel(title, x_label, "Recipient", Margins(left=margin, right=0.68, bottom=margin))
        image = axes.imshow(100 * shares, "Blues", aspect="auto", vmin=0, vmax=100)
        name_ticks(axes.set_xticks, subjects, MOST_TICKS, rotation=90)
        name_ticks(axes.set_yticks, subjects, MOST_TICKS)
        figure.add_scale(axes, image, "Chosen for (% of cases)")
    return figure
