"""All that the report finds about one problem."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from mixedwood.data.cohort import Cohort
from mixedwood.evaluation.statistics import at_largest_size
from mixedwood.report.chance_table import chance_rows, guessing_errors
from mixedwood.report.held_out import HeldOut, read_held_out
from mixedwood.report.overfit_verdicts import overfit_verdict
from mixedwood.report.standing import Standing
from mixedwood.report.subject_findings import find_subjects
from mixedwood.report.verdicts import size_verdict, verdict
from mixedwood.report.wording import problem_title
from mixedwood.study.cells import ForestCell
from mixedwood.study.study import Study


def subject_optimism(cohort: Cohort, held_out: HeldOut) -> np.ndarray:
    """(subjects,) held-out less inner errors, scaled so that their mean is the overall optimism."""
    gaps = np.nan_to_num((held_out.predicted != cohort.labels) - held_out.inner_errors)
    return np.bincount(cohort.subject_of_case, gaps.mean(axis=0)) / cohort.sizes.mean()


class ProblemResults:
    """`errors` are the problem's `contributions`."""

    def __init__(self, study: Study, cells: Mapping[ForestCell, Path], name: str, errors: pd.DataFrame) -> None:
        self.name, self.title, self.classes = name, problem_title(study, name), study.problems[name]
        self.size, _ = at_largest_size(errors)
        cohort = study.cohort(name)
        guesses = guessing_errors(study, name, cohort)

        rows, optimism = [], {}
        for restriction, held_out in read_held_out(study, cells, name, self.size):
            setting = {"problem": name, "restriction": restriction, "forest_size": self.size}
            rows += [setting | row for row in chance_rows(cohort, guesses, held_out)]
            if np.isfinite(held_out.inner_errors).any():
                optimism[restriction] = subject_optimism(cohort, held_out)
        self.chance = pd.DataFrame(rows)
        self.optimism = pd.DataFrame(optimism, index=cohort.subjects)

        cases = pd.Series(cohort.sizes, cohort.subjects)
        self.standing = Standing(errors, cases, guesses["chance"].sum() / cases.sum(), study.methods, study.baseline)
        has_trees = any(method.uses_trees for method in self.standing.methods.values())
        self.title_with_size = f"{self.title}, with {self.size:,} trees" if has_trees else self.title
        self.verdict = verdict(self.standing)
        self.size_verdict = size_verdict(self.standing)
        self.overfit = overfit_verdict(self.standing, self.optimism)
        self.subjects = find_subjects(self.standing, self.verdict.method, self.chance)
