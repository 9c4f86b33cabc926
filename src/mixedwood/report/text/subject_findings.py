"""The people behind a problem's overall error: for whom is nothing shown to work, and whom does borrowing harm?"""

from typing import NamedTuple

import pandas as pd

from mixedwood.evaluation.assessment import Assessment

HARM = 0.05  # a subject is named if borrowing raises their error by this much


class SubjectFindings(NamedTuple):
    """Every subject is in one of `served`, `unserved` and `untestable`."""

    challenger: str  # the main comparison sets it against the baseline
    errors: pd.DataFrame  # (subjects, methods), for those for whom the metric has a meaning
    chance: pd.Series  # each subject's
    served: list[str]  # some method is shown to beat their chance level
    unserved: list[str]  # none is; the worst first
    untestable: list[str]  # even good predictions would not show it
    borrower: str | None  # the best method that borrows, if there is an own forest to set it against
    harmed: pd.Series  # by subject, the rise in error under the borrower; the largest first


def find_subjects(assessment: Assessment, advised: str) -> SubjectFindings:
    ranking, chance_table, errors = assessment.ranking, assessment.chance, assessment.subject_errors()
    challengers = [name for name in [advised, *ranking.best_first] if name != ranking.baseline]

    by_subject = chance_table.groupby("subject", sort=False)
    chance, is_testable = by_subject["score_by_chance"].first(), by_subject["testable"].first()
    is_served = by_subject["above_chance"].any()
    not_shown = chance.index[is_testable & ~is_served]
    gaps = (errors.loc[not_shown].min(axis=1) - chance[not_shown]).sort_values(ascending=False, kind="stable")
    answers = list(chance.index[is_served]), list(gaps.index), list(chance.index[~is_testable])

    borrowers = [name for name in challengers if ranking.methods[name].borrows]
    borrower, harmed = None, pd.Series(dtype=float)
    if borrowers and ranking.own_forest:
        borrower = borrowers[0]
        rises = (errors[borrower] - errors[ranking.own_forest]).round(12)
        # Where the own forest is at chance, there is nothing to harm.
        has_own_skill = chance_table[chance_table["restriction"] == ranking.own_forest].set_index("subject")[
            "above_chance"
        ]
        has_skill = has_own_skill[rises.index] | ranking.beats_chance(ranking.own_forest)
        harmed = rises[(rises >= HARM) & has_skill].sort_values(ascending=False, kind="stable")
    challenger = challengers[0] if challengers else ranking.baseline
    return SubjectFindings(challenger, errors, chance, *answers, borrower, harmed)
