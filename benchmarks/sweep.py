"""Run studies/sweep.yaml on the public tables in the folder that is given, and draw docs/sweep.png from it."""

import sys
from itertools import product
from pathlib import Path

import matplotlib
import pandas as pd
import yaml
from cohorts import PUBLIC
from timing import ROOT, command, heading, row

from mixedwood.report.figures.panels import STYLE, add_legend, finish, line_style, panels, size_axis

DATA = {
    "eegmat": {"data": {"table": f"{PUBLIC}/eegmat/segments.csv"}},
    "sleep": {"data": {"table": f"{PUBLIC}/sleepedf/segments.csv"}, "problems": {"three_stages": ["W", "N1", "REM"]}},
}
TITLES = {"eegmat": "eegmat", "sleep": "Sleep-EDF"}
LINES = {"individual": "own forest only", "blend": "blend", "F9": "Klaschka's F-strategy, up to 9 donors"}


def run(folder, name, hold_out):
    results = f"results/{name}-{hold_out}"
    (folder / "data.yaml").write_text(
        yaml.safe_dump(DATA[name] | {"hold_out": hold_out, "results": results, "pack": True})
    )
    command(folder, "snakemake", "--cores", "all", "--configfile", ROOT / "studies/sweep.yaml", "data.yaml")
    return {path.stem: pd.read_csv(path) for path in (folder / results).glob("tables/*.csv")}


def print_rows(title, tables):
    overfit, trends = tables["overfit"].set_index(["restriction", "forest_size"]), tables["trends"]
    for name, slope, lower, upper in trends[["restriction", "slope", "lower", "upper"]].itertuples(index=False):
        pairs = overfit.loc[name].loc[[500, 20_000], ["error", "optimism", "brier"]].to_numpy().T
        trend = f"{100 * slope:+.1f} ({100 * lower:+.1f} to {100 * upper:+.1f})"
        row(title, name, *(f"{small:.3f} → {large:.3f}" for small, large in pairs), trend)


@matplotlib.rc_context(STYLE)
def draw(runs):
    figure, grid = panels(list(runs), "Public EEG data. Mean ± 2 SE over seeds.", "Overall error")
    for axes, tables in zip(grid, runs.values(), strict=True):
        for number, (name, label) in enumerate(LINES.items()):
            line = tables["summary"].set_index("restriction").loc[name]
            axes.errorbar(line["forest_size"], line["mean_error"], 2 * line["se"], **line_style(number, label=label))
        size_axis(axes, tables["summary"]["forest_size"])
    (ROOT / "docs/sweep.png").write_bytes(finish(add_legend(figure)).files["png"])


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    command(".", "mixedwood", "init", folder)
    runs = {f"{TITLES[name]}, by {kind}": run(folder, name, kind) for name, kind in product(DATA, ["case", "block"])}
    heading("From 500 to 20,000 trees", "Data", "Restriction", "Error", "Optimism", "Brier", "Trend")
    for title, tables in runs.items():
        print_rows(title, tables)
    draw(runs)
