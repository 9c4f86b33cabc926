"""Designs that once gave a false result, from the table to the page."""

import html
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import samples
from raw_files import GRID, noise_raw, save_fif

from mixedwood import jackknife
from mixedwood.cli import main
from mixedwood.data.validation import validate
from mixedwood.errors import InputError
from mixedwood.report.data_files import write_data_summary
from mixedwood.report.text.data_summary import describe_data
from mixedwood.study.config import Config, read_config
from mixedwood.study.study import Study

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("unrendered")]

FIRST = {name: {"strategy": name} for name in ("individual", "ensemble", "lda")}
POOLED = {name: {"strategy": name} for name in ("individual", "global", "hierarchical", "pooled_lda")}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def text_of(page):
    return " ".join(re.sub(r"<[^>]*>", " ", page).split())


def table_named(name):
    return pd.read_csv(f"results/tables/{name}.csv")


def noise(labels, subjects=12, features=8, blocks=4):
    """Every subject has these labels."""
    table = samples.frame(sizes=[len(labels)] * subjects, features=features, signal=0, blocks=blocks)
    return table.assign(state=list(labels) * subjects)


def study_of(table, data=None, **config):
    table.to_csv("table.csv", index=False)
    return Study(validate(Config, GRID | {"data": {"table": "table.csv"} | (data or {})} | config))


