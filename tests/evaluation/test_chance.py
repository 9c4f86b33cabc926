from dataclasses import replace

import numpy as np
import pytest
import samples
from scipy import stats

from mixedwood.evaluation.chance import constant_guess, error_intervals, share_following_errors
from mixedwood.evaluation.metrics import BALANCED_ERROR, ERROR
from mixedwood.evaluation.shuffles import Shuffler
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


def test_following_the_shares_is_at_chance_by_block_and_worse_by_case():
    for design in ("one class", "runs"):
        cohort = drifting_noise(0, design)
        assert constant_guess(cohort, cohort.subject_of_case, ERROR, True).errors.tolist() == [0.5] * 4
        assert share_following_errors(cohort, samples.splits_of(cohort, "block")).tolist() == [24] * 4
        assert share_following_errors(cohort, samples.splits_of(cohort, "case")).tolist() == [48] * 4
    patients = replace(cohort, labels=np.repeat([0, 0, 0, 1], 48))
    assert constant_guess(patients, cohort.subject_of_case, ERROR, False).errors.tolist() == [0, 0, 0, 1]
    assert constant_guess(patients, cohort.subject_of_case, BALANCED_ERROR, False).overall == 0.5


def test_two_blocks_each_give_a_useful_interval_among_enough_subjects():
    cohort = samples.cohort(sizes=[64] * 12, blocks=2)
    lower, upper = error_intervals(cohort, (np.random.default_rng(0).random(768) < 0.13).astype(float)).T
    assert upper.max() < 0.5 and np.mean((lower < 0.13) & (upper > 0.13)) > 0.9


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
    shuffled = Shuffler(cohort).draw(np.random.default_rng(0))
    assert (shuffled != cohort.labels).any()
    before, after = cohort.labels.reshape(4, 8, 6), shuffled.reshape(4, 8, 6)
    assert np.array_equal(np.sort(before.sum(axis=2)), np.sort(after.sum(axis=2)))
    if design != "mixed":
        assert not np.ptp(shuffled.reshape(-1, 3), axis=1).any()


def test_subjects_of_one_class_exchange_it():
    cohort = replace(samples.cohort(sizes=[6] * 10, classes=2), labels=np.repeat([0, 1], 30))
    shuffled = Shuffler(cohort).draw(np.random.default_rng(0)).reshape(10, 6)
    assert not np.ptp(shuffled, axis=1).any() and shuffled.sum() == 30 and shuffled[:5].any()


@pytest.mark.slow
@pytest.mark.parametrize("design", ["one class", "runs", "mixed"])
def test_the_permutation_test_keeps_its_level_on_drifting_noise(design):
    found = []
    for seed in range(40):
        cohort = drifting_noise(seed, design)
        found.append(samples.permutation_test(cohort, Individual(), seed + 1)["p_value"])
    of_subjects = np.array(found)[:, 1:]
    assert stats.binomtest(int((of_subjects <= 0.05).sum()), 160, 0.05, alternative="greater").pvalue > 0.05
    assert 0.4 < np.mean(found) < 0.7
