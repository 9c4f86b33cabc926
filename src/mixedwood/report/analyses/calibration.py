"""The calibration curve: error against a person's labelled cases of each class."""

import numpy as np
import pandas as pd

from mixedwood.evaluation.statistics import error_across_subjects
from mixedwood.report.analyses import Results, Shown
from mixedwood.report.figures import Plate, add_bars, add_legend, line_style, panels
from mixedwood.report.wording import problem_title, source_of
from mixedwood.study.study import Study

COLUMNS = ["problem", "restriction", "cases_per_class", "mean_error", "lower", "upper"]


def _points(results: Results) -> pd.DataFrame:
    """`cases_per_class` is still text, since it may be "all"."""
    rows = []
    for setting, by_seed in results.items():
        first = next(iter(by_seed.values()))
        errors = np.mean([one["errors"] for one in by_seed.values()], axis=0)
        for count, wrong, cases in zip(first["cases_per_class"], errors, np.array(first["cases"]), strict=True):
            rows.append((*setting, count, *error_across_subjects(wrong, cases)))
    return pd.DataFrame(rows, columns=COLUMNS)


def verdict(curves: pd.DataFrame, reference: float | None) -> str:
    """For one problem. A method matches the reference from the count beyond which it is never worse."""
    if reference is None:
        return "To learn how few labels match the individual forests, add a restriction with the strategy individual."
    matches = []
    for name, curve in curves.sort_values("cases_per_class").groupby("restriction", sort=False):
        worst_from_here = curve["mean_error"][::-1].cummax()[::-1]
        matching = curve[worst_from_here <= reference]
        if len(matching):
            matches.append((matching["cases_per_class"].iloc[0], matching["mean_error"].iloc[0], name))
    rival = f"the individual forests with all their labels ({reference:.1%})"
    if not matches:
        return f"With these few labels, no method matches {rival}."
    count, error, name = min(matches)
    labels = {0: "no labels at all", 1: "one labelled case a class"}.get(count, f"{count} labelled cases a class")
    return f"{name} needs {labels} (error {error:.1%}) to match {rival}."


def _draw(study: Study, table: pd.DataFrame, references: dict[str, float], notice: str) -> Plate:
    problems, counts = list(study.problems), sorted(study.config.calibration)
    title = f"{notice} {source_of(study)}. Bars are 95% intervals across subjects."
    figure, grid = panels(
        [problem_title(study, one) for one in problems], title, "Error (%)", "Labelled cases of each class"
    )
    names = list(study.config.restrictions)
    for axes, problem in zip(grid, problems, strict=True):
        for name, curve in table[table["problem"] == problem].groupby("restriction", sort=False):
            number = names.index(str(name))
            # Lines step aside a little, so that their bars do not hide each other.
            places = curve["cases_per_class"].map(counts.index) + 0.3 * ((number + 0.5) / len(names) - 0.5)
            error, lower, upper = 100 * curve[["mean_error", "lower", "upper"]].to_numpy().T
            add_bars(axes, places, error, lower, upper, line_style(number, label=name))
        if problem in references:
            label = "individual forests, all labels"
            axes.axhline(100 * references[problem], color="0.6", zorder=1, label=label)
        axes.set_xticks(range(len(counts)), map(str, counts))
    return add_legend(figure)


def show(study: Study, results: Results, notice: str) -> Shown:
    points = _points(results)
    has_all = points["cases_per_class"] == "all"
    references = dict(zip(points["problem"][has_all], points["mean_error"][has_all], strict=True))
    table = points[~has_all].astype({"cases_per_class": int})
    verdicts = {
        problem: verdict(curves, references.get(problem)) for problem, curves in table.groupby("problem", sort=False)
    }
    return Shown(
        table, _draw(study, table, references, notice), "How many labels does a person need?", {"verdicts": verdicts}
    )
