"""What guessing would give, whether a method does better, and how sure one subject's error is."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betaincinv, ndtr, stdtrit

from mixedwood.data.cohort import Cohort
from mixedwood.data.groups import number_groups
from mixedwood.data.splits import Split
from mixedwood.evaluation.metrics import HeldOut, Metric, Scores, credit_by_class
from mixedwood.evaluation.shuffles import Shuffler
from mixedwood.evaluation.statistics import LEVEL, step_down

Results = dict[str, Any]  # of an analysis, as its cell has them
SHUFFLES, DRAWS = 200, 4000
FEWEST_SHUFFLES = 19  # with fewer, a permutation test cannot reach LEVEL
PERMUTATION_COLUMNS = ["restriction", "subject", "error", "shuffled_error", "balanced_accuracy", "shuffles", "p_value"]
PERMUTATION_COLUMNS += ["score", "shuffled_score"]
MOST_BLOCKS = 1000  # these are enough to tell how blocks vary
USUAL_BLOCKS = 4  # the cohort's spread between blocks counts as this many of a subject's own
VALUES_AT_ONCE = 2_000_000
# If one case helps to predict another, that one helps it back. Each lucky pair thus counts twice in a cross-validated
# error, which doubles its variance beyond what shuffling the labels under fixed predictions shows.
LEAST_INFLATION = 2
MOST_UNDERRATED = 4  # in a lucky study few blocks lie below the shuffles, and may understate the variance this much
GOOD = 0.8  # good predictions go this share of the way from chance to no error


def _certain_of(cohort: Cohort, fold: np.ndarray, predicted: np.ndarray) -> HeldOut:
    """These (rows, cases) classes, with all the votes."""
    return HeldOut(fold, predicted, np.eye(len(cohort.classes))[predicted], np.full(predicted.shape, np.nan))


def constant_guess(cohort: Cohort, fold: np.ndarray, metric: Metric, knows_own_cases: bool) -> Scores:
    """The scores of always naming one class: the one that does best for each subject, or else for the cohort."""
    guesses = (_certain_of(cohort, fold, np.full((1, len(fold)), label)) for label in range(len(cohort.classes)))
    scores = [metric.scores(cohort, guess).mean() for guess in guesses]
    errors, overall = np.array([one.errors for one in scores]), np.array([one.overall for one in scores]).round(12)
    best = errors.min(axis=0) if knows_own_cases else errors[overall == overall.min()].mean(axis=0)
    return Scores(best, scores[0].weights)


class ChanceTests(NamedTuple):
    """The cohort comes first, and then each subject."""

    p_values: np.ndarray  # (1 + subjects, methods) corrected for the methods
    has_power: np.ndarray  # (1 + subjects,) whether good predictions would pass


def _labellings(cohort: Cohort) -> Iterator[np.ndarray]:
    """(rows, cases) at a time: the real labels, and then shuffled ones."""
    shuffler, rng = Shuffler(cohort), np.random.default_rng(0)
    yield cohort.labels[None]
    step = max(1, VALUES_AT_ONCE // len(cohort.labels))
    for first in range(0, SHUFFLES, step):
        yield np.array([shuffler.draw(rng) for _ in range(min(step, SHUFFLES - first))])


def _shuffled_errors(
    cohort: Cohort, metric: Metric, predictions: Sequence[HeldOut], blocks: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each labelling and method, the errors of the cohort and its subjects, and then the credit missed by block.

    The shapes are (1 + shuffles, 1 + subjects, methods) and (1 + shuffles, blocks, methods).
    """
    credits = [metric.credit(cohort, one).mean(axis=0, keepdims=True) for one in predictions]
    errors, by_block = [], []
    for labels in _labellings(cohort):
        errors.append(
            np.dstack([metric.against(cohort, predictions[0].fold, one, labels).with_cohort() for one in credits])
        )
        by_block.append(np.dstack([-credit_by_class(one, labels, blocks)[1].sum(axis=-1) for one in credits]))
    return np.concatenate(errors), np.concatenate(by_block)


def _gains(errors: np.ndarray, of_luck: np.ndarray) -> np.ndarray:
    """How far errors lie below the mean of `of_luck` along its first axis, in its standard deviations.

    The gain is 0 where luck makes no difference, or where an error has no meaning.
    """
    luck = np.ma.masked_invalid(of_luck)
    mean, spread = luck.mean(axis=0).filled(np.nan), luck.std(axis=0).filled(0)
    return np.nan_to_num((mean - errors) / np.where(spread > 1e-9, spread, np.inf))


