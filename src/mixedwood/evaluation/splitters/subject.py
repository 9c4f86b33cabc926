"""Hold out a whole subject: how well is a new person predicted from the others alone?"""

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.folds import MANY_FOLDS, even_folds
from mixedwood.data.splits import Split, leave_subject_out
from mixedwood.errors import InputError, listing
from mixedwood.evaluation.splitters import Splitter


class BySubject(Splitter):
    name = "subject"
    explanation = "Each subject was held out in turn, and predicted by a model that was built from the others alone."
    leaves_own_cases = False
    evens_shares = True

    def check(self, cohort: Cohort) -> None:
        super().check(cohort)
        if len(cohort.subjects) < 2:
            raise InputError(f"hold_out is 'subject', but there is only {listing(cohort.subjects)} to learn from.")
        is_shared = np.count_nonzero(cohort.class_counts, axis=0) > 1
        if is_shared.sum() < 2:
            raise InputError(
                f"Only one subject has the class {listing(np.array(cohort.classes)[~is_shared])}, so nothing can tell "
                "the class from the person. Holding out subjects takes two or more of each class."
            )

    def splits(self, cohort: Cohort) -> list[Split]:
        # Every fold is a fit to nearly everyone, so a large cohort of patients and controls shares a few folds.
        most = MANY_FOLDS if cohort.has_one_class.all() else None
        folds = even_folds(cohort.labels, cohort.subject_of_case, most)
        if all(len(fold.unseen) == cohort.sizes[fold.units[0]] for fold in folds):
            return [leave_subject_out(cohort, subject) for subject in cohort.everyone]
        splits = [
            leave_subject_out(cohort, subject)._replace(
                is_newcomer=True, others_withheld=np.setdiff1d(fold.unseen, cohort.cases([subject]))
            )
            for fold in folds
            for subject in fold.units.tolist()
        ]
        return sorted(splits, key=lambda split: split.subject)
