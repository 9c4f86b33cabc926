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
    # The best method that borrows and the best that does not, if there are both and subjects have their own cases.
    borrowing: tuple[str, str] | None
    harmed: dict[str, pd.Series]  # for each method that borrows, those subjects' rises in error; the largest first


def find_subjects(assessment: Assessment, advised: str) -> SubjectFindings:
    ranking, chance_table, errors = assessment.ranking, assessment.chance, assessment.subject_errors()
    in_order = list(dict.fromkeys([advised, *ranking.best_first]))
    challengers = [name for name in in_order if name != ranking.baseline]

    by_subject = chance_table.groupby("subject", sort=False)
    chance, is_testable = by_subject["score_by_chance"].first(), by_subject["testable"].first()
    is_served = by_subject["above_chance"].any()
    not_shown = chance.index[is_testable & ~is_served]
    gaps = (errors.loc[not_shown].min(axis=1) - chance[not_shown]).sort_values(ascending=False, kind="stable")
    answers = list(chance.index[is_served]), list(gaps.index), list(chance.index[~is_testable])

    borrowers = [name for name in in_order if ranking.methods[name].borrows]
    loners = [name for name in ranking.best_first if name not in borrowers]
    has_both = borrowers and loners and assessment.design.splitter.leaves_own_cases
    borrowing, harmed = (borrowers[0], loners[0]) if has_both else None, {}
    if borrowing:
        own = ranking.own_forest or loners[0]
        # Where the subject's own model is at chance, there is nothing to harm.
        has_own_skill = chance_table[chance_table["restriction"] == own].set_index("subject")["above_chance"]
        has_skill = has_own_skill[errors.index] | ranking.beats_chance(own)
        for name in borrowers:
            rises = (errors[name] - errors[own]).round(12)
            harmed[name] = rises[(rises >= HARM) & has_skill].sort_values(ascending=False, kind="stable")
    challenger = challengers[0] if challengers else ranking.baseline
    return SubjectFindings(challenger, errors, chance, *answers, borrowing, harmed)
