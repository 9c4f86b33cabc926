"""All that the report says of one problem."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd

from mixedwood.evaluation.assessment import Assessment
from mixedwood.evaluation.chance import permutation_table
from mixedwood.report.cell_totals import CellTotals
from mixedwood.report.design_notes import confounding
from mixedwood.report.overfit_verdicts import overfit_verdict
from mixedwood.report.subject_findings import find_subjects
from mixedwood.report.verdicts import size_verdict, verdict
from mixedwood.report.wording import problem_title
from mixedwood.study.study import Study


class ProblemResults:
    """`reruns` are the results of the problem's permutation test, by restriction and cell."""

    def __init__(self, study: Study, totals: CellTotals, name: str, reruns: Mapping[str, Any]) -> None:
        self.name, self.title, self.classes = name, problem_title(study, name), study.problems[name]
        self.design = study.designs[name]
        self.metric, cohort = self.design.metric, self.design.cohort
        self.cases = pd.Series(cohort.sizes, cohort.subjects)
        seeds = {setting: list(by_seed) for setting, by_seed in totals.files[name].items()}
        held_out = partial(totals.held_out, name)
        permutations = permutation_table(reruns, study.config.permutations)
        self.assessment = Assessment(
            self.design, study.methods[name], study.baseline(name), seeds, held_out, permutations
        )
        self.size, self.standing, self.chance = self.assessment.size, self.assessment.standing, self.assessment.chance

        has_trees = any(method.uses_trees for method in self.standing.methods.values())
        self.title_with_size = f"{self.title}, with {self.size:,} trees" if has_trees else self.title
        self.verdict = verdict(self.standing, self.assessment.is_testable, confounding(study, name))
        self.size_verdict = size_verdict(self.standing)
        self.overfit = overfit_verdict(self.standing, self.assessment.optimism)
        self.subjects = find_subjects(self.assessment, self.verdict.method)
