"""The place in time of blocks and cases."""

from dataclasses import replace

import numpy as np
import pytest
import samples
from hypothesis import given
from hypothesis import strategies as st

from mixedwood.data.groups import number_in_time


@pytest.mark.parametrize(
    "listed, in_time",
    [
        ("1 10 2", "1 2 10"),
        ("1.5 -2 1.25 -10", "-10 -2 1.25 1.5"),
        ("run10 run2 run01", "run01 run2 run10"),
        ("ses-2_run-1 ses-1_run-10 ses-1_run-2", "ses-1_run-2 ses-1_run-10 ses-2_run-1"),
        ("2026-02-01 2025-12-24", "2025-12-24 2026-02-01"),
        ("pre post follow-up", "pre post follow-up"),
        ("rest2 task1 rest3", "rest2 task1 rest3"),
        ("24/12/2025 01/02/2026", "24/12/2025 01/02/2026"),
    ],
)
def test_blocks_go_by_their_numbers_or_else_as_they_come(listed, in_time):
    names = listed.split() * 2
    assert number_in_time(np.array(names)).tolist() == [in_time.split().index(name) for name in names]


@given(st.permutations(range(48)))
def test_numbered_blocks_keep_their_order_however_the_rows_are_sorted(rows):
    cohort = samples.cohort_of(samples.frame(sizes=[24, 24], blocks=12).iloc[rows])
    assert cohort.block_order.tolist() == cohort.blocks.astype(int).tolist()
    for own in map(cohort.span, cohort.everyone):
        assert (
            np.argsort(cohort.time_order[own]).tolist() == np.argsort(cohort.block_order[own], kind="stable").tolist()
        )


def test_known_times_order_the_cases_and_blocks_that_have_no_numbers():
    onsets = np.array([3.0, 0, 2, 1])
    places = {
        "blocks": np.array(["late", "early"] * 2),
        "recordings": np.zeros(4, int),
        "times": onsets[:, None] + [0, 1],
    }
    cohort = replace(samples.cohort(sizes=[4]), **places)
    assert cohort.time_order.tolist() == onsets.tolist() and cohort.block_order.tolist() == [1, 0, 1, 0]


def test_a_recording_stays_whole_in_time():
    cohort = replace(samples.cohort(sizes=[4]), recordings=np.array([0, 0, 1, 1]))
    assert replace(cohort, blocks=np.array(["1", "2", "1", "2"])).time_order.tolist() == [0, 1, 2, 3]
    assert replace(cohort, blocks=np.array(["10", "10", "2", "2"])).time_order.tolist() == [2, 3, 0, 1]
