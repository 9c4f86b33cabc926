"""Recordings as people save them: each gives the clean result, a note or an error."""

import re
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import edfio
import mne
import numpy as np
import pytest
from raw_files import ONE_FILE, read, waves, write_brainvision, write_edf

from mixedwood.errors import InputError
from mixedwood.features.jobs import read_recordings, recording_jobs, run_recording_jobs
from mixedwood.io.settings import Recordings

ANNOTATED = "file,subject\na.edf,s"
SCORED = "file,subject,hypnogram\na.edf,s,stages.csv"
BRAINVISION = ONE_FILE.replace("edf", "vhdr")
STATES = [(0, 12, "x"), (12, 12, "y")]
# Where the first channel's fields lie in the header of a file with two channels.
LABEL, UNIT, PHYSICAL_RANGE, DIGITAL_RANGE = 256, 448, (464, 480), (496, 512)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def overwrite(offset, content):
    with Path("a.edf").open("r+b") as stream:
        stream.seek(offset)
        stream.write(content)


def replace_in(name, old, new):
    content = Path(name).read_bytes()
    assert old in content
    Path(name).write_bytes(content.replace(old, new))


def write_stages(events):
    Path("stages.csv").write_text("onset,duration,state\n" + "".join("{},{},{}\n".format(*one) for one in events))


def jobs():
    return recording_jobs(Recordings(recordings="manifest.csv"), Path("results"))


@pytest.mark.parametrize("name", ["stages.csv", "stages.edf", "STAGES.EDF"])
def test_bad_spans_in_a_hypnogram_count(name):
    events = [*STATES, (15, 6, "BAD_movement")]
    write_edf(notes=events)
    expected = read(ANNOTATED)
    write_edf()
    if name == "stages.csv":
        write_stages(events)
    else:
        edfio.Edf([], annotations=[edfio.EdfAnnotation(*event) for event in events]).write(name)
    assert read(SCORED.replace("stages.csv", name)).digest == expected.digest


@pytest.mark.parametrize(
    "offset, field",
    [(UNIT, b"uV\0\0\0\0\0\0"), (UNIT, b"uV\0junk "), (UNIT, b"\x83\xcaV"), (LABEL, b"EEG T3".ljust(16, b"\0"))],
)
def test_header_fields_as_other_programs_write_them(offset, field):
    write_edf()
    expected = read().features
    overwrite(offset, field)
    assert read().features == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("real, named", [("a.bdf", "b.edf"), ("a.edf", "b.bdf")])
def test_the_first_bytes_tell_the_format(real, named):
    write_edf(real, notes=STATES)
    expected = read(f"file,subject\n{real},s")
    Path(real).rename(named)
    assert read(f"file,subject\n{named},s").digest == expected.digest


def test_only_the_segment_with_a_missing_sample_goes():
    write_brainvision()
    expected = np.delete(read(BRAINVISION).features, 3, axis=0)
    stored = np.fromfile("a.eeg", np.float32)
    stored[2 * 2600] = np.nan
    stored.tofile("a.eeg")
    found = read(BRAINVISION)
    assert found.features == pytest.approx(expected, rel=0.02)
    assert found.notes[1:] == ("Left out, 3 s in segments with missing samples: a.vhdr (3 s).",)


def test_no_segment_spans_a_biosemi_pause():
    samples = waves()
    samples[2500:] += 5000
    status = np.zeros(len(samples))
    status[[0, 2500]] = 1 << 16
    status[4000:4100] = 255  # a trigger
    whole_range = {"physical_range": (-(2**23), 2**23 - 1), "digital_range": (-(2**23), 2**23 - 1)}
    eeg = edfio.BdfSignal(samples, 250, label="O1", physical_dimension="uV")
    edfio.Bdf([eeg, edfio.BdfSignal(status, 250, label="Status", **whole_range)]).write("a.bdf")
    edfio.Bdf([eeg], annotations=[edfio.EdfAnnotation(10, 0, "boundary")]).write("b.bdf")
    found, expected = (read(ONE_FILE.replace("a.edf", name), channels=["O1"]) for name in ("a.bdf", "b.bdf"))
    assert found.digest == expected.digest and len(found.labels) == 3 + 4
    assert found.features.max() < 50  # the jump does not ring on either side


