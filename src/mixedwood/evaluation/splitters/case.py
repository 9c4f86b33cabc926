"""Hold out one case at a time: the paper's jackknife."""

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.splits import SLACK_SECONDS, Split, deal_cases, leave_one_case_out
from mixedwood.errors import InputError
from mixedwood.evaluation.splitters import Splitter, describe_copies
from mixedwood.kernel.draws import generator

FOLDS = 5


class ByCase(Splitter):
    name = "case"
    explanation = "Each case was held out in turn, and predicted by a model that was built without it."
    caution = (
        "Neighbouring segments of a recording resemble each other, so holding out single cases flatters the "
        "individual forests. Blocks give a fairer test."
    )

    def check(self, cohort: Cohort) -> None:
        super().check(cohort)
        if len(copies := np.flatnonzero(cohort.originals != np.arange(len(cohort.labels)))):
            raise InputError(
                f"{describe_copies(cohort, copies)} Holding out one would leave the other to learn from. Remove the "
                "copies, or hold out blocks."
            )
        starts, ends = cohort.times[np.argsort(cohort.times[:, 0])].T
        if (starts[1:] < ends[:-1] - SLACK_SECONDS).any():
            raise InputError(
                "Windows overlap, so a held-out case would share samples with those that are learnt from. Set "
                "hold_out to 'block', or shorten the windows."
            )

    def splits(self, cohort: Cohort) -> list[Split]:
        return [split for subject in cohort.everyone for split in leave_one_case_out(cohort, subject)]

    def folds(self, cohort: Cohort) -> list[Split]:
        """Each subject's cases are dealt out at random, since classes may take turns in the table."""
        folds = []
        for subject, name in enumerate(cohort.subjects):
            folds += deal_cases(cohort, subject, generator("folds", name).permutation(cohort.sizes[subject]), FOLDS)
        return folds

    def describe(self, cohort: Cohort, split: Split) -> str:
        [case] = split.held_out_cases(cohort)
        return f"case {cohort.rows[case] + 1}"