def patients(signal=0.0):
    table = noise("x" * 8, subjects=24)
    table["state"] = np.where(table.index // 8 % 2, "patient", "control")
    table.iloc[:, 3:] += 2 * np.random.default_rng(0).normal(size=(24, 8)).repeat(8, axis=0)
    table.iloc[:, 3:] += signal * (table["state"] == "patient").to_numpy()[:, None]
    return table


@pytest.mark.parametrize("labels", [("a" * 10 + "b" * 10) * 2, ("a" * 8 + "bbaa" + "b" * 8) * 2], ids=["pure", "8:2"])
def test_blocks_that_lean_to_one_class_give_chance_on_noise(run, labels):
    page = run(noise(labels, features=62), restrictions=FIRST, forest_sizes=[100], seeds=1)
    assert "Rely on none" in page and table_named("summary")["mean_error"].between(0.43, 0.57).all()
    assert table_named("pairs")["p_value"].min() > 0.05
    assert "held out together" in page or "20% of the training cases were left out" in page


@pytest.mark.parametrize("metric, title", [({}, "balanced error"), ({"metric": "auc"}, "ranking error")])
def test_unequal_classes_are_judged_by_the_metric_everywhere(run, metric, title):
    analyses = {"calibration": [2, 4], "permutations": 19, "importance": True}
    table = samples.rare_targets(subjects=8)
    text = text_of(run(table, restrictions=POOLED, forest_sizes=[50], seeds=1, **metric, **analyses))
    summary = table_named("summary").set_index("restriction")
    scores = 1 - summary["auc"] if metric else summary["balanced_error"]
    best = re.search(r"(?:Use (\w+)\.|(\w+) did best)", text)
    assert summary["score"].to_numpy() == pytest.approx(scores) and summary["balanced_error"].max() < 0.35
    assert (
        f"Its {title}" in text and f" is {scores[best[1] or best[2]]:.1%} (" in text and "below chance, 50.0%" in text
    )
    assert ("because the classes are unequal" in text) == (not metric) and ("(an AUC of 0.8" in text) == bool(metric)
    assert (
        re.search("A method clearly beats chance for [678] of 8 subjects", text)
        and f"Held-out {title}" in Path("results/tables/summary.md").read_text()
    )

    pairs, chance, shuffled = map(table_named, ["pairs", "chance", "permutation"])
    assert pairs["difference"].to_numpy() == pytest.approx(
        scores[pairs["restriction"]].to_numpy() - scores[pairs["baseline"]].to_numpy()
    )
    assert chance["p_value"].tolist() == shuffled["p_value"].tolist() and chance["score"].to_numpy() == pytest.approx(
        shuffled["score"]
    )
    assert table_named("calibration")["score"].max() < 0.48

    data = table.iloc[:, 3:], table["state"], table["subject"]
    cases = jackknife(*data, blocks=table["block"], strategy="individual", n_estimators=50, random_state=1)
    assert cases["error"].mean() == pytest.approx(summary["mean_error"]["individual"])
    assert cases.attrs == {"hold_out": "block", "metric": "balanced_error", "views": ["features"]}


@pytest.mark.parametrize("subjects", [1, 3, 8])
@pytest.mark.parametrize("metric", [{}, {"metric": "error"}])
def test_a_constant_guess_is_never_advised(run, subjects, metric):
    page = run(samples.rare_targets(subjects=subjects, signal=0), restrictions=FIRST, seeds=1, **metric)
    assert "Rely on none" in page and not re.search(r"Keep |Use |as a lead", text_of(page))


def test_random_diagnoses_are_at_chance_and_true_ones_are_found(run):
    page = run(patients(), restrictions=POOLED, seeds=1, importance=True, permutations=19)
    summary = table_named("summary")
    assert set(summary["hold_out"]) == {"subject"} and summary["mean_error"].between(0.3, 0.7).all()
    assert (
        "Rely on none" in page
        and "The class goes with the person" in page
        and "No channel or band clearly matters" in page
    )
    assert "No subject can be tested" in text_of(page)
    assert "Rely on none" not in run(patients(signal=3), restrictions=POOLED, seeds=1)
    assert table_named("summary")["mean_error"].max() < 0.2


@pytest.mark.parametrize(
    "asked", [{"hold_out": "block"}, {"hold_out": "case"}, {"calibration": [1]}, {"restrictions": GRID["restrictions"]}]
)
def test_anything_else_of_patients_and_controls_is_refused(asked):
    with pytest.raises(InputError, match="class goes with the person"):
        study_of(patients(), **{"restrictions": POOLED} | asked)


def test_a_diagnosis_and_a_task_in_one_study_are_each_held_out_in_their_own_way(run):
    table = patients()
    table["state"] += np.where(table.index % 2, " task", " rest")
    problems = {"diagnosis": ["control rest", "patient rest"], "task": ["control rest", "control task"]}
    page = run(table, restrictions=POOLED, problems=problems, seeds=1)
    summary = table_named("summary").groupby("problem")
    assert summary["hold_out"].first().to_dict() == {"diagnosis": "subject", "task": "block"}
    assert summary.size().tolist() == [3, 4] and "For control rest vs patient rest: The class goes with" in page


def test_the_first_config_for_patients_compares_methods_and_its_model_is_for_new_people(capsys):
    patients(signal=3).to_csv("table.csv", index=False)
    main(["init", ".", "--from", "table.csv"])
    assert len(Study(read_config()).methods["all"]) == 3
    main(["fit", "--restriction", "ensemble", "-o", "model.npz"])
    main(["predict", "model.npz", "table.csv"])
    assert "went by the other subjects" in capsys.readouterr().out


def test_copies_are_kept_from_training_or_refused():
    table = noise("ab" * 20)
    copied = pd.concat([table, table.assign(block=(table["block"].astype(int) + 1) % 4)]).astype({"block": str})
    data = copied.iloc[:, 3:], copied["state"], copied["subject"]
    assert jackknife(*data, blocks=copied["block"], strategy="individual", random_state=1)["error"].mean() > 0.42
    with pytest.raises(InputError, match="Segments 1 and 481 of the data have identical features.*hold out blocks"):
        jackknife(*data)
    twice = pd.concat([table, table.query("subject == 's3'").assign(subject="again")])
    with pytest.raises(InputError, match="different subjects, 'again', 's3'"):
        study_of(twice)


ONSETS = {
    "through the table": lambda table: 2.5 * table.index,
    "by subject, uneven": lambda table: (table["f0"] ** 2).groupby(table["subject"]).cumsum(),
    "by trial": lambda table: table.groupby("subject").cumcount() // 4,
}


@pytest.mark.parametrize("kind", ONSETS)
def test_a_column_of_times_in_a_table_sorted_by_state_is_refused(kind):
    table = noise("a" * 20 + "b" * 20, blocks=0)
    table["t"] = ONSETS[kind](table)
    for rows in (table, table.sample(frac=1, random_state=0))[: 2 if kind == "through the table" else 1]:
        with pytest.raises(InputError, match="column 't' runs on like a time.*`ignore`"):
            study_of(rows)
    with pytest.raises(InputError, match="column 't'"):
        jackknife(table.iloc[:, 2:], table["state"], table["subject"])
    assert study_of(table, {"ignore": ["t"]}).cells
    # Where it says nothing of the class it does no harm, and a feature that only tells the classes apart is no time.
    assert study_of(table.assign(state=list("ab" * 240))).cells
    assert study_of(table.assign(t=1.0 * (table["state"] == "b"))).cells


def overlaps(study):
    """How many training cases share samples with a held-out one."""
    design, count = study.designs["all"], 0
    starts, ends = design.cohort.times.T
    for split in design.splits:
        training, held_out = split.training_cases(design.cohort)[:, None], split.held_out_cases(design.cohort)
        count += ((starts[training] < ends[held_out]) & (starts[held_out] < ends[training])).any(axis=1).sum()
    return count


def test_windows_that_share_samples_are_kept_from_training_also_in_the_saved_table():
    cues = [(1 + 0.5 * at, 0, "xy"[at // 3 % 2]) for at in range(48)]
    save_fif(noise_raw(seconds=30, notes=cues))
    Path("manifest.csv").write_text("file,subject\na_raw.fif,s")
    config = GRID | {"data": {"recordings": "manifest.csv", "window": [0, 2]}}
    study = Study(validate(Config, config))
    assert overlaps(study) == 0 and "or shared samples with it, were left out (12% of them)" in describe_data(study)
    with pytest.raises(InputError, match="Windows overlap.*'block'"):
        Study(validate(Config, config | {"hold_out": "case"}))

    write_data_summary(study)
    saved = Study(validate(Config, GRID | {"data": {"table": "results/tables/segments.csv"}, "results": "again"}))
    timed = table_named("segments").assign(onset=study.segments.times[:, 0], duration=2)
    for other in (saved, study_of(timed, {"ignore": ["onset", "duration"]})):
        assert other.designs["all"].settings == study.designs["all"].settings
    unread = study_of(timed.assign(onset="noon"), {"ignore": ["onset", "duration"]})
    assert "cannot be checked for overlap. table.csv, row 2, column 'onset'" in describe_data(unread)
    table_named("segments")[1:].to_csv("results/tables/segments.csv", index=False)
    with pytest.raises(InputError, match="share samples, and its rows have changed"):
        Study(saved.config)


def test_where_each_state_is_one_recording_the_verdict_says_so(run):
    table = noise("a" * 20 + "b" * 20).assign(block=list("1234" * 120))
    table.iloc[:, 3:] += 2 * np.random.default_rng(0).normal(size=(24, 8)).repeat(20, axis=0)
    warning = "a single recording, so nothing can tell the state from the recording."

    def headline(rows, **changes):
        return re.search(r'class="advice">(.*?)<', run(rows, seeds=1, restrictions=POOLED, **changes))[1]

    assert headline(table).endswith(f"seems to be {warning}")
    assert headline(table.assign(block=table["state"])).endswith(warning)
    assert set(table_named("summary")["hold_out"]) == {"subject"}
    named = {"data": {"table": "segments.csv", "ignore": ["file"]}}
    assert headline(table.assign(file=table["state"]).sample(frac=1, random_state=0), **named).endswith(f"is {warning}")
    assert "recording" not in headline(table.assign(file=table["state"] + table["block"]), **named)


def test_with_two_blocks_each_person_gets_one_answer(run):
    table = samples.frame(sizes=[64] * 12, classes=4, signal=1.5, blocks=2)
    table.iloc[:64, 3:] = np.random.default_rng(0).normal(size=(64, 5))
    text = text_of(run(table, seeds=1))
    assert "A method clearly beats chance for 11 of 12" in text and "11 of 12 s0 nobody" in text
    assert "A block was a subject's rows with one value in the column block, and each subject had 2" in html.unescape(
        text
    )
    for one in table_named("chance").dropna(subset="subject").query("restriction == 'blend'").itertuples():
        assert f"{one.subject} 64 {one.error:.1%} {100 * one.lower:.1f} to {one.upper:.1%} {one.chance:.1%}" in text
    people = table_named("chance").dropna(subset="subject").query("subject != 's0'")
    assert (people["upper"] < people["chance"]).all()


def test_a_good_session_and_a_poor_one_of_unequal_length_still_beat_chance(run):
    table = samples.frame(sizes=[400], classes=2, signal=0, blocks=0).assign(block=[1] * 300 + [2] * 100)
    table["f0"] += np.where(table["state"] == "a", 1, -1) * np.where(table["block"] == 1, 2, 0.5)
    assert "A method clearly beats chance for 1 of 1 subject" in text_of(run(table, seeds=1))


def test_check_names_bad_rows_and_people_and_no_others():
    table = samples.frame(sizes=[24] * 8)
    table.iloc[:, 3:] = np.exp(table.iloc[:, 3:])
    assert "Suspect" not in describe_data(study_of(table))
    table.iloc[30, 3:] = 0
    table.iloc[48:72, 3:] *= 1e6
    text = describe_data(study_of(table))
    assert "with a bad channel: 's2'." in text and "of the data: 31 (of s1)." in text
