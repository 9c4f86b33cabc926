"""The importance of channels, bands, times and views: a table, bars, a map of pairs, and a map of the scalp."""

from functools import partial

import numpy as np
import pandas as pd

from mixedwood.data.words import in_words
from mixedwood.evaluation.analysis_tables import importance_table
from mixedwood.io.recordings.channels import electrode as electrode_of
from mixedwood.report.analyses import AnalysisSection, Problems, Results
from mixedwood.report.figures.labels import name_ticks, tick_margin
from mixedwood.report.figures.panels import COLOURS, Margins, PanelFigure
from mixedwood.report.text.wording import caption, points, problem_title
from mixedwood.study.study import Study

FEWEST_ELECTRODES = 4  # for a map of the scalp
MOST_TICKS, MOST_NAMED = 20, 8
KINDS = ("channel", "band", "time", "view")
QUANTITY = "Rise in Brier score"


def _draw_bars(figure: PanelFigure, title: str, rows: pd.DataFrame, kind: str) -> None:
    axes = figure.add_panel(title, kind.capitalize(), QUANTITY, Margins(left=0.7, bottom=tick_margin(rows[kind])))
    bars = np.nan_to_num(rows["upper"] - rows["brier_rise"])
    colours = np.where(rows["matters"], COLOURS[2], "0.85")
    axes.bar(range(len(rows)), rows["brier_rise"], yerr=bars, color=colours, error_kw={"linewidth": 0.5})
    name_ticks(axes.set_xticks, rows[kind].tolist(), MOST_TICKS, rotation=90)
    axes.spines[["top", "right"]].set_visible(False)


def _draw_map(figure: PanelFigure, title: str, rows: pd.DataFrame) -> None:
    rows = rows.assign(band=rows["band"] + rows["time"])
    margins = Margins(left=tick_margin(rows["channel"]), right=0.8, bottom=tick_margin(rows["band"]))
    axes = figure.add_panel(title, "Time" if rows["time"].all() else "Band", "Channel", margins)
    grid = rows.pivot_table("brier_rise", "channel", "band", sort=False)
    image = axes.imshow(grid, aspect="auto", cmap="Blues", vmin=0, vmax=max(rows["brier_rise"].max(), 1e-6))
    name_ticks(axes.set_xticks, grid.columns.tolist(), MOST_TICKS - 4, rotation=90)
    name_ticks(axes.set_yticks, grid.index.tolist(), MOST_TICKS - 4)
    figure.add_scale(axes, image, QUANTITY)


def _electrodes(rows: pd.DataFrame) -> dict[str, float]:
    """The rises of the channels that have a place in the 10-05 system, by its names."""
    import mne

    montage = mne.channels.make_standard_montage("colin27_1005")
    places = {electrode_of(name): name for name in montage.ch_names}
    rises = zip(rows["channel"].map(electrode_of), rows["brier_rise"], strict=True)
    return {places[electrode]: rise for electrode, rise in rises if electrode in places}


def _draw_scalp(figure: PanelFigure, title: str, electrodes: dict[str, float]) -> None:
    import mne

    axes = figure.add_panel(title, margins=Margins(left=0.2, right=0.8, bottom=0.2))
    info = mne.create_info(list(electrodes), 1, "eeg").set_montage("colin27_1005")
    values = list(electrodes.values())
    limits = 0, max(*values, 1e-6)
    image, _ = mne.viz.plot_topomap(
        values, info, axes=axes, cmap="Blues", vlim=limits, contours=0, extrapolate="local", show=False
    )
    figure.add_scale(axes, image, QUANTITY)


def _draw(study: Study, shown: dict[tuple[str, str], pd.DataFrame], notice: str) -> PanelFigure:
    drawings = []
    for (problem, name), table in shown.items():
        title, groups = f"{name}: {problem_title(study, problem)}", dict(list(table.groupby("group")))
        for kind in KINDS:
            if kind in groups:
                drawings.append(partial(_draw_bars, title=title, rows=groups[kind], kind=kind))
        if "both" in groups:
            drawings.append(partial(_draw_map, title=title, rows=groups["both"]))
        electrodes = _electrodes(groups["channel"])
        if len(electrodes) >= FEWEST_ELECTRODES:
            drawings.append(partial(_draw_scalp, title=title, electrodes=electrodes))
    figure = PanelFigure(len(drawings), f"{notice} {caption(study)} Dark bars pass the corrected test.", panel_height=3)
    for draw in drawings:
        draw(figure)
    return figure


def _ranked(rows: pd.DataFrame, kind: str) -> pd.Series:
    """By name, the rise in error of the groups of this kind that clearly matter, the largest first."""
    clear = rows[(rows["group"] == kind) & rows["matters"]]
    return clear.groupby(kind)["error_rise"].sum().sort_values(ascending=False, kind="stable")


def _in_points(rises: pd.Series, most: int) -> str:
    return in_words((f"{name} ({points(rise, '.1f')})" for name, rise in rises.items()), most) or "none"


def _answer(tables: list[pd.DataFrame]) -> str:
    """A group counts as 0 in a problem where it does not clearly matter."""
    rows, found = pd.concat(tables), []
    for kind in ("channel", "band"):
        if len(rises := _ranked(rows, kind).head(3) / len(tables)):
            found.append(f"the {kind}{'s' * (len(rises) > 1)} {_in_points(rises, 3)}")
    if not found:
        return "No channel or band clearly matters."
    mean = ", as a mean over the problems" * (len(tables) > 1)
    return f"The error rises most without {', and without '.join(found)}. The rises are in points{mean}."


def show(study: Study, results: Results, problems: Problems, notice: str) -> AnalysisSection:
    """The table has every restriction. The figure has the one that each problem's verdict is about."""
    tables, shown = {}, {}
    for problem, cells in results.items():
        ranking = problems[problem].ranking
        for name, by_seed in cells.items():
            beats_chance = name in ranking.methods and ranking.beats_chance(name)
            tables[problem, name] = importance_table(
                next(iter(by_seed.values())), study.designs[problem].splitter, beats_chance
            )
        # A partial report may lack that one's cell.
        best = next(name for name in [problems[problem].verdict.method, *ranking.best_first, *cells] if name in cells)
        shown[problem, best] = tables[problem, best]
    table = pd.concat(tables, names=["problem", "restriction", None]).reset_index(["problem", "restriction"])
    kinds = [kind for kind in KINDS if any((rows["group"] == kind).any() for rows in shown.values())]
    ranked = {key: [_in_points(_ranked(rows, kind), MOST_NAMED) for kind in kinds] for key, rows in shown.items()}
    page = {"answer": _answer(list(shown.values())), "kinds": kinds, "ranked": ranked}
    return AnalysisSection(table, partial(_draw, study, shown, notice), "Which channels and bands matter?", page)