def _inflation(gains: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """(methods,) how many times the shuffles' variance luck has. `gains` is (blocks, methods), by `owners`.

    Cases may resemble each other in ways that the blocks and runs do not show. Blocks then lie far below the shuffles,
    which no signal explains. How far a subject's blocks lie apart is a steadier measure, but a signal may vary too, so
    it counts only as far as some blocks lie below.
    """
    from_below = 2 * (gains.clip(max=0) ** 2).mean(axis=0)  # on noise, half of the blocks are below
    steps = np.diff(gains, axis=0)[np.diff(owners) == 0]
    from_steps = (steps**2).sum(axis=0) / (2 * max(len(steps), 1))
    return LEAST_INFLATION * np.maximum(1, from_steps.clip(from_below, MOST_UNDERRATED * from_below))


def against_shuffled_labels(
    cohort: Cohort, metric: Metric, predictions: Sequence[HeldOut], chance: Scores
) -> ChanceTests:
    """Set each method's predictions, as they are, against labels that are shuffled as the design allows."""
    blocks = number_groups(cohort.subject_of_case, cohort.blocks) if cohort.has_blocks else cohort.subject_of_case
    owners = cohort.subject_of_case[np.unique(blocks, return_index=True)[1]]
    perfect = _certain_of(cohort, predictions[0].fold, cohort.labels[None])
    errors, by_block = _shuffled_errors(cohort, metric, [*predictions, perfect], blocks.clip(max=MOST_BLOCKS))
    gains = _gains(errors, errors[1:])
    inflation = _inflation(_gains(by_block[0], by_block[1:])[:MOST_BLOCKS], owners[:MOST_BLOCKS])
    inflation[-1] = inflation[:-1].min()  # perfect predictions are judged as the others would be
    # A method must also beat a constant guess, which may do better than its shuffles.
    at_chance = _gains(chance.with_cohort()[:, None], errors[1:])
    observed = (gains[0] - at_chance.clip(min=0)) / np.sqrt(inflation)

    # Gaussian draws that go together as the methods' shuffled errors do. They reach further into the tail.
    mixing = np.random.default_rng(0).normal(size=(DRAWS, SHUFFLES)) / np.sqrt(SHUFFLES)
    p_values = []
    for real, shuffled in zip(observed[:, :-1], gains[1:, :, :-1].swapaxes(0, 1), strict=True):
        p_values.append(np.where(real > 0, step_down(np.vstack([real, mixing @ shuffled])), 1))
    # It would mislead to say that nothing is shown for a person for whom only perfect predictions could be.
    has_power = ndtr(-GOOD * observed[:, -1]) <= LEVEL / 2
    has_power[0] = ndtr(-observed[0, -1]) <= LEVEL
    return ChanceTests(np.array(p_values), has_power)


def permutation_table(
    real: Mapping[str, Results], shuffled: Mapping[str, Mapping[int, Results]], shuffles: int
) -> pd.DataFrame:
    """Exact p-values, corrected for the methods, from each restriction's results with real and with shuffled labels.

    The latter are its cells of the permutation test, by seed. In a partial report, only those that all have count.
    """
    names = [name for name in shuffled if name in real]
    seeds = sorted(set.intersection(*(set(shuffled[name]) for name in names))) if names else []
    if not seeds:
        return pd.DataFrame(columns=PERMUTATION_COLUMNS)

    def joined(part: str) -> np.ndarray:
        """(1 + shuffles, 1 + subjects, restrictions)"""
        rows = [real[name][part] + [row for seed in seeds for row in shuffled[name][seed][part]] for name in names]
        return np.moveaxis(np.array(rows, float), 0, -1)[: 1 + shuffles]

    errors, accuracies, scores = joined("error"), joined("balanced_accuracy"), joined("score")
    # A subject's score may have no meaning under some shuffle, as their AUC where no fold has two classes.
    shuffled_errors, shuffled_scores = (
        np.ma.masked_invalid(one[1:]).mean(axis=0).filled(np.nan) for one in (errors, scores)
    )
    gains = _gains(scores, scores)
    p_values = np.array([step_down(of_one) for of_one in gains.swapaxes(0, 1)])
    rows = []
    for at, name in enumerate(names):
        for place, subject in enumerate([None, *real[name]["subjects"]]):
            plain = errors[0, place, at], shuffled_errors[place, at], accuracies[0, place, at]
            test = len(errors) - 1, p_values[place, at], scores[0, place, at], shuffled_scores[place, at]
            rows.append((name, subject, *plain, *test))
    return pd.DataFrame(rows, columns=PERMUTATION_COLUMNS)


def share_following_errors(cohort: Cohort, splits: Sequence[Split]) -> np.ndarray:
    """(subjects,) the number of errors of naming the commonest class of each split's training cases.

    Holding out a single case leaves its class the rarer. A learner with nothing to go by but the shares of the classes
    then does worse than a constant guess, and at worst as badly as this.
    """
    errors = np.zeros(len(cohort.subjects))
    for split in splits:
        training = split.training_counts(cohort)
        if not training.any():
            unseen = np.bincount(cohort.labels[split.unseen_cases(cohort)], minlength=len(cohort.classes))
            training = cohort.class_counts.sum(axis=0) - unseen
        is_commonest = training == training.max()
        chances_of_being_right = is_commonest[cohort.labels[split.held_out_cases(cohort)]] / is_commonest.sum()
        errors[split.subject] += (1 - chances_of_being_right).sum()
    return errors


def _variances(wrong: np.ndarray, blocks: np.ndarray) -> tuple[float, float]:
    """The variance of the number of errors as the blocks' spread shows it, and as independent cases would give."""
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
    block_counts = np.array([own.max() + 1 for own in blocks])
    own_effects = observed / np.where(independent > 0, independent, np.inf)
    usual = max(1, observed.sum() / (independent.sum() or np.inf))
    # A few blocks can also differ by luck, so what they show is drawn towards what is usual.
    design_effects = usual + (own_effects - usual).clip(min=0) * (block_counts - 1) / (block_counts - 1 + USUAL_BLOCKS)

    # Everyone's blocks have a say in the spread, so all of them count towards how well it is known.
    freedom = np.minimum(cohort.sizes - 1, (block_counts - 1).sum())
    few_blocks = (stdtrit(cohort.sizes - 1, 1 - LEVEL / 2) / stdtrit(freedom, 1 - LEVEL / 2)) ** 2
    # A single block has no spread to go by, and counts as one case.
    worth = np.where(block_counts > 1, cohort.sizes / design_effects * few_blocks, 1)
    errors = worth * [wrong[span].mean() for span in spans]
    lower = np.where(errors > 0, betaincinv(errors, worth - errors + 1, LEVEL / 2), 0)
    upper = np.where(errors < worth, betaincinv(errors + 1, worth - errors, 1 - LEVEL / 2), 1)
    return np.column_stack([lower, upper])
