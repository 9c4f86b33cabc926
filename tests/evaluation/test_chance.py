from dataclasses import replace

import numpy as np
import pytest
import samples
from scipy import stats
from sklearn import metrics

from mixedwood.evaluation.analyses.permutation import Permutation, shuffle_labels
from mixedwood.evaluation.chance import constant_guess_errors, error_intervals, share_following_errors
from mixedwood.evaluation.metrics import auc_of, balanced_accuracy_of, error_of, kappa_of
from mixedwood.evaluation.splitters.block import ByBlock
from mixedwood.forest.task import Task
from mixedwood.report.analyses.permutation import p_values
from mixedwood.strategies.individual import Individual


def drifting_noise(seed, design, subjects=4, blocks=8, size=6):
    """No signal. A block holds one class, a run of each, or cases in any order; each block or run has an offset."""
    rng, table = (
        np.random.default_rng(seed),
        samples.frame(seed, [blocks * size] * subjects, 2, signal=0, blocks=blocks),
    )
    stretch = np.arange(len(table)) // (size // 2 if design == "runs" else size)
    if design != "mixed":
        table["state"] = np.array(["a", "b"])[stretch % 2]
    table.iloc[:, 3:] += 2 * rng.normal(size=(stretch.max() + 1, 5))[stretch]
    return samples.cohort_of(table)


def test_the_metrics_are_scikit_learns():
    rng = np.random.default_rng(0)
    labels, votes = rng.choice(3, 200, p=[0.6, 0.3, 0.1]), rng.multinomial(4, [1 / 3] * 3, 200).astype(float)
    votes[np.arange(200), labels] += 1
    predicted, votes = votes.argmax(axis=1), votes / 5
    confusion = metrics.confusion_matrix(labels, predicted)
    assert error_of(confusion) == pytest.approx(np.mean(predicted != labels))
    assert balanced_accuracy_of(confusion) == pytest.approx(metrics.balanced_accuracy_score(labels, predicted))
    assert kappa_of(confusion) == pytest.approx(metrics.cohen_kappa_score(labels, predicted))
    assert auc_of(votes, labels) == pytest.approx(metrics.roc_auc_score(labels, votes, multi_class="ovr"))
    assert np.isnan(auc_of(votes, np.zeros(200, int))) and np.isnan(kappa_of(np.diag([5, 0])))


def test_where_a_block_holds_one_class_following_the_shares_is_worse_than_chance():
    cohort = drifting_noise(0, "one class")
    assert constant_guess_errors(cohort, knows_own_cases=True).tolist() == [24] * 4
    assert share_following_errors(cohort, ByBlock().splits(cohort)).tolist() == [48] * 4
    balanced = drifting_noise(0, "runs")
    assert share_following_errors(balanced, ByBlock().splits(balanced)).tolist() == [24] * 4
    patients = replace(cohort, labels=np.repeat([0, 0, 0, 1], 48))
    assert constant_guess_errors(patients, knows_own_cases=False).tolist() == [0, 0, 0, 48]


def test_a_subjects_interval_covers_their_error_though_blocks_err_together():
    rng, cohort = np.random.default_rng(0), samples.cohort(sizes=[60] * 300, blocks=6)
    wrong = (rng.random(18_000) < rng.beta(0.6, 1.4, 1800).repeat(10)).astype(float)
    lower, upper = error_intervals(cohort, wrong).T
    assert np.mean((lower < 0.3) & (upper > 0.3)) > 0.94
    lower, upper = error_intervals(replace(cohort, blocks=cohort.blocks[:0]), wrong).T
    assert np.mean((lower < 0.3) & (upper > 0.3)) < 0.8
    exact = stats.binomtest(int(wrong[:60].sum()), 60).proportion_ci()
    assert (lower[0], upper[0]) == pytest.approx(exact, abs=0.005)


@pytest.mark.parametrize("design", ["one class", "runs", "mixed"])
def test_a_shuffle_keeps_the_design(design):
    cohort = drifting_noise(0, design)
    shuffled = shuffle_labels(cohort, np.random.default_rng(0))
    assert (shuffled != cohort.labels).any()
    before, after = cohort.labels.reshape(4, 8, 6), shuffled.reshape(4, 8, 6)
    assert np.array_equal(np.sort(before.sum(axis=2)), np.sort(after.sum(axis=2)))
    if design != "mixed":
        assert not np.ptp(shuffled.reshape(-1, 3), axis=1).any()


def test_subjects_of_one_class_exchange_it():
    cohort = replace(samples.cohort(sizes=[6] * 10, classes=2), labels=np.repeat([0, 1], 30))
    shuffled = shuffle_labels(cohort, np.random.default_rng(0)).reshape(10, 6)
    assert not np.ptp(shuffled, axis=1).any() and shuffled.sum() == 30 and shuffled[:5].any()


@pytest.mark.slow
@pytest.mark.parametrize("design", ["one class", "runs", "mixed"])
def test_the_permutation_test_keeps_its_level_on_drifting_noise(design):
    found = []
    for seed in range(40):
        cohort = drifting_noise(seed, design)
        real, shuffled = (
            Permutation(seed=1).run(Task(cohort, 15, cell), Individual(), ByBlock()) for cell in (0, seed + 1)
        )
        found.append(p_values(np.array(real["balanced_accuracy"][0]), np.array(shuffled["balanced_accuracy"])))
    of_subjects = np.array(found)[:, 1:]
    assert stats.binomtest(int((of_subjects <= 0.05).sum()), 160, 0.05, alternative="greater").pvalue > 0.05
    assert 0.4 < np.mean(found) < 0.7
