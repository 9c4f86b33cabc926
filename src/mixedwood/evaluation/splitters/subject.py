"""Hold out a whole subject: how well is a new person predicted from the others alone?"""

from mixedwood.data.cohort import Cohort
from mixedwood.data.splits import Split, leave_subject_out
from mixedwood.errors import InputError, listing
from mixedwood.evaluation.splitters import Splitter


class BySubject(Splitter):
    name = "subject"
    explanation = "Each subject was held out in turn, and predicted by a model that was built from the others alone."
    leaves_own_cases = False

    def splits(self, cohort: Cohort) -> list[Split]:
        if len(cohort.subjects) < 2:
            raise InputError(f"hold_out is 'subject', but there is only {listing(cohort.subjects)} to learn from.")
        return [leave_subject_out(cohort, subject) for subject in cohort.everyone]