def test_an_annotation_that_runs_slightly_into_the_next_ends_there():
    write_edf(notes=[(3 * at, 3, state) for at, state in enumerate("xxyyxyxy")])
    expected = read(ANNOTATED)
    write_edf(notes=[(3 * at, 3.1, state) for at, state in enumerate("xxyyxyxy")])
    assert read(ANNOTATED).digest == expected.digest


def test_annotations_with_a_line_break_or_a_channel_are_read():
    write_edf(notes=[(0, 12, "eyes\nshut"), (12, 12, "open@@EEG T3"), (12, 12, "open@@EEG O1")])
    assert read(ANNOTATED).labels.tolist() == ["eyes shut"] * 4 + ["open"] * 4


def test_a_listed_state_is_not_taken_for_bad_time():
    write_edf(notes=[(0, 24, "badminton")])
    assert len(read(ANNOTATED, states={"badminton": "sport"}).labels) == 8


def test_keys_of_states_that_differ_in_letter_case_stay_apart():
    write_edf(notes=[(0, 12, "r"), (12, 12, "R")])
    assert read(ANNOTATED, states={"r": "rest", "R": "REM"}).labels.tolist() == ["rest"] * 4 + ["REM"] * 4


def test_all_labelled_time_is_accounted_for():
    samples = waves(48)
    samples[:750] = 0
    write_edf(data=samples, notes=[(9, 2, "BAD")])
    write_stages([(-1, 15, "x"), (14, 9, "y"), (20, 10, "x"), (30, 5, "other"), (35, 61, "y")])
    found = read(SCORED, states={"x": "x", "y": "y"})
    assert len(found.labels) == 11
    assert found.notes == (
        "The segments hold 33 s of the 97 s that are labelled.",
        "Left out, 1 s before the start of the recording: a.edf (1 s).",
        "Left out, 48 s past the end of the recording: a.edf (48 s).",
        "Left out, 5 s under annotations that are not in `states`: a.edf (5 s).",
        "Left out, 2 s marked as bad: a.edf (2 s).",
        "Left out, 3 s where two states or blocks overlap: a.edf (3 s).",
        "Left out, 2 s in remainders shorter than a segment: a.edf (2 s).",
        "Left out, 3 s in flat segments: a.edf (3 s).",
        "Annotations that are not in `states`: 'other'.",
        "A hypnogram runs past the end of its recording, so check that they belong together: "
        "a.edf (48 s, but stages.csv scores 96 s).",
    )


def test_time_in_gaps_and_outside_the_manifest_is_accounted_for():
    write_edf(notes=[(0, 94, "x")])
    replace_in("a.edf", b"EDF+C", b"EDF+D")
    for second in range(12, 24):
        replace_in("a.edf", b"+%d\x14\x14" % second, b"+%d\x14\x14" % (second + 70))
    assert read("file,subject,onset\na.edf,s,3").notes == (
        "The segments hold 21 s of the 94 s that are labelled.",
        "Left out, 70 s in gaps of the recording: a.edf (70 s).",
        "Left out, 3 s outside the manifest's onset and duration: a.edf (3 s).",
    )


def test_whoever_is_left_with_nothing_is_named_and_the_notes_stay_short():
    for subject in "abcdefgh":
        write_edf(f"{subject}_1.edf", data=waves(4))
    write_edf("a_2.edf", data=waves(2))
    write_edf("z_2.edf", data=waves(2))
    notes = read("file,state\n{subject}_1.edf,x\n{subject}_2.edf,y").notes
    assert notes[1].startswith("Left out, 12 s in remainders shorter than a segment: a_2.edf (2 s), z_2.edf (2 s)")
    assert notes[1].endswith("and 5 more.")
    assert notes[2:] == (
        "Recordings left with no segment: 'a_2.edf', 'z_2.edf'.",
        "Subjects left out, having no segment: 'z'.",
        "States left with no segment: 'y'.",
        "No file fits {subject}_1.edf for these subjects, who have others: 'z'.",
        "No file fits {subject}_2.edf for these subjects, who have others: 'b', 'c', 'd', 'e', 'f', 'g', 'h'.",
    )


def test_a_key_of_states_must_match_in_some_recording():
    write_edf("a.edf", notes=STATES)
    write_edf("b.edf", notes=[(0, 24, "x")])
    assert len(read("file\n{subject}.edf", states={"x": "x", "y": "y"}).labels) == 16
    with pytest.raises(InputError, match="matches 'REM'. The annotations are: 'x', 'y'."):
        read("file\n{subject}.edf", states={"x": "x", "REM": "y"})


