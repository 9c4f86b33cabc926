import numpy as np
import pytest
from raw_files import read, waves, write_edf

ANNOTATED = "file,subject\na.edf,s"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_whole(blocks, trials):
    by_trial = blocks.reshape(trials, -1)
    assert (by_trial == by_trial[:, :1]).all()
    assert set(blocks) == set("1234")


@pytest.mark.parametrize("seconds", [0.5, 1, 2])
@pytest.mark.parametrize("states", ["xyxyxyx", "xxxxyyy"], ids=["alternating", "adjacent"])
@pytest.mark.parametrize("source", ["annotations", "manifest"])
def test_a_trial_stays_in_one_block(seconds, states, source):
    trials = [(4 * at, 4, state) for at, state in enumerate(states)]
    write_edf(data=waves(28), notes=trials)
    rows = "".join(f"a.edf,s,{onset},{duration},{state}\n" for onset, duration, state in trials)
    manifest = ANNOTATED if source == "annotations" else "file,subject,onset,duration,state\n" + rows
    assert_whole(read(manifest, segment_seconds=seconds).blocks, 7)


def test_no_segment_lies_across_trials_of_different_blocks():
    write_edf(data=waves(28), notes=[(7 * at, 7, "x") for at in range(4)])
    assert "".join(read(ANNOTATED).blocks) == "11223344"


def test_a_long_trial_among_many_stays_whole():
    write_edf(data=waves(180), notes=[(36 * at, 36, "xy"[at % 2]) for at in range(5)])
    assert_whole(read(ANNOTATED).blocks, 5)


def test_a_long_state_is_divided_while_trials_beside_it_are_not():
    write_edf(data=waves(48), notes=[(0, 33, "rest"), (33, 9, "x"), (42, 6, "y")])
    assert "".join(read(ANNOTATED).blocks) == "11112222333" + "444" + "44"


def test_the_only_trial_of_a_recording_stays_whole():
    write_edf(notes=[(4, 8, "x")])
    assert len(set(read(ANNOTATED, segment_seconds=1).blocks)) == 1


def test_trials_in_files_of_their_own_stay_whole():
    for trial in range(8):
        write_edf(f"{trial}.edf", data=waves(4, seed=trial))
    rows = "".join(f"{trial}.edf,s,{'xy'[trial % 2]}\n" for trial in range(8))
    found = read("file,subject,state\n" + rows, segment_seconds=1)
    assert found.blocks.tolist() == np.repeat(list("11223344"), 4).tolist()


def test_public_trials_stay_whole(public_data):
    options = {"folder": public_data / "edf", "segment_seconds": 1, "states": {"T1": "left", "T2": "right"}}
    assert_whole(read("file,subject\nS001R03.edf,s", **options).blocks, 15)
