"""Hold out one case at a time: the paper's jackknife."""

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.splits import Split, leave_one_case_out
from mixedwood.evaluation.splitters import Splitter
from mixedwood.kernel.draws import generator

FOLDS = 5


class ByCase(Splitter):
    name = "case"
    explanation = "Each case was held out in turn, and predicted by a model that was built without it."
    caution = (
        "Neighbouring segments of a recording resemble each other, so holding out single cases flatters the "
        "individual forests. Blocks give a fairer test."
    )

    def splits(self, cohort: Cohort) -> list[Split]:
        return [split for subject in cohort.everyone for split in leave_one_case_out(cohort, subject)]

    def folds(self, cohort: Cohort) -> list[Split]:
        """Each subject's cases are dealt out at random, since classes may take turns in the table."""
        folds = []
        for subject, name in enumerate(cohort.subjects):
            size = cohort.sizes[subject]
            fold_of_case = generator("folds", name).permutation(size) % FOLDS
            for number in range(min(FOLDS, size)):
                cases = np.flatnonzero(fold_of_case == number)
                folds.append(Split(subject, held_out=cases, unseen=cases, name=(f"fold {number + 1}",)))
        return [fold for fold in folds if fold.has_own_cases(cohort)]

    def describe(self, cohort: Cohort, split: Split) -> str:
        [case] = split.held_out_cases(cohort)
        return f"case {cohort.rows[case] + 1}"
