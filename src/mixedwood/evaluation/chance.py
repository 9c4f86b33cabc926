"""What guessing would give, and how sure one subject's error is."""

from collections.abc import Sequence

import numpy as np
from scipy.special import betaincinv, stdtrit

from mixedwood.data.cohort import Cohort
from mixedwood.data.splits import Split, by_subject
from mixedwood.evaluation.statistics import LEVEL


def constant_guess_errors(cohort: Cohort, knows_own_cases: bool) -> np.ndarray:
    """(subjects,) the errors of always naming one class: each subject's commonest, or else the cohort's."""
    counts = np.zeros((len(cohort.subjects), len(cohort.classes)))
    np.add.at(counts, (cohort.subject_of_case, cohort.labels), 1)
    if knows_own_cases:
        return cohort.sizes - counts.max(axis=1)
    totals = counts.sum(axis=0)
    return cohort.sizes - counts[:, totals == totals.max()].mean(axis=1)


def share_following_errors(cohort: Cohort, splits: Sequence[Split]) -> np.ndarray:
    """(subjects,) the errors of naming the commonest class of each split's training cases.

    Holding out a block of one class leaves that class the rarest. A learner with nothing to go by but the shares of
    the classes then does worse than a constant guess, and at worst as badly as this.
    """
    classes = len(cohort.classes)
    of_cohort = np.bincount(cohort.labels, minlength=classes)
    errors = np.zeros(len(cohort.subjects))
    for subject, positions in by_subject(splits).items():
        labels = cohort.labels[cohort.span(subject)]
        of_subject = np.bincount(labels, minlength=classes)
        for split in (splits[position] for position in positions):
            known = of_subject if split.has_own_cases(cohort) else of_cohort
            training = known - np.bincount(labels[split.unseen], minlength=classes)
            is_commonest = training == training.max()
            errors[subject] += (1 - is_commonest[labels[split.held_out]] / is_commonest.sum()).sum()
    return errors


def _variances(wrong: np.ndarray, blocks: np.ndarray) -> tuple[float, float]:
    """Of the number of errors: as the blocks' spread shows it, and as it would be with independent cases."""
    error, count = wrong.mean(), blocks.max() + 1
    if count < 2:
        return 0.0, 0.0
    excess = np.bincount(blocks, wrong - error)
    return (excess**2).sum() * count / (count - 1), len(wrong) * error * (1 - error)


def error_intervals(cohort: Cohort, wrong: np.ndarray) -> np.ndarray:
    """(subjects, 2): a 95% interval for each subject's error. `wrong`, (cases,), is each case's over the seeds.

    It is Clopper and Pearson's, for the number of independent cases that the subject's blocks are worth (Korn and
    Graubard's method). A few blocks can agree by luck, so none counts for more than those of the whole cohort do.
    """
    spans = [cohort.span(subject) for subject in cohort.everyone]
    units = cohort.blocks if cohort.has_blocks else np.arange(len(wrong))
    blocks = [np.unique(units[span], return_inverse=True)[1] for span in spans]
    variances = np.array([_variances(wrong[span], own) for span, own in zip(spans, blocks, strict=True)])
    observed, independent = variances.T
    design_effects = observed / np.where(independent > 0, independent, np.inf)
    design_effects = np.maximum(design_effects, max(1, observed.sum() / (independent.sum() or np.inf)))

    block_counts = np.array([own.max() + 1 for own in blocks])
    few_blocks = (stdtrit(cohort.sizes - 1, 1 - LEVEL / 2) / stdtrit(block_counts - 1, 1 - LEVEL / 2)) ** 2
    # A single block has no spread to go by, and counts as one case.
    worth = np.where(block_counts > 1, cohort.sizes / design_effects * few_blocks, 1)
    errors = worth * [wrong[span].mean() for span in spans]
    lower = np.where(errors > 0, betaincinv(errors, worth - errors + 1, LEVEL / 2), 0)
    upper = np.where(errors < worth, betaincinv(errors + 1, worth - errors, 1 - LEVEL / 2), 1)
    return np.column_stack([lower, upper])
