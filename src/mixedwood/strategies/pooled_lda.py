"""`pooled_lda`: one shrinkage LDA on everyone's cases, each subject centred on their own."""

from dataclasses import dataclass

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.groups import count_classes, group_means
from mixedwood.data.splits import Split
from mixedwood.forest.task import Task
from mixedwood.strategies.base.arrays import Arrays
from mixedwood.strategies.base.costs import Work
from mixedwood.strategies.base.method import Model
from mixedwood.strategies.common.baseline import Scaling
from mixedwood.strategies.common.screening import screen
from mixedwood.strategies.lda import Lda


@dataclass(frozen=True, kw_only=True)
class PooledLda(Lda):
    name = "pooled_lda"
    title = "pooled discriminants"
    explanation = (
        "one linear discriminant analysis with a shrunken covariance, fitted to all subjects, each centred on their "
        "own training cases"
    )
    references = ("ledoit2004", "pedregosa2011")
    version = 2
    needs_own_cases = False
    borrows = True
    work = Work(everyone=2)

    def _learn(self, cohort: Cohort, cases: np.ndarray, subject: int | None) -> Arrays:
        labels = cohort.labels[cases]
        subjects, owners = np.unique(cohort.subject_of_case[cases], return_inverse=True)
        screened = screen(cohort.features[cases], labels, owners)
        values, is_own = screened.values, subjects[owners] == subject
        # The subject's new cases will come in their own units, however odd.
        is_rescaled = screened.is_rescaled[subjects == subject].any(axis=0)
        values[is_own] = np.where(is_rescaled, screened.logs.apply(cohort.features[cases[is_own]]), values[is_own])
        levels = group_means(values, owners, len(subjects))
        # A subject with no cases is taken to be at the mean level. So is one with a single class, such as a patient,
        # since their own mean would take the class away with it.
        usual_level = levels.mean(axis=0)
        levels[np.count_nonzero(count_classes(labels, owners, len(cohort.classes)), axis=1) == 1] = usual_level
        level = levels[subjects == subject][0] if is_own.any() else usual_level
        centred = values - levels[owners]
        spread = Scaling.of(screened.logs, centred).spread
        return Scaling(screened.logs, level, spread).arrays() | self.train_on(centred / spread, labels, cohort)

    def learn(self, cohort: Cohort, split: Split) -> Arrays:
        return self._learn(cohort, split.training_cases(cohort, cohort.everyone), split.subject)

    def fit_newcomer(self, task: Task) -> Model:
        return Model(self._learn(task.cohort, task.cohort.cases(task.cohort.everyone), None))
