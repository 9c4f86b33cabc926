"""`pooled_lda`: one shrinkage LDA on everyone's cases, each subject centred on their own.

Every split learns from all the cases that it may, yet time grows only linearly with the number of subjects. The LDA
needs no more than sums over the cases, so a split adds those of its own cases to those of the other subjects. How to
screen a subject's cases is learnt once for a whole group of subjects, from the *lenders* outside it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np
from scipy.linalg import lstsq

from mixedwood.data.cohort import Cohort
from mixedwood.data.groups import group_means, group_rows
from mixedwood.data.splits import NO_CASES, Split, other_groups
from mixedwood.data.views import Views
from mixedwood.forest.task import Task
from mixedwood.parallel.costs import Effort
from mixedwood.strategies.base.arrays import Arrays
from mixedwood.strategies.base.costs import Work, fitting_effort
from mixedwood.strategies.base.method import Model
from mixedwood.strategies.common.baseline import Scaling
from mixedwood.strategies.common.logs import FEWEST_VOTERS, LOGS_IN_WORDS, Logs
from mixedwood.strategies.common.screening import SCREENING_IN_WORDS, clipping_limits, rescale, screen
from mixedwood.strategies.common.shares import class_shares, decision_shares
from mixedwood.strategies.lda import FEWEST_CASES, WIDEST_DENSE, Lda

GROUPS = 10  # beyond this many subjects, several share their lenders
MOST_PEERS = 12  # these lenders are enough to tell whether a further subject's feature is odd
MOST_MOMENTS = 10_000_000  # with more, the LDA is fitted to the cases themselves
ROUNDING = 1e-12  # a variance below this share of the mean square is that of a constant
SEVERAL_CLASSES = -1
SECONDS_A_MOMENT = 2e-8


class Centred(NamedTuple):
    """One subject's screened cases, less their level."""

    values: np.ndarray  # (cases, features)
    labels: np.ndarray  # (cases,)
    level: np.ndarray  # (features,)


def _only_class(labels: np.ndarray) -> int:
    return SEVERAL_CLASSES if np.ptp(labels) else int(labels[0])


def _centre(values: np.ndarray, labels: np.ndarray, usual_level: np.ndarray) -> Centred:
    """A subject with one class, such as a patient, is given the usual level. Their own would take the class away."""
    level = values.mean(axis=0) if _only_class(labels) == SEVERAL_CLASSES else usual_level
    return Centred(values - level, labels, level)


def _joined(subjects: Sequence[Centred]) -> tuple[np.ndarray, np.ndarray]:
    """Everyone's values and labels."""
    return np.concatenate([one.values for one in subjects]), np.concatenate([one.labels for one in subjects])


class Screening(NamedTuple):
    """What the lenders show of how to screen a further subject."""

    logs: Logs
    reach: np.ndarray  # (features,)
    usual_level: np.ndarray  # (features,)
    peers: dict[int, list[np.ndarray]]  # by their only class, the screened values of a few lenders

    def centre(self, cohort: Cohort, cases: np.ndarray, keeps_units: bool = False) -> Centred:
        """Screen these cases of one subject. If they are to keep their units, an odd feature stays as it is."""
        logged, labels = self.logs.apply(cohort.features[cases]), cohort.labels[cases]
        subjects = [logged, *self.peers.get(_only_class(labels), [])]
        values, is_odd = np.concatenate(subjects), np.zeros(logged.shape[1], bool)
        if len(subjects) >= FEWEST_VOTERS:
            ends = np.cumsum([len(one) for one in subjects])
            is_odd = rescale(values, np.split(np.arange(len(values)), ends[:-1]))[0]
        values = values[: len(cases)]
        values = values.clip(*clipping_limits(values, self.reach))
        return _centre(np.where(is_odd & keeps_units, logged, values), labels, self.usual_level)


