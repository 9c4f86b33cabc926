"""From cell files to tables."""

import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from mixedwood.cells import ForestCell
from mixedwood.files import write_text
from mixedwood.study import Study

SETTING = ["problem", "restriction", "forest_size"]


def caption(study: Study) -> str:
    """What every page and figure must say about its numbers."""
    source = "Simulated data" if study.config.data is None else f"Data: {study.config.data.source.name}"
    return f"{source}. One {study.hold_out} held out at a time."


def subject_errors(study: Study, cells: Iterable[ForestCell]) -> pd.DataFrame:
    rows = []
    for cell in cells:
        subjects = study.read(cell)["subjects"]
        place = cell.problem, cell.restriction, cell.forest_size, cell.seed
        rows += [(*place, *row) for row in zip(subjects["name"], subjects["cases"], subjects["errors"], strict=True)]
    return pd.DataFrame(rows, columns=[*SETTING, "seed", "subject", "cases", "errors"])


def summarise(subjects: pd.DataFrame) -> pd.DataFrame:
    """The overall error's mean ± 2 SE over seeds. One seed gives no SE."""
    totals = subjects.groupby([*SETTING, "seed"], sort=False)[["errors", "cases"]].sum()
    errors = (totals["errors"] / totals["cases"]).groupby(SETTING, sort=False)
    summary = errors.agg(seeds="size", mean_error="mean", se="sem").reset_index()
    return summary.assign(
        lower=summary["mean_error"] - 2 * summary["se"], upper=summary["mean_error"] + 2 * summary["se"]
    )


def write_csv(path: Path, table: pd.DataFrame, notice: str = "") -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    table = table.assign(notice=notice) if notice else table
    texts = table.select_dtypes(["object", "string"])
    formulas = {
        text: f"'{text}" for name in texts for text in texts[name].unique() if str(text).startswith(tuple("=+-@"))
    }
    write_text(path, (table.replace(formulas) if formulas else table).to_csv(index=False))


def readable(summary: pd.DataFrame) -> pd.DataFrame:
    """A row for each problem and forest size, and a column for each restriction."""
    margins = summary["se"].map(lambda se: "" if pd.isna(se) else f" ± {2 * se:.3f}")
    cells = summary.assign(text=summary["mean_error"].map("{:.3f}".format) + margins)
    wide = cells.pivot_table("text", ["problem", "forest_size"], "restriction", "first", "", sort=False)
    return wide.reset_index(allow_duplicates=True)


def _markdown(table: pd.DataFrame, title: str) -> str:
    def escape(text: object) -> str:
        return re.sub(r"([\\`*_<>\[\]|&])", r"\\\1", str(text))

    rows: list = [table.columns, ["---"] * table.shape[1], *table.itertuples(index=False)]
    return f"{escape(title)}\n\n" + "".join(f"| {' | '.join(map(escape, row))} |\n" for row in rows)


def write_tables(study: Study, cells: Iterable[ForestCell], folder: Path, notice: str = "") -> pd.DataFrame:
    """Write the tables of these cells, and give the summary."""
    subjects = subject_errors(study, cells)
    summary = summarise(subjects)
    about = {"hold_out": study.hold_out, "simulated": study.segments.simulated}
    write_csv(folder / "subjects.csv", subjects.assign(**about), notice)
    write_csv(folder / "summary.csv", summary.assign(**about), notice)
    title = f"{notice} Overall error, mean ± 2 SE over seeds. {caption(study)}".strip()
    write_text(folder / "summary.md", _markdown(readable(summary), title))
    return summary
