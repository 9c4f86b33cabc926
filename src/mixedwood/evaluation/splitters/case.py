"""Hold out one case at a time: the paper's jackknife."""

from mixedwood.data.cohort import Cohort
from mixedwood.data.splits import Split, leave_one_case_out
from mixedwood.evaluation.splitters import Splitter


class ByCase(Splitter):
    name = "case"
    caution = (
        "Neighbouring segments of a recording resemble each other, so holding out single cases flatters the "
        "individual forests. Blocks give a fairer test."
    )

    def splits(self, cohort: Cohort) -> list[Split]:
        return [split for subject in cohort.everyone for split in leave_one_case_out(cohort, subject)]

    def describe(self, cohort: Cohort, split: Split) -> str:
        [case] = split.held_out_cases(cohort)
        return f"case {cohort.rows[case] + 1}"
