"""The calibration curve: error against a person's labelled cases of each class."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import pandas as pd

from mixedwood.data.words import counted, in_words
from mixedwood.evaluation.analysis_tables import calibration_table
from mixedwood.report.analyses import AnalysisSection, Problems, Results
from mixedwood.report.figures.panels import PanelFigure, add_curve, add_legend, panels
from mixedwood.report.tables.methods import of_all_problems
from mixedwood.report.tables.problem import ProblemResults
from mixedwood.report.text.wording import error_axis, in_how_many, problem_title, source_of
from mixedwood.study.study import Study

NEAR = 0.02  # so close to the error with all labels, further ones are hardly worth collecting


class Needs(NamedTuple):
    """One problem's curve, of the method that its verdict is about."""

    method: str
    errors: dict[int, float]  # by the number of labelled cases a class
    with_all: float | None  # with all of a person's labels, unless the study holds out whole people
    beats_chance: bool  # at any count
    enough: int | None  # the count from which it beats chance and stays near its best


def find_needs(method: str, curve: pd.DataFrame, with_all: float | None) -> Needs:
    curve = curve.sort_values("cases_per_class")
    is_near = curve["score"][::-1].cummax()[::-1] <= (curve["score"].iloc[-1] if with_all is None else with_all) + NEAR
    # Without the error for all labels, the last point is the reference, and cannot vouch for itself.
    counts = curve["cases_per_class"][is_near & curve["above_chance"]].tolist()
    counts = [count for count in counts if with_all is not None or count < curve["cases_per_class"].iloc[-1]]
    errors = dict(zip(curve["cases_per_class"], curve["score"], strict=True))
    return Needs(method, errors, with_all, bool(curve["above_chance"].any()), min(counts, default=None))


def answer(needs: Sequence[Needs]) -> str:
    """For the whole study."""
    names, most = in_words(dict.fromkeys(one.method for one in needs), last="or"), max(max(one.errors) for one in needs)
    best = "all of a person's labels" if all(one.with_all is not None for one in needs) else "the most labels tried"
    near = f"within {100 * NEAR:g} points of its error with {best}"
    counts = [one.enough for one in needs if one.enough is not None]
    if not any(one.beats_chance for one in needs):
        return f"With up to {counted(most, 'labelled case')} a class, {names} does not clearly beat chance."
    if not counts:
        amount = "More than" if all(one.with_all is not None for one in needs) else "At least"
        return f"{amount} {counted(most, 'labelled case')} a class, for {names} to come {near}."
    labels = f"{counted(max(counts), 'labelled case')} a class" if max(counts) else "no labels at all"
    return f"With {labels}, {names} comes {near}{in_how_many(len(counts), len(needs))}."


def _needs_of(problem: ProblemResults, curves: pd.DataFrame) -> Needs:
    """Where whole people are held out, the study's own ranking is of no labels, so the best curve is taken."""
    has_own_cases = problem.design.splitter.leaves_own_cases
    at_most_labels = curves[curves["cases_per_class"] == curves["cases_per_class"].max()]
    name = at_most_labels.sort_values("score", kind="stable")["restriction"].iloc[0]
    if has_own_cases and problem.verdict.method in set(curves["restriction"]):
        name = problem.verdict.method
    is_known = has_own_cases and name in problem.ranking.methods
    with_all = problem.ranking.score(name, problem.size).error if is_known else None
    return find_needs(name, curves[curves["restriction"] == name], with_all)


def _draw(study: Study, table: pd.DataFrame, needs: dict[str, Needs], notice: str) -> PanelFigure:
    problems, counts = list(study.problems), sorted(study.config.calibration)
    title = f"{notice} {source_of(study)}. Bars are 95% intervals across subjects."
    figure, grid = panels([problem_title(study, one) for one in problems], title, "", "Labelled cases of each class")
    names = list(study.config.restrictions)
    for axes, problem in zip(grid, problems, strict=True):
        axes.set_ylabel(error_axis(study.designs[problem].metric))
        for name, curve in table[table["problem"] == problem].groupby("restriction", sort=False):
            add_curve(axes, curve["cases_per_class"].map(counts.index), curve, str(name), names)
        if problem in needs and (with_all := needs[problem].with_all) is not None:
            label = f"{needs[problem].method}, all labels"
            axes.axhline(100 * with_all, color="0.6", zorder=1, label=label)
        axes.set_xticks(range(len(counts)), map(str, counts))
    return add_legend(figure)


def show(study: Study, results: Results, problems: Problems, notice: str) -> AnalysisSection:
    cells = {
        problem: {name: list(by_seed.values()) for name, by_seed in some.items()} for problem, some in results.items()
    }
    points = of_all_problems({name: calibration_table(problems[name].assessment, cells[name]) for name in results})
    table = points[points["cases_per_class"] != "all"].astype({"cases_per_class": int})
    needs = {str(name): _needs_of(problems[str(name)], curves) for name, curves in table.groupby("problem", sort=False)}
    page = {"needs": needs, "answer": answer(list(needs.values())) if needs else "No method can do without labels."}
    return AnalysisSection(
        table, partial(_draw, study, table, needs, notice), "How many labels does a person need?", page
    )
