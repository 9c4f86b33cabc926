"""The people behind a problem's overall error: for whom does nothing work, and whom does borrowing harm?"""

from typing import NamedTuple

import pandas as pd

from mixedwood.report.descriptions import describe_method
from mixedwood.report.standing import Standing

HARM = 0.05  # a subject is named if borrowing raises their error by this much
LEAST_USE = 2 / 3  # of a subject's chance level: an error above that is of little use


class SubjectFindings(NamedTuple):
    challenger: str  # the main comparison sets it against the baseline
    errors: pd.DataFrame  # (subjects, methods)
    chance: pd.Series  # each subject's
    unserved: list[str]  # nothing works for them; the worst first
    unproven: int  # others with a low error, but too few cases or blocks to show that it beats chance
    borrower: str | None  # the best method that borrows, if there is an own forest to set it against
    harmed: pd.Series  # by subject, the rise in error under the borrower; the largest first


def find_subjects(standing: Standing, advised: str, chance_table: pd.DataFrame) -> SubjectFindings:
    """`chance_table` has the problem's rows of tables/chance.csv."""
    errors = pd.DataFrame({name: standing.subject_errors(name) for name in standing.methods})
    challengers = [name for name in [advised, *standing.ranking] if name != standing.baseline]

    by_subject = chance_table.groupby("subject", sort=False)
    chance = by_subject["chance"].first()
    # Guessing is never wrong for a subject with one class, so no method could beat it.
    not_shown = chance.index[~by_subject["above_chance"].any() & (chance > 0)]
    share_of_chance = errors.loc[not_shown].min(axis=1) / chance[not_shown]
    unserved = list(share_of_chance[share_of_chance > LEAST_USE].sort_values(ascending=False, kind="stable").index)
    unproven = len(not_shown) - len(unserved)

    borrowers = [name for name in challengers if describe_method(standing.methods[name]).borrows]
    borrower, harmed = None, pd.Series(dtype=float)
    if borrowers and standing.own_forest:
        borrower = borrowers[0]
        rises = (errors[borrower] - errors[standing.own_forest]).round(12)
        harmed = rises[rises >= HARM].sort_values(ascending=False, kind="stable")
    challenger = challengers[0] if challengers else standing.baseline
    return SubjectFindings(challenger, errors, chance, unserved, unproven, borrower, harmed)
