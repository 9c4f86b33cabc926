"""The calibration curve: error against a person's labelled cases of each class."""

from functools import partial

import pandas as pd

from mixedwood.evaluation.analysis_tables import calibration_table
from mixedwood.evaluation.metrics import Metric
from mixedwood.report.analyses import AnalysisSection, Problems, Results
from mixedwood.report.figures.panels import PanelFigure, add_curve, add_legend, panels
from mixedwood.report.tables.methods import of_all_problems
from mixedwood.report.text.wording import error_axis, problem_title, source_of
from mixedwood.study.study import Study


def verdict(curves: pd.DataFrame, reference: float | None, metric: Metric) -> str:
    """One problem's answer. A method matches the reference from the count beyond which it is never worse."""
    if not curves["above_chance"].any():
        return "With these few labels, no method is shown to beat chance."
    if reference is None:
        return "To learn how few labels match the individual forests, add a restriction with the strategy individual."
    matches = []
    for name, curve in curves.sort_values("cases_per_class").groupby("restriction", sort=False):
        worst_from_here = curve["score"][::-1].cummax()[::-1]
        matching = curve[(worst_from_here <= reference) & curve["above_chance"]]
        if len(matching):
            matches.append((matching["cases_per_class"].iloc[0], matching["score"].iloc[0], name))
    rival = f"the individual forests with all their labels ({reference:.1%})"
    if not matches:
        return f"With these few labels, no method matches {rival}."
    count, error, name = min(matches)
    labels = {0: "no labels at all", 1: "one labelled case a class"}.get(count, f"{count} labelled cases a class")
    return f"{name} needs {labels} ({metric.title} {error:.1%}) to match {rival}."


def _draw(study: Study, table: pd.DataFrame, references: dict[str, float], notice: str) -> PanelFigure:
    problems, counts = list(study.problems), sorted(study.config.calibration)
    title = f"{notice} {source_of(study)}. Bars are 95% intervals across subjects."
    figure, grid = panels([problem_title(study, one) for one in problems], title, "", "Labelled cases of each class")
    names = list(study.config.restrictions)
    for axes, problem in zip(grid, problems, strict=True):
        axes.set_ylabel(error_axis(study.designs[problem].metric))
        for name, curve in table[table["problem"] == problem].groupby("restriction", sort=False):
            add_curve(axes, curve["cases_per_class"].map(counts.index), curve, str(name), names)
        if problem in references:
            label = "individual forests, all labels"
            axes.axhline(100 * references[problem], color="0.6", zorder=1, label=label)
        axes.set_xticks(range(len(counts)), map(str, counts))
    return add_legend(figure)


def show(study: Study, results: Results, problems: Problems, notice: str) -> AnalysisSection:
    cells = {
        problem: {name: list(by_seed.values()) for name, by_seed in some.items()} for problem, some in results.items()
    }
    points = of_all_problems({name: calibration_table(problems[name].assessment, cells[name]) for name in results})
    has_all = points["cases_per_class"] == "all"
    references = dict(zip(points["problem"][has_all], points["score"][has_all], strict=True))
    table = points[~has_all].astype({"cases_per_class": int})
    verdicts = {
        problem: verdict(curves, references.get(str(problem)), problems[str(problem)].metric)
        for problem, curves in table.groupby("problem", sort=False)
    }
    return AnalysisSection(
        table,
        partial(_draw, study, table, references, notice),
        "How many labels does a person need?",
        {"verdicts": verdicts},
    )
