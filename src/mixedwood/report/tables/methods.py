"""All the tables of the methods' cells."""

import json
from collections.abc import Mapping
from itertools import dropwhile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mixedwood.io.export import latex, latex_letters, markdown, write_csv
from mixedwood.io.files import write_text
from mixedwood.report.tables.cell_totals import SETTING, CellTotals
from mixedwood.report.tables.problem import ProblemResults, comparison_table, size_tables
from mixedwood.report.text.descriptions import describe_method
from mixedwood.report.text.wording import caption
from mixedwood.study.cells import MethodCell
from mixedwood.study.output_files import LATEX_SUMMARY, MARKDOWN_SUMMARY, OVER_TIME, table_file
from mixedwood.study.study import Study

# A table's columns keep their places, and those from the first of these on came after `hold_out` and `simulated`.
LATER_COLUMNS = {"subject_lower", "balanced_error", "baseline_forest_size", "score", "matters"}


def with_origin(study: Study, table: pd.DataFrame) -> pd.DataFrame:
    """Add the columns that say how the table's numbers came about."""
    splitters = table["problem"].map({name: one.splitter.name for name, one in study.designs.items()})
    metrics = table["problem"].map({name: one.metric.name for name, one in study.designs.items()})
    later = list(dropwhile(lambda column: column not in LATER_COLUMNS, table.columns))
    table = table.assign(hold_out=splitters, simulated=study.segments.simulated)
    return table[[*table.columns.drop(later), *later]].assign(metric=metrics)


def of_all_problems(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """One table, whose first column is the problem."""
    return pd.concat(tables, names=["problem", None]).reset_index("problem").reset_index(drop=True)


class MethodResults:
    """`reruns` are the results of the permutation test, by problem."""

    def __init__(self, study: Study, cells: Mapping[MethodCell, Path], notice: str, reruns: Mapping[str, Any]) -> None:
        self.study, self.notice = study, notice
        self.descriptions = {name: describe_method(method) for name, method in study.config.restrictions.items()}
        self.totals = CellTotals(study, cells)
        self.problems = [ProblemResults(study, self.totals, name, reruns.get(name, {})) for name in self.totals.files]

        found = {problem.name: problem.assessment for problem in self.problems}
        pairs = of_all_problems({name: one.ranking.pairs() for name, one in found.items()})
        summary = of_all_problems({name: one.summary() for name, one in found.items()})
        subjects = of_all_problems({name: one.subjects() for name, one in found.items()})
        self.tables = {
            "subjects": self.totals.measures[[*SETTING, "seed"]].merge(subjects, "left"),  # in the order of the grid
            "summary": summary,
            "comparisons": pairs[pairs["baseline"] == pairs["problem"].map(study.baseline)],
            "overfit": self.totals.overfit(),
            "trends": of_all_problems({name: one.trends() for name, one in found.items()}),
            "pairs": pairs,
            "chance": of_all_problems({name: one.chance for name, one in found.items()}),
        }
        self.tables["confusions"] = of_all_problems({one.name: self._confusions(one) for one in self.problems})
        self.tables["donors"] = of_all_problems({one.name: self._donors(one) for one in self.problems})
        self.tables["moabb"] = self._for_moabb()
        if over_time := {name: one.over_time for name, one in found.items() if one.over_time is not None}:
            self.tables[OVER_TIME] = of_all_problems(over_time)
        with_trees = [name for name, method in study.config.restrictions.items() if method.uses_trees]
        of_forests = summary[summary["restriction"].isin(with_trees)]
        self.size_tables = [table for problem in self.problems for table in size_tables(problem, of_forests)]

    def confusion(self, problem: ProblemResults, name: str) -> np.ndarray:
        """(true, predicted) cases, as a mean over seeds, at the size where the method is judged."""
        setting = name, problem.ranking.sizes[name]
        return self.totals.confusion[problem.name, *setting] / len(problem.assessment.seeds[setting])

    def _confusions(self, problem: ProblemResults) -> pd.DataFrame:
        rows = []
        for name, size in problem.ranking.sizes.items():
            for label, counts in zip(problem.classes, self.confusion(problem, name), strict=True):
                taken_for = zip(problem.classes, counts, counts / (counts.sum() or np.nan), strict=True)
                rows += [(name, size, label, *one) for one in taken_for]
        return pd.DataFrame(rows, columns=["restriction", "forest_size", "label", "predicted", "cases", "share"])

    def donor_shares(self, problem: ProblemResults, name: str) -> np.ndarray:
        """(recipients, donors): the share of the recipient's cases for which the donor was chosen."""
        seeds = self.totals.lending[problem.name, name, problem.size]
        # One who is never predicted may still lend.
        cases = problem.cases.reindex(problem.design.cohort.subjects, fill_value=1).to_numpy()
        counts = np.zeros((len(cases), len(cases)))
        for recipients, donors, times in seeds:
            counts[recipients, donors] += times
        return counts / cases[:, None] / len(seeds)

    def _donors(self, problem: ProblemResults) -> pd.DataFrame:
        subjects, tables = np.array(problem.design.cohort.subjects), []
        for name in problem.ranking.methods:
            shares = self.donor_shares(problem, name)
            recipients, donors = shares.nonzero()
            pairs = {"subject": subjects[recipients], "donor": subjects[donors], "share": shares[recipients, donors]}
            tables.append(pd.DataFrame({"restriction": name, "forest_size": problem.size} | pairs))
        return pd.concat(tables)

    def _for_moabb(self) -> pd.DataFrame:
        """MOABB knows no problems, so each of several is a data set of its own there."""
        study = self.study
        table = of_all_problems({problem.name: problem.assessment.as_moabb_scores() for problem in self.problems})
        name = study.dataset or (study.config.data.source.stem if study.config.data else "simulated")
        channels = json.loads(study.segments.extraction).get("channels")
        datasets = name + " " + table["problem"] if len(study.problems) > 1 else name
        return table.assign(channels=len(channels) if channels else None, dataset=datasets)

    def _paper_tables(self) -> dict[Path, str]:
        tables = [*map(comparison_table, self.problems), *self.size_tables]
        titled = [(table, f"{self.notice} {title} {caption(self.study)}") for table, title in tables]
        source = "\n".join(latex(table, title) for table, title in titled)
        return {
            MARKDOWN_SUMMARY: "\n".join(markdown(table, title) for table, title in titled),
            LATEX_SUMMARY: latex_letters(source) + source,
        }

    def rows_of(self, table: str, problem: ProblemResults) -> pd.DataFrame:
        """A problem's part of one of the `tables`, at its largest forest size."""
        rows = self.tables[table]
        return rows[(rows["problem"] == problem.name) & (rows["forest_size"] == problem.size)]

    def to_save(self, name: str) -> pd.DataFrame:
        table = with_origin(self.study, self.tables[name])
        # MOABB's scores are not by the study's metric.
        return table.drop(columns="metric") if name == "moabb" else table

    def write(self, folder: Path) -> None:
        for name in self.tables:
            write_csv(folder / table_file(name), self.to_save(name), self.notice)
        for file, text in self._paper_tables().items():
            write_text(folder / file, text)
