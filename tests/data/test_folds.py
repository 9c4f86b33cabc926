"""Folds whose training cases say nothing of what they hold out."""

from dataclasses import replace

import numpy as np
import pytest
import samples
from hypothesis import given
from hypothesis import strategies as st

from mixedwood.data.copies import find_originals
from mixedwood.data.folds import even_folds
from mixedwood.data.splits import leave_blocks_out
from mixedwood.evaluation.analyses.calibration import FewLabels
from mixedwood.evaluation.splitters.block import ByBlock
from mixedwood.evaluation.splitters.subject import BySubject


def folds_of(*blocks):
    """Each block is its number of cases of each class. Gives each fold's blocks, and its training cases by block."""
    counts = np.array(blocks)
    units, labels = (np.repeat(index.ravel(), counts.ravel()) for index in np.indices(counts.shape))
    folds = even_folds(labels, units)
    assert sorted(np.concatenate([fold.held_out for fold in folds])) == list(range(len(labels)))
    training = np.tile(counts, (len(folds), 1, 1))
    for kept, fold in zip(training, folds, strict=True):
        assert set(fold.held_out) <= set(fold.unseen)
        np.subtract.at(kept, (units[fold.unseen], labels[fold.unseen]), 1)
    return [fold.units.tolist() for fold in folds], training


@pytest.mark.parametrize("blocks", [[(5, 5)] * 3, [(9, 1), (18, 2), (27, 3)], [(7, 8), (8, 7), (7, 8)]])
def test_sound_folds_stay_as_they_are(blocks):
    held_out, training = folds_of(*blocks)
    assert held_out == [[0], [1], [2]]
    assert training.sum(axis=1).tolist() == (np.sum(blocks, axis=0) - blocks).tolist()


def test_blocks_of_one_class_go_out_one_of_each_class_and_nothing_more():
    held_out, training = folds_of((4, 0), (4, 0), (0, 4), (0, 4))
    assert held_out == [[0, 2], [1, 3]] and training.sum(axis=1).tolist() == [[4, 4]] * 2


def test_a_class_with_fewer_blocks_gives_one_up_again():
    held_out, training = folds_of((4, 0), (0, 4), (4, 0), (0, 4), (4, 0))
    assert held_out == [[0, 1], [2, 3], [4]] and training.sum(axis=1).tolist() == [[8, 4]] * 3


def test_leaning_blocks_lose_as_few_cases_as_it_takes_and_then_lean_both_ways_alike():
    _, training = folds_of((8, 2), (2, 8), (8, 2), (2, 8))
    assert all(sorted(map(tuple, fold)) == [(0, 0), (2, 2), (2, 8), (8, 2)] for fold in training)


@given(st.lists(st.tuples(*[st.integers(0, 30)] * 3).filter(any), min_size=2, max_size=7))
def test_a_guess_by_any_folds_training_shares_is_at_chance(blocks):
    held_out, training = folds_of(*blocks)
    counts = training.sum(axis=1)
    predicted = np.array([np.array(blocks)[units].sum(axis=0) for units in held_out])
    if counts.any():
        present = predicted.sum(axis=0) > 0
        recalls = (counts / counts.sum(axis=1, keepdims=True) * predicted).sum(axis=0)[present] / predicted.sum(axis=0)[
            present
        ]
        # What is left comes from rounding to whole cases.
        assert abs(recalls.mean() - 1 / present.sum()) < 0.003 + 0.5 / counts.sum(axis=1).min()


def test_patients_are_held_out_with_controls_and_every_fold_learns_from_as_many():
    cohort = replace(samples.cohort(sizes=[4] * 7, classes=2), labels=np.repeat([0, 0, 0, 0, 1, 1, 1], 4))
    splits = BySubject().splits(cohort)
    assert [split.subject for split in splits] == list(range(7))
    assert {tuple(np.bincount(np.delete(cohort.labels, split.unseen_cases(cohort)))) for split in splits} == {(12, 8)}


def test_subjects_with_like_shares_are_held_out_alone():
    cohort = replace(samples.cohort(sizes=[6, 9, 12], classes=2), labels=np.arange(27) % 3 // 2)
    assert all(split.is_plain for split in BySubject().splits(cohort))


def test_a_subjects_calibration_draws_all_have_the_same_counts():
    cohort = samples.cohort(sizes=[40], blocks=4)
    assert len({tuple(split.training_counts(cohort)) for split in FewLabels(ByBlock(), 9, 1).splits(cohort)}) == 1


@given(st.lists(st.integers(0, 60), min_size=12, max_size=12), st.integers(1, 9))
def test_exactly_the_cases_that_share_time_with_a_held_out_one_are_kept_from_training(starts, length):
    times = np.array(starts, float)[:, None] + [0, length]
    cohort = replace(samples.cohort(sizes=[12]), labels=np.zeros(12, int), times=times)
    splits = leave_blocks_out(cohort, 0)
    overlaps = np.array([(np.abs(times[:, :1] - times[split.held_out, 0]) < length).any(axis=1) for split in splits])
    overlaps |= overlaps.all(axis=1).any()  # a class that one fold cannot learn, none may
    assert [split.unseen.tolist() for split in splits] == [np.flatnonzero(one).tolist() for one in overlaps]


def test_copies_are_told_from_rows_that_are_equal_by_luck_or_blank():
    rng = np.random.default_rng(0)
    fine, coarse = rng.normal(size=(200, 3)), rng.integers(3, size=(200, 6)).astype(float)
    fine[[5, 6]], fine[90] = 0, fine[10]
    assert np.flatnonzero(find_originals(fine) != np.arange(200)).tolist() == [90] and find_originals(fine)[90] == 10
    assert len(np.unique(coarse, axis=0)) < 190 and find_originals(coarse).tolist() == list(range(200))
    assert find_originals(np.tile(fine[20:80], (2, 1))).tolist() == list(range(60)) * 2
