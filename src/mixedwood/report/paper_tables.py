"""The errors as tables to paste into a paper. Methods are rows, so that any number of them fit the page."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from mixedwood.report.problem_results import ProblemResults
from mixedwood.report.wording import MISSING, counted, error_axis, p_value, percent, points

SIZES_A_TABLE = 4


class PaperTable(NamedTuple):
    table: pd.DataFrame  # of text
    title: str


def _digits(share: float) -> str:
    return points(share, ".1f")


def comparison_table(problem: ProblemResults) -> PaperTable:
    standing, metric, rows = problem.standing, problem.metric, []
    for name in standing.ranking:
        error, lower, upper = standing.scores[name]
        test = standing.tests.get((name, standing.baseline))
        interval = f"{_digits(lower)} to {_digits(upper)}" if pd.notna(lower) else MISSING
        change = (points(test.difference), p_value(test.p_value)) if test else (MISSING, MISSING)
        rows.append((name, _digits(error), interval, *change))

    subjects = counted(len(standing.weights), "subject")
    title = f"Held-out {metric.title} for {problem.title}, with its interval across {subjects}."
    title += f" Chance is {percent(standing.chance)}."
    if any(method.uses_trees for method in standing.methods.values()):
        title += f" Forests have {standing.largest:,} trees."
    for name in filter(standing.worsens, standing.ranking):
        title += f" Those of {name} have {standing.sizes[name]:,}, the size at which it did best."
    title += f" Changes are in percentage points against {standing.baseline}; p is corrected for all pairs of methods."
    return PaperTable(pd.DataFrame(rows, columns=["Method", error_axis(metric), "95% interval", "Change", "p"]), title)


def size_tables(problem: ProblemResults, summary: pd.DataFrame) -> Iterator[PaperTable]:
    """`summary` has the rows of tables/summary.csv for the methods that have trees."""
    rows = summary[summary["problem"] == problem.name]
    if rows.empty:
        return
    margins = rows["score_se"].map(lambda se: "" if pd.isna(se) else f" ± {_digits(2 * se)}")
    cells = rows.assign(text=rows["score"].map(_digits) + margins)
    wide = cells.pivot_table("text", "restriction", "forest_size", "first", MISSING, sort=False).sort_index(axis=1)
    wide.columns = pd.Index([f"{size:,} trees" for size in wide.columns])
    spread = ", mean ± 2 SE over seeds" if rows["score_se"].notna().any() else ""
    for first in range(0, wide.shape[1], SIZES_A_TABLE):
        table = wide.iloc[:, first : first + SIZES_A_TABLE].reset_index(names="Method")
        yield PaperTable(table, f"Held-out {problem.metric.title} (%) by forest size for {problem.title}{spread}.")
