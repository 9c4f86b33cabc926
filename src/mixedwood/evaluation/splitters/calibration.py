"""Give each subject only a few labelled cases of each class."""

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.splits import Split, leave_subject_out
from mixedwood.evaluation.splitters import Splitter
from mixedwood.kernel.draws import generator


class FewLabels(Splitter):
    """Each of `base`'s folds, with this many training cases of each class, or all that there are.

    The draws depend on the seed and the fold, never on the method, and a smaller one is part of a larger.
    """

    def __init__(self, base: Splitter, cases_per_class: int, seed: int) -> None:
        self.base, self.cases_per_class, self.seed = base, cases_per_class, seed

    def _thin_out(self, cohort: Cohort, fold: Split) -> Split:
        labels = cohort.labels[cohort.span(fold.subject)]
        rng = generator(self.seed, "calibration", cohort.subjects[fold.subject], *fold.name)
        candidates = rng.permutation(np.delete(np.arange(len(labels)), fold.unseen))
        is_unseen = np.ones(len(labels), bool)
        for label in range(len(cohort.classes)):
            is_unseen[candidates[labels[candidates] == label][: self.cases_per_class]] = False
        return fold._replace(unseen=np.flatnonzero(is_unseen), name=(*fold.name, str(self.cases_per_class)))

    def splits(self, cohort: Cohort) -> list[Split]:
        if self.cases_per_class == 0:  # all of a subject's folds would have the same model
            return [leave_subject_out(cohort, subject) for subject in cohort.everyone]
        return [self._thin_out(cohort, fold) for fold in self.base.folds(cohort)]
