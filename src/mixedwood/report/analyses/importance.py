"""The importance of channels and bands: a table, a map of the two, and a map of the scalp."""

import math
import textwrap
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mixedwood.evaluation.sign_flips import p_values_across_subjects
from mixedwood.evaluation.statistics import LEVEL, across_subjects
from mixedwood.io.recordings.channels import electrode as electrode_of
from mixedwood.report.analyses import Results, Shown
from mixedwood.report.cell_totals import caption
from mixedwood.study.study import Study

FEWEST_ELECTRODES = 4  # for a map of the scalp
MOST_TICKS = 32
QUANTITY = "Rise in Brier score"


def _table(results: dict[str, Any]) -> pd.DataFrame:
    """For one problem and restriction."""
    cases, brier, error = (np.array(results[name]) for name in ("cases", "brier_rise", "error_rise"))
    table = pd.DataFrame({"channel": results["channel"], "band": results["band"]})
    table.insert(0, "group", np.select([table["band"] == "", table["channel"] == ""], ["channel", "band"], "both"))
    table[["brier_rise", "lower", "upper"]] = [across_subjects(rises, cases)[:3] for rises in brier]
    table["error_rise"] = error.sum(axis=1) / cases.sum()
    table["p_value"] = np.nan
    for _, family in table.groupby("group"):
        table.loc[family.index, "p_value"] = p_values_across_subjects(
            brier[family.index][:, cases > 0].T, two_sided=False
        )
    return table


def _label_ticks(set_ticks: Callable[..., Any], names: Sequence[str], **style: Any) -> None:
    step = math.ceil(len(names) / MOST_TICKS)
    set_ticks(range(0, len(names), step), [textwrap.shorten(name, 30) for name in names[::step]], fontsize=7, **style)


def _draw_bars(axes: Axes, rows: pd.DataFrame, kind: str) -> None:
    bars = np.nan_to_num(rows["upper"] - rows["brier_rise"])
    colours = np.where(rows["p_value"] < LEVEL, "#0072B2", "0.75")
    axes.bar(range(len(rows)), rows["brier_rise"], yerr=bars, color=colours, error_kw={"linewidth": 0.5})
    _label_ticks(axes.set_xticks, rows[kind].tolist(), rotation=90)
    axes.set(title=f"Each {kind}", ylabel=QUANTITY)
    axes.spines[["top", "right"]].set_visible(False)


def _draw_map(axes: Axes, rows: pd.DataFrame) -> None:
    grid = rows.pivot_table("brier_rise", "channel", "band", sort=False)
    image = axes.imshow(grid, aspect="auto", cmap="Blues", vmin=0, vmax=max(rows["brier_rise"].max(), 1e-6))
    _label_ticks(axes.set_xticks, grid.columns.tolist(), rotation=90)
    _label_ticks(axes.set_yticks, grid.index.tolist())
    axes.set_title("Each channel in each band")
    axes.figure.colorbar(image, label=QUANTITY)


def _electrodes(rows: pd.DataFrame) -> dict[str, float]:
    """The rises of the channels that have a place in the 10-05 system, by its names."""
    import mne

    montage = mne.channels.make_standard_montage("standard_1005")
    places = {electrode_of(name): name for name in montage.ch_names}
    rises = zip(rows["channel"].map(electrode_of), rows["brier_rise"], strict=True)
    return {places[electrode]: rise for electrode, rise in rises if electrode in places}


def _draw_scalp(axes: Axes, electrodes: dict[str, float]) -> None:
    import mne

    info = mne.create_info(list(electrodes), 1, "eeg").set_montage("standard_1005")
    values = list(electrodes.values())
    limits = 0, max(*values, 1e-6)
    image, _ = mne.viz.plot_topomap(
        values, info, axes=axes, cmap="Blues", vlim=limits, contours=0, extrapolate="local", show=False
    )
    axes.set_title("Each channel, on the scalp")
    axes.figure.colorbar(image, label=QUANTITY, shrink=0.8)


def _draw(study: Study, shown: dict[tuple[str, str], pd.DataFrame], notice: str) -> Figure:
    figure = Figure(figsize=(9, 0.5 + 6 * len(shown)), layout="constrained")
    figure.suptitle(f"{notice} {caption(study)} Blue bars pass the corrected test.".strip(), fontsize=9)
    parts = figure.subfigures(len(shown), squeeze=False)[:, 0]
    for part, ((problem, name), table) in zip(parts, shown.items(), strict=True):
        part.suptitle(f"{problem}, as {name} predicts it")
        groups = dict(list(table.groupby("group")))
        drawings = [partial(_draw_bars, rows=groups[kind], kind=kind) for kind in ("channel", "band") if kind in groups]
        if "both" in groups:
            drawings.append(partial(_draw_map, rows=groups["both"]))
        electrodes = _electrodes(groups["channel"])
        if len(electrodes) >= FEWEST_ELECTRODES:
            drawings.append(partial(_draw_scalp, electrodes=electrodes))
        columns = min(2, len(drawings))
        for place, draw in enumerate(drawings, start=1):
            draw(part.add_subplot(math.ceil(len(drawings) / columns), columns, place))
    return figure


def show(study: Study, results: Results, notice: str) -> Shown:
    """The table has every restriction. The figure has each problem's most accurate one."""
    cells = {setting: next(iter(by_seed.values())) for setting, by_seed in results.items()}
    tables = {setting: _table(cell) for setting, cell in cells.items()}
    best = {}
    for problem, name in sorted(cells, key=lambda setting: cells[setting]["brier"], reverse=True):
        best[problem] = name
    shown = {(problem, best[problem]): tables[problem, best[problem]] for problem in study.problems if problem in best}
    table = pd.concat(tables, names=["problem", "restriction", None]).reset_index(["problem", "restriction"])
    return Shown(table, _draw(study, shown, notice), {"shown": shown})
