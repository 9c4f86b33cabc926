"""Hold out one case at a time: the paper's jackknife."""

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.splits import Split
from mixedwood.evaluation.splitters import Splitter


class ByCase(Splitter):
    name = "case"
    caution = (
        "Neighbouring segments of a recording resemble each other, so holding out single cases flatters the "
        "individual forests. Blocks give a fairer test."
    )

    def splits(self, cohort: Cohort) -> list[Split]:
        splits = []
        for subject, size in enumerate(cohort.sizes):
            for case in np.arange(size).reshape(-1, 1):
                splits.append(Split(subject, held_out=case, unseen=case))
        return splits

    def describe(self, cohort: Cohort, split: Split) -> str:
        [case] = split.held_out_cases(cohort)
        return f"case {cohort.rows[case] + 1}"
