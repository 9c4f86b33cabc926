"""What other subjects say about a person before any of that person's cases are seen.

After logs, limits and whitening, a case of class k from subject s is

    class mean[k] + level[s] + contrast[s, k] + drift[block, k] + noise,

where the last four are independent Gaussians, uncorrelated between features. The contrasts have a variance for
each feature, and the others one for all.
"""

from typing import NamedTuple

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.groups import group_means, number_groups
from mixedwood.strategies.common.covariance import Covariance, shrunken_covariance, within_scales
from mixedwood.strategies.common.logs import Logs
from mixedwood.strategies.common.screening import screen
from mixedwood.strategies.common.shares import class_shares

EXTRA_SHRINKAGE = 0.15  # of the within-class covariance, beyond Ledoit and Wolf's


class Space(NamedTuple):
    """Coordinates in which the other subjects' cases scatter about their class means alike in all directions."""

    logs: Logs
    reach: np.ndarray  # (features,) of a subject's clipping
    centre: np.ndarray  # (features,)
    scales: np.ndarray  # (features,)
    within: Covariance

    def apply(self, values: np.ndarray) -> np.ndarray:
        """(cases, features), from values that are already logged and clipped in."""
        return self.within.whiten((values - self.centre) * self.scales)


class Prior(NamedTuple):
    """The population, in the coordinates of `space`."""

    space: Space
    means: np.ndarray  # (classes, features)
    lenders: np.ndarray  # (classes,) how many subjects had each class
    shares: np.ndarray | None  # (classes,), or None if all classes are to count alike
    n_subjects: int
    level_variance: float
    contrast_variance: np.ndarray  # (features,) as observed, with the noise of the subjects' class means in it
    contrast_noise: float  # that noise
    drift_share: float  # the correlation of two cases of one class in one block
    between: Covariance  # of the subjects' class means about `means`


def blocks_of(cohort: Cohort, cases: np.ndarray) -> np.ndarray | None:
    return cohort.blocks[cases] if cohort.has_blocks else None


def effective_cases(groups: np.ndarray, blocks: np.ndarray | None, n_groups: int, drift_share: float) -> np.ndarray:
    """(groups,) the number of independent cases that would give as good a mean as each group's (Kish's formula)."""
    counts = np.bincount(groups, minlength=n_groups)
    if blocks is None:
        return counts.astype(float)
    cells = number_groups(groups, blocks)
    neighbours = np.bincount(cells)[cells] - 1
    mean_neighbours = np.bincount(groups, neighbours, n_groups) / np.maximum(counts, 1)
    return counts / (1 + drift_share * mean_neighbours)


def _drift_share(residuals: np.ndarray, groups: np.ndarray, blocks: np.ndarray | None) -> float:
    """The intraclass correlation of blocks, by analysis of variance. A group is one class of one subject."""
    if blocks is None:
        return 0.0
    cells = number_groups(groups, blocks)
    sizes, n_groups = np.bincount(cells), groups.max() + 1
    if len(sizes) in (n_groups, len(cells)) or not residuals.any():
        return 0.0
    between_squares = sizes @ (group_means(residuals, cells, len(sizes)) ** 2).sum(axis=1)
    between = between_squares / (len(sizes) - n_groups)
    noise = max((residuals**2).sum() - between_squares, 0) / (len(cells) - len(sizes))
    typical_size = (len(cells) - (sizes[cells] / np.bincount(groups)[groups]).sum()) / (len(sizes) - n_groups)
    drift = max(between - noise, 0) / typical_size
    return drift / (drift + noise)


def _means_and_levels(
    own_means: np.ndarray, labels: np.ndarray, subjects: np.ndarray, n_classes: int
) -> tuple[np.ndarray, np.ndarray]:
    """Split subjects' class means into the classes' means and the subjects' levels."""
    means = group_means(own_means, labels, n_classes)
    for _ in range(3):  # one round is exact unless somebody lacks a class
        levels = group_means(own_means - means[labels], subjects, subjects.max() + 1)
        means = group_means(own_means - levels[subjects], labels, n_classes)
    return means, levels


def fit_prior(cohort: Cohort, cases: np.ndarray) -> tuple[Prior, np.ndarray]:
    """Learn the population from these cases, at least one, of other subjects. Also gives their screened features."""
    labels, subjects, blocks = cohort.labels[cases], cohort.subject_of_case[cases], blocks_of(cohort, cases)
    screened = screen(cohort.features[cases], labels, subjects)
    values, n_classes = screened.values, len(cohort.classes)
    groups = number_groups(subjects, labels)
    first_cases = np.unique(groups, return_index=True)[1]
    group_labels, group_subjects = labels[first_cases], number_groups(subjects[first_cases])
    n_groups, n_subjects, width = len(first_cases), int(group_subjects.max()) + 1, values.shape[1]
    freedom = len(labels) - n_groups

    own_means = group_means(values, groups, n_groups)
    residuals = values - own_means[groups]
    centre, scales = values.mean(axis=0), within_scales(values, residuals, freedom)
    within = shrunken_covariance(residuals * scales, freedom, EXTRA_SHRINKAGE)
    own_means, residuals = within.whiten((own_means - centre) * scales), within.whiten(residuals * scales)

    means, levels = _means_and_levels(own_means, group_labels, group_subjects, n_classes)
    lenders = np.bincount(group_labels, minlength=n_classes)
    deviations = own_means - means[group_labels]
    deviation_freedom = n_groups - int(np.count_nonzero(lenders))
    contrast_freedom = max(deviation_freedom - n_subjects + 1, 1)
    drift_share = _drift_share(residuals, groups, blocks)
    noise = (residuals**2).sum() / (max(freedom, 1) * width)
    prior = Prior(
        space=Space(screened.logs, screened.reach, centre, scales, within),
        means=means,
        lenders=lenders,
        shares=None if cohort.balanced else class_shares(np.bincount(labels, minlength=n_classes)),
        n_subjects=n_subjects,
        level_variance=(levels**2).sum() / (max(n_subjects - 1, 1) * width),
        contrast_variance=((deviations - levels[group_subjects]) ** 2).sum(axis=0) / contrast_freedom,
        contrast_noise=noise * np.mean(1 / effective_cases(groups, blocks, n_groups, drift_share)),
        drift_share=drift_share,
        between=shrunken_covariance(deviations, deviation_freedom, EXTRA_SHRINKAGE),
    )
    return prior, values
