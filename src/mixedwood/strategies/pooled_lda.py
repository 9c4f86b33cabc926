"""`pooled_lda`: one shrinkage LDA on everyone's cases, each subject centred on their own."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.splits import Split
from mixedwood.forest.task import Task
from mixedwood.parallel.effort import Effort
from mixedwood.strategies.base.arrays import Arrays, to_arrays
from mixedwood.strategies.base.baseline import Scaling
from mixedwood.strategies.base.method import Model
from mixedwood.strategies.gaussian.covariance import LARGEST_MATRIX
from mixedwood.strategies.gaussian.groups import group_means
from mixedwood.strategies.gaussian.logs import choose_logs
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
    version = 1
    needs_own_cases = False

    def _learn(self, cohort: Cohort, cases: np.ndarray, subject: int | None) -> Arrays:
        logs = choose_logs(cohort.features[cases])
        values = logs.apply(cohort.features[cases])
        subjects, owners = np.unique(cohort.subject_of_case[cases], return_inverse=True)
        levels = group_means(values, owners, len(subjects))
        centred = values - levels[owners]
        spread = Scaling.of(logs, centred).spread
        # A subject with no cases is taken to be at the mean level.
        level = levels[subjects == subject][0] if subject in subjects else levels.mean(axis=0)
        learnt = self.train_on(centred / spread, cohort.labels[cases], len(cohort.classes))
        return to_arrays(Scaling(logs, level, spread)) | learnt

    def learn(self, cohort: Cohort, split: Split) -> Arrays:
        return self._learn(cohort, split.training_cases(cohort, cohort.everyone), split.subject)

    def fit_newcomer(self, task: Task) -> Model:
        return Model(self._learn(task.cohort, task.cohort.cases(task.cohort.everyone), None))

    def effort(self, cohort: Cohort, splits: Sequence[Split]) -> Effort:
        cases, features = cohort.features.shape
        fit = 5e-3 + cases * features * (1e-7 + 1e-10 * min(cases, features, LARGEST_MATRIX))
        return Effort(seconds=1 + len(splits) * fit, bytes=1.2e8 + 100 * cases * features)