class Moments(NamedTuple):
    """For each class, the sums over its cases of the products of 1, x and x², where x is a case less an origin.

    They hold the means and covariances, and the fourth moments that Ledoit and Wolf's rule asks for.
    """

    origins: np.ndarray  # (classes, features) near the means, so that little is lost to rounding
    sums: np.ndarray  # (classes, 1 + 2 features, 1 + 2 features)

    @classmethod
    def of(cls, values: np.ndarray, labels: np.ndarray, classes: int) -> Moments:
        terms = 1 + 2 * values.shape[1]
        return cls(group_means(values, labels, classes), np.zeros((classes, terms, terms))).add(values, labels)

    def add(self, values: np.ndarray, labels: np.ndarray) -> Moments:
        """The moments of these cases together with the earlier ones."""
        sums = self.sums.copy()
        for label in np.unique(labels):
            shifted = values[labels == label] - self.origins[label]
            terms = np.column_stack([np.ones(len(shifted)), shifted, shifted**2])
            sums[label] += terms.T @ terms
        return Moments(self.origins, sums)

    @property
    def counts(self) -> np.ndarray:
        """(classes,)"""
        return self.sums[:, 0, 0]

    def shifts(self) -> np.ndarray:
        """(classes, features) from the origins to the means."""
        return self.sums[:, 0, 1 : 1 + self.origins.shape[1]] / self.counts[:, None]

    def covariances(self) -> np.ndarray:
        """(classes, features, features)"""
        linear, shifts = slice(1, 1 + self.origins.shape[1]), self.shifts()
        return self.sums[:, linear, linear] / self.counts[:, None, None] - shifts[:, :, None] * shifts[:, None, :]

    def fourth_moment(self, label: int, weights: np.ndarray) -> float:
        """The mean square of a class's squared distances from its mean, in which the features have these weights."""
        shift = self.shifts()[label]
        # A squared distance is this combination of 1, x and x².
        combination = np.concatenate([[weights @ shift**2], -2 * weights * shift, weights])
        return combination @ self.sums[label] @ combination / self.counts[label]


