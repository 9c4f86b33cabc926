"""Give each subject only a few labelled cases of each class."""

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.splits import Split
from mixedwood.evaluation.splitters import Splitter
from mixedwood.evaluation.splitters.subject import BySubject
from mixedwood.kernel.draws import generator


class FewLabels(Splitter):
    """Each of `base`'s folds, with this many training cases of each class, or as many as all the subject's folds have.

    The draws depend on the seed and the fold, never on the method, and a smaller one is part of a larger.
    """

    def __init__(self, base: Splitter, cases_per_class: int, seed: int) -> None:
        self.base, self.cases_per_class, self.seed = base, cases_per_class, seed

    def _thin_out(self, cohort: Cohort, fold: Split, counts: np.ndarray) -> Split:
        labels = cohort.labels[cohort.span(fold.subject)]
        rng = generator(self.seed, "calibration", cohort.subjects[fold.subject], *fold.name)
        candidates = rng.permutation(np.delete(np.arange(len(labels)), fold.unseen))
        is_unseen = np.ones(len(labels), bool)
        for label, count in enumerate(counts):
            is_unseen[candidates[labels[candidates] == label][:count]] = False
        return fold._replace(unseen=np.flatnonzero(is_unseen), name=(*fold.name, str(self.cases_per_class)))

    def splits(self, cohort: Cohort) -> list[Split]:
        if self.cases_per_class == 0:  # all of a subject's folds would have the same model
            return BySubject().splits(cohort)
        folds = self.base.folds(cohort)
        # A subject's folds all get the same counts, which then say nothing of what each holds out.
        counts = np.full(cohort.class_counts.shape, self.cases_per_class)
        for fold in folds:
            counts[fold.subject] = np.minimum(counts[fold.subject], fold.training_counts(cohort))
        return [self._thin_out(cohort, fold, counts[fold.subject]) for fold in folds]