def test_a_negative_duration_is_refused():
    write_edf()
    write_stages([(0, 12, "x"), (24, -12, "y")])
    with pytest.raises(InputError, match="stages.csv, row 3, column 'duration': '-12' is negative"):
        read(SCORED)


@pytest.mark.parametrize("offsets, kind", [(PHYSICAL_RANGE, "physical"), (DIGITAL_RANGE, "digital")])
def test_a_wanted_channel_with_no_range_is_refused(offsets, kind):
    write_edf()
    for offset in offsets:
        overwrite(offset, b"0       ")
    with pytest.raises(InputError, match=f"a.edf: the channel 'EEG T3' has no {kind} range"):
        read()
    assert len(read(channels=["O1"]).notes) == 1


def test_records_of_no_duration_are_refused_and_extra_records_are_noted():
    write_edf()
    overwrite(236, b"20      ")
    assert read().notes[1:] == ("More records are stored than the header says, and all are read: a.edf.",)
    overwrite(244, b"0       ")
    with pytest.raises(InputError, match="a.edf: its header gives its records no duration"):
        read()


@pytest.mark.parametrize(
    "damage, message",
    [
        (lambda: Path("a.vmrk").unlink(), "a.vhdr names the marker file a.vmrk, which is missing"),
        (lambda: Path("a.vmrk").write_text(""), "a.vhdr: its marker file is empty"),
        (lambda: replace_in("a.vhdr", b"NumberOfChannels=2", b"NumberOfChannels=1"), "lists more channels"),
    ],
)
def test_brainvision_files_that_mne_only_warns_of_are_refused(damage, message):
    write_brainvision()
    damage()
    with pytest.raises(InputError, match=re.escape(message)):
        read(BRAINVISION, channels=["T3"])


def test_a_marker_file_that_is_found_by_the_headers_name_is_noted_and_counts_as_content():
    write_brainvision()
    replace_in("a.vhdr", b"=a.vmrk", b"=old.vmrk")
    assert "'old.vmrk' not found; using 'a.vmrk'" in read(BRAINVISION).notes[1]
    before = jobs().keys()
    with Path("a.vmrk").open("a") as markers:
        markers.write("Mk1=Bad Interval,,1501,750,0\n")
    assert jobs().keys() != before


def test_an_unknown_warning_reaches_the_notes_through_the_jobs_output(monkeypatch):
    write_edf()
    overwrite(168, b"no date ")  # a harmless warning
    assert len(read().notes) == 1
    shutil.rmtree("results")
    read_annotations = mne.read_annotations

    def warn_and_read(path, **options):
        warnings.warn("Something\nnew", RuntimeWarning, stacklevel=1)
        return read_annotations(path, **options)

    with monkeypatch.context() as patch:
        patch.setattr(mne, "read_annotations", warn_and_read)
        run_recording_jobs(jobs())
    assert read_recordings(jobs(), []).notes[1:] == ('MNE warns "Something new": a.edf.',)


@pytest.mark.parametrize("pattern", ["{folder}/{subject}/{subject}.edf", "./{subject}/{subject}.edf"])
def test_a_pattern_may_be_any_path(tmp_path, pattern):
    for subject in ("p", "q"):
        Path(subject).mkdir()
        write_edf(f"{subject}/{subject}.edf")
    assert set(read("file,state\n" + pattern.replace("{folder}", str(tmp_path)) + ",x").subjects) == {"p", "q"}


def test_a_pattern_beside_a_subject_stands_for_that_subject():
    write_edf("p.edf")
    write_edf("q.edf")
    found = read("file,subject,state\n{subject}.edf,p,x\n{subject}.edf,q,y")
    assert set(zip(found.subjects, found.labels, strict=True)) == {("p", "x"), ("q", "y")}


def test_listing_the_jobs_imports_nothing_slow():
    write_edf()
    Path("manifest.csv").write_text(ONE_FILE)
    code = """
import sys
from pathlib import Path
from mixedwood.features.jobs import recording_jobs
from mixedwood.io.settings import Recordings
recording_jobs(Recordings(recordings="manifest.csv"), Path("results"))
assert not {"mne", "statsmodels", "scipy.signal"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
