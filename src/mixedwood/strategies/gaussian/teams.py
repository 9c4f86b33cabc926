"""Who learns from whom.

A team shares one prior, learnt from everyone outside it, so that time grows linearly with the number of subjects.
In a small cohort each subject is a team.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.splits import Split
from mixedwood.parallel.effort import Effort
from mixedwood.strategies.gaussian.covariance import LARGEST_MATRIX, MOST_AXES
from mixedwood.strategies.gaussian.screening import Screened, screen

MOST_TEAMS = 20


class Cases(NamedTuple):
    features: np.ndarray  # (cases, features)
    labels: np.ndarray  # (cases,)
    subjects: np.ndarray  # (cases,)
    blocks: np.ndarray | None  # (cases,)

    @classmethod
    def of(cls, cohort: Cohort, cases: np.ndarray) -> "Cases":
        blocks = cohort.blocks[cases] if cohort.has_blocks else None
        return cls(cohort.features[cases], cohort.labels[cases], cohort.subject_of_case[cases], blocks)

    def screened(self) -> Screened:
        return screen(self.features, self.labels, self.subjects)


def team_of(subject: int) -> int:
    return subject % MOST_TEAMS


def outsiders(cohort: Cohort, subject: int) -> np.ndarray:
    """The cases of everyone outside this subject's team."""
    return np.flatnonzero(cohort.subject_of_case % MOST_TEAMS != team_of(subject))


def pooling_effort(cohort: Cohort, splits: Sequence[Split]) -> Effort:
    """Of a prior for each team, and a linear model for each split."""
    cases, features = cohort.features.shape
    teams = len({team_of(split.subject) for split in splits})
    priors = teams if len(cohort.subjects) > 1 else len(splits)
    prior = 2e-3 + cases * features * (8e-8 + 1e-10 * min(cases, features, LARGEST_MATRIX))
    own_values = cases / len(cohort.subjects) * features
    update = 2.5e-4 + own_values * (2e-8 + 1e-10 * min(features, MOST_AXES))
    return Effort(seconds=0.2 + priors * prior + len(splits) * update, bytes=4e7 + 70 * cases * features)