def _deviations(variances: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Standard deviations, which are infinite for a constant feature."""
    return np.sqrt(np.where(variances > ROUNDING * means**2, variances, np.inf))


def _ledoit_wolf(covariance: np.ndarray, fourth_moment: float, cases: float) -> np.ndarray:
    """A covariance, shrunk towards a multiple of the identity as scikit-learn's `ledoit_wolf` would shrink it."""
    target = np.eye(len(covariance)) * covariance.diagonal().mean()
    sampling_error = max(fourth_moment - (covariance**2).sum(), 0) / cases
    distance = ((covariance - target) ** 2).sum()
    shrinkage = sampling_error / distance if distance > sampling_error else 1.0
    return (1 - shrinkage) * covariance + shrinkage * target


def _lda_of_moments(moments: Moments, balanced: bool) -> tuple[np.ndarray, Arrays]:
    """The features' spread, and what `Lda.train_on` would give for the cases divided by it."""
    counts, means, covariances = moments.counts, moments.origins + moments.shifts(), moments.covariances()
    variances = covariances.diagonal(axis1=1, axis2=2)
    mean = np.average(means, axis=0, weights=counts)
    spread = _deviations(np.average(variances + (means - mean) ** 2, axis=0, weights=counts), mean)

    within = np.zeros_like(covariances[0])
    for label, prior in enumerate(class_shares(counts)):
        # scikit-learn shrinks each class's correlations, and leaves a feature that is constant in it unscaled.
        deviations = _deviations(variances[label], means[label])
        correlations = covariances[label] / deviations / deviations[:, None]
        shrunken = _ledoit_wolf(correlations, moments.fourth_moment(label, deviations**-2.0), counts[label])
        scales = np.divide(deviations, spread, np.ones_like(spread), where=np.isfinite(deviations))
        within += prior * shrunken * scales * scales[:, None]

    weights = lstsq(within, (means / spread).T, lapack_driver="gelsy")[0].T
    offsets = np.log(decision_shares(counts, balanced)) - (weights * means / spread).sum(axis=1) / 2
    return spread, {"is_present": counts > 0, "weights": weights, "offsets": offsets}


def _count_moments(cohort: Cohort) -> int:
    """How many numbers the moments take, or 0 for a table that is too wide to have them."""
    width = cohort.features.shape[1]
    count = len(cohort.classes) * (1 + 2 * width) ** 2
    return count if width <= WIDEST_DENSE and count <= MOST_MOMENTS else 0


class Pool(NamedTuple):
    """The subjects to learn from."""

    screening: Screening
    subjects: tuple[Centred, ...] = ()
    moments: Moments | None = None

    @classmethod
    def of_lenders(cls, cohort: Cohort, cases: np.ndarray, without: int | None = None) -> Pool:
        """All these cases decide how to screen. Those of the subject `without` are then left out of the pool."""
        labels, owners = cohort.labels[cases], cohort.subject_of_case[cases]
        screened, rows_of = screen(cohort.features[cases], labels, owners), group_rows(owners)
        usual_level = np.mean([screened.values[rows].mean(axis=0) for rows in rows_of], axis=0)
        lenders = [(screened.values[rows], labels[rows]) for rows in rows_of if owners[rows[0]] != without]
        by_class: dict[int, list[np.ndarray]] = {}
        for values, own_labels in lenders:
            by_class.setdefault(_only_class(own_labels), []).append(values)
        peers = {label: some[:: 1 + (len(some) - 1) // MOST_PEERS] for label, some in by_class.items()}
        pool = cls(Screening(screened.logs, screened.reach, usual_level, peers))
        return pool.add(cohort, [_centre(*lender, usual_level) for lender in lenders])

    def add(self, cohort: Cohort, subjects: Sequence[Centred]) -> Pool:
        moments = self.moments
        if subjects and _count_moments(cohort):
            values, labels = _joined(subjects)
            moments = moments.add(values, labels) if moments else Moments.of(values, labels, len(cohort.classes))
        return Pool(self.screening, (*self.subjects, *subjects), moments)


@dataclass(frozen=True, kw_only=True)
class PooledLda(Lda):
    name = "pooled_lda"
    title = "pooled discriminants"
    explanation = (
        "one linear discriminant analysis with a shrunken covariance, fitted to all subjects, each centred on their "
        "own training cases"
    )
    references = ("ledoit2004", "pedregosa2011")
    version = 3
    needs_own_cases = False
    borrows = True
    work = Work(own=1, prior=1)

    def details(self, views: Views) -> list[str]:
        return [LOGS_IN_WORDS, SCREENING_IN_WORDS]

    def _learn(self, cohort: Cohort, pool: Pool, own_cases: np.ndarray) -> Arrays:
        """`pool` has the other subjects."""
        if len(own_cases):
            # The subject's new cases will come in their own units, however odd.
            own = pool.screening.centre(cohort, own_cases, keeps_units=True)
            pool, level = pool.add(cohort, [own]), own.level
        else:
            level = np.mean([one.level for one in pool.subjects], axis=0)
        if pool.moments and len(cohort.classes) > 1 and pool.moments.counts.min() >= FEWEST_CASES:
            spread, arrays = _lda_of_moments(pool.moments, cohort.balanced)
        else:
            values, labels = _joined(pool.subjects)
            spread = Scaling.of(pool.screening.logs, values).spread
            arrays = self.train_on(values / spread, labels, cohort)
        return Scaling(pool.screening.logs, level, spread).arrays() | arrays

    def learn(self, cohort: Cohort, split: Split) -> Arrays:
        """The subject's training cases have a say in the screening, as they must where there are few lenders."""
        pool = Pool.of_lenders(cohort, split.training_cases(cohort, cohort.everyone), without=split.subject)
        return self._learn(cohort, pool, split.training_cases(cohort))

    def batch_of(self, subject: int) -> int:
        return subject % GROUPS

    def models(self, cohort: Cohort, splits: Sequence[Split]) -> Iterator[Model]:
        lenders = other_groups(cohort, splits[0].subject, GROUPS)
        if len(lenders) < FEWEST_VOTERS:
            yield from super().models(cohort, splits)
            return
        lent = Pool.of_lenders(cohort, cohort.cases(lenders))
        group = {one: lent.screening.centre(cohort, cohort.cases([one])) for one in np.delete(cohort.everyone, lenders)}
        for subject, own_splits in groupby(splits, lambda split: split.subject):
            others = lent.add(cohort, [centred for one, centred in group.items() if one != subject])
            yield from (Model(self._learn(cohort, others, split.training_cases(cohort))) for split in own_splits)

    def fit_newcomer(self, task: Task) -> Model:
        cohort = task.cohort
        return Model(self._learn(cohort, Pool.of_lenders(cohort, cohort.cases(cohort.everyone)), NO_CASES))

    def effort(self, cohort: Cohort, splits: Sequence[Split]) -> Effort:
        moments = _count_moments(cohort)
        if (
            not moments
            or cohort.class_counts.sum(axis=0).min() <= FEWEST_CASES
            or len(cohort.subjects) <= FEWEST_VOTERS
        ):
            return fitting_effort(cohort, splits, "features", Work(everyone=2))
        # Each split copies the moments, and solves its equations.
        effort = super().effort(cohort, splits)
        return effort + Effort(len(splits) * SECONDS_A_MOMENT * moments, 5 * 8 * moments)
