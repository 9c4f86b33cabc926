"""All that the report says of one problem, and its errors as tables to paste into a paper."""

import json
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from mixedwood.data.words import counted
from mixedwood.evaluation.analyses.permutation import Permutation
from mixedwood.evaluation.assessment import Assessment
from mixedwood.evaluation.chance import Results, permutation_table
from mixedwood.evaluation.reliance import find_reliance
from mixedwood.report.tables.cell_totals import CellTotals, read_held_out
from mixedwood.report.text.design_notes import confounding
from mixedwood.report.text.overfit_verdicts import Searches
from mixedwood.report.text.subject_findings import find_subjects
from mixedwood.report.text.verdicts import verdict, with_reliance
from mixedwood.report.text.wording import MISSING, error_axis, p_value, percent, points, problem_title
from mixedwood.study.study import Study

SIZES_A_TABLE = 4


def _with_real_labels(study: Study, totals: CellTotals, problem: str) -> dict[str, Results]:
    """By restriction, what the permutation test's shuffles are set against: the cell of their forest size and seed."""
    test, design, real = study.analyses.get((Permutation.name, problem)), study.designs[problem], {}
    if not isinstance(test, Permutation):
        return {}
    for name, method in study.methods[problem].items():
        by_seed = totals.files[problem].get((name, test.forest_size(study.forest_sizes)), {})
        if file := by_seed.get(test.seed if method.uses_seed else None):
            real[name] = test.results_of(design.predicted.subjects, [(design.predicted, read_held_out([file]))])
    return real


class ProblemResults:
    """`reruns` are the results of the problem's permutation test, by restriction and seed."""

    def __init__(self, study: Study, totals: CellTotals, name: str, reruns: Mapping[str, Any]) -> None:
        self.name, self.title, self.classes = name, problem_title(study, name), study.problems[name]
        self.design = study.designs[name]
        self.metric, cohort = self.design.metric, self.design.predicted
        self.cases = pd.Series(cohort.sizes, cohort.subjects)
        seeds = {setting: list(by_seed) for setting, by_seed in totals.files[name].items()}
        held_out = partial(totals.held_out, name)
        permutations = permutation_table(_with_real_labels(study, totals, name), reruns, study.config.permutations)
        self.assessment = Assessment(
            self.design, study.methods[name], study.baseline(name), seeds, held_out, permutations
        )
        self.size, self.ranking, self.chance = self.assessment.size, self.assessment.ranking, self.assessment.chance

        has_trees = any(method.uses_trees for method in self.ranking.methods.values())
        self.title_with_size = f"{self.title}, with {self.size:,} trees" if has_trees else self.title
        self.verdict = verdict(self.ranking, self.assessment.is_testable, confounding(study, name))
        self._tell_reliance(study, totals)
        self.searches = Searches.of(self.ranking, self.assessment.optimism)
        self.subjects = find_subjects(self.assessment, self.verdict.method)

    def people(self) -> pd.DataFrame:
        """Each subject's row of the test against chance, under the method that the verdict is about."""
        rows = self.chance[self.chance["restriction"] == self.verdict.method].dropna(subset="subject")
        lowest = self.subjects.errors.idxmin(axis=1)
        return rows.assign(lowest=rows["subject"].map(lowest).fillna(MISSING))

    def _tell_reliance(self, study: Study, totals: CellTotals) -> None:
        """That of the advised method, or else of the best one that tells it. One at chance relies on nothing."""
        seconds = json.loads(study.segments.extraction).get("segment_seconds", 0)
        for method in filter(self.ranking.beats_chance, [self.verdict.method, *self.ranking.best_first]):
            gains = totals.reliance.get((self.name, method, self.size), {})
            if reliance := find_reliance(self.design.cohort, gains, seconds):
                self.verdict = with_reliance(self.verdict, method, reliance)
                return


class PaperTable(NamedTuple):
    table: pd.DataFrame  # of text
    title: str


def _digits(share: float) -> str:
    return points(share, ".1f")


def comparison_table(problem: ProblemResults) -> PaperTable:
    ranking, metric, rows = problem.ranking, problem.metric, []
    for name in ranking.best_first:
        error, lower, upper = ranking.scores[name]
        test = ranking.tests.get((name, ranking.baseline))
        interval = f"{_digits(lower)} to {_digits(upper)}" if pd.notna(lower) else MISSING
        change = (points(test.difference), p_value(test.p_value)) if test else (MISSING, MISSING)
        rows.append((name, _digits(error), interval, *change))

    subjects = counted(len(ranking.weights), "subject")
    title = f"Held-out {metric.title} for {problem.title}, with its interval across {subjects}."
    title += f" Chance is {percent(ranking.chance)}."
    if any(method.uses_trees for method in ranking.methods.values()):
        title += f" Forests have {ranking.largest:,} trees."
    for name in filter(ranking.worsens, ranking.best_first):
        title += f" Those of {name} have {ranking.sizes[name]:,}, the size at which it did best."
    title += (
        f" Changes are in percentage points against {ranking.baseline}, so a negative one is a lower error; p is "
        "corrected for all pairs of methods."
    )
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
