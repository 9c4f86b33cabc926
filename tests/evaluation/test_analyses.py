"""Calibration and importance, and all the analyses through the workflow."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import samples
from scipy import stats
from sklearn.metrics import cohen_kappa_score

from mixedwood import jackknife
from mixedwood.data.validation import validate
from mixedwood.evaluation.analyses.calibration import Calibration, FewLabels
from mixedwood.evaluation.analyses.importance import Importance
from mixedwood.evaluation.analysis_tables import importance_table
from mixedwood.evaluation.importance_groups import feature_groups
from mixedwood.evaluation.splitters.block import ByBlock
from mixedwood.evaluation.splitters.case import ByCase
from mixedwood.forest.task import Task
from mixedwood.report.analyses import calibration
from mixedwood.strategies.restrictions import make_method
from mixedwood.study.config import Config
from mixedwood.study.study import Study
from studies import Folder

PLANTED = ["O1_10Hz", "O1_11Hz", "C3_20Hz"]


def planted_table(seed=0, subjects=12):
    """Simulated. Only three of 4 channels × 5 bands tell the classes apart, and every block drifts."""
    names = [f"{channel}_{hertz}Hz" for channel in ("O1", "C3", "Fz", "Pz") for hertz in (5, 10, 11, 20, 30)]
    table = samples.frame(seed, [40] * subjects, classes=2, features=20, signal=0, blocks=4)
    table.columns = [*table.columns[:3], *names]
    table[names] += 0.3 * np.random.default_rng(seed).normal(size=(4 * subjects, 20)).repeat(10, axis=0)
    table[PLANTED] += 1.5 * (table["state"] == "a").to_numpy()[:, None]
    return table


def importances(table, name):
    task = Task(samples.cohort_of(table), 100, 1)
    return importance_table(Importance().run(task, make_method({"strategy": name}), ByBlock()), ByBlock(), True)


@pytest.mark.parametrize("base", [ByBlock(), ByCase()], ids=["block", "case"])
def test_calibration_draws_are_nested_seeded_and_never_held_out(base):
    cohort = samples.cohort(sizes=(30, 24, 9))
    one, two, again, other = (FewLabels(base, *how).splits(cohort) for how in [(1, 1), (2, 1), (2, 1), (2, 2)])
    drawn = [[set(split.training_cases(cohort)) for split in splits] for splits in (one, two, again, other)]
    assert drawn[1] == drawn[2] != drawn[3] and all(map(set.issubset, drawn[0], drawn[1], strict=True))
    for split, fold in zip(two, base.folds(cohort), strict=True):
        available = np.min(
            [one.training_counts(cohort) for one in base.folds(cohort) if one.subject == fold.subject], axis=0
        )
        assert (
            np.bincount(cohort.labels[split.training_cases(cohort)], minlength=3).tolist()
            == available.clip(max=2).tolist()
        )
        assert set(split.training_cases(cohort)) <= set(fold.training_cases(cohort))
    assert sorted(np.concatenate([split.held_out_cases(cohort) for split in two])) == list(range(63))


@pytest.mark.parametrize("name", ["blend", "ensemble"])
def test_a_point_of_the_curve_does_not_depend_on_the_others(name):
    cohort, method = samples.cohort(sizes=[24] * 4, blocks=6), make_method({"strategy": name})
    whole, alone = (
        Calibration(cases_per_class=some).run(Task(cohort, 20, 1), method, ByBlock()) for some in ([0, 1, 2, 3], [2])
    )
    assert whole["errors"][whole["cases_per_class"].index("2")] == alone["errors"][0]
    assert ("0" in whole["cases_per_class"]) == (name == "ensemble")


def test_the_verdict_on_labels_passes_over_a_lucky_point():
    curves = pd.DataFrame(
        {
            "restriction": list("aaabbb"),
            "cases_per_class": [1, 2, 4] * 2,
            "score": [0.19, 0.25, 0.1, 0.3, 0.2, 0.17],
            "above_chance": True,
        }
    )
    lucky, curve = (rows for _, rows in curves.groupby("restriction"))
    assert calibration.find_needs("a", lucky, 0.19).enough == 4

    def answer(with_all, **changes):
        return calibration.answer([calibration.find_needs("b", curve.assign(**changes), with_all)])

    assert (
        answer(0.19)
        == "With 2 labelled cases a class, b comes within 2 points of its error with all of a person's labels."
    )
    assert answer(0.05).startswith("More than 4 labelled") and answer(None).startswith("At least 4 labelled")
    assert answer(0.19, above_chance=False).endswith("b does not clearly beat chance.")


@pytest.mark.parametrize("name", ["individual", "lda", "ensemble"])
def test_importance_finds_the_planted_features_and_no_others(name):
    found = importances(planted_table(), name).query("p_value < 0.05")
    expected = {
        ("O1", ""),
        ("C3", ""),
        ("", "10Hz"),
        ("", "11Hz"),
        ("", "20Hz"),
        *(tuple(one.split("_")) for one in PLANTED),
    }
    assert set(zip(found["channel"], found["band"], strict=True)) == expected


def test_a_covariance_belongs_to_both_its_channels():
    groups = feature_groups(replace(samples.cohort(), feature_names=("O1*Oz_8-12Hz", "O1*O1_8-12Hz*13-30Hz", "age")))
    assert {place[:2]: index[1] for place, index, _ in groups if not (place.channel and place.band)} == {
        ("O1", ""): [0, 1],
        ("Oz", ""): [0],
        ("age", ""): [2],
        ("", "8-12Hz"): [0, 1],
        ("", "13-30Hz"): [1],
    }


@pytest.mark.slow
def test_importance_finds_the_flash_frequencies_at_the_back_of_the_head(public_data, tmp_path, monkeypatch):
    """Among every frequency from 5 to 24 Hz, in the spectra of the raw recordings."""
    monkeypatch.chdir(tmp_path)
    data = {"recordings": public_data / "ssvep/manifest.csv", "channels": "all", "window": [1, 5], "order": 60}
    grid = {"forest_sizes": [1], "seeds": 1, "restrictions": {"own": {"strategy": "individual"}}}
    cohort = Study(validate(Config, {"data": data | {"frequencies": list(range(5, 25))}, **grid})).designs["all"].cohort
    found = importance_table(
        Importance().run(Task(cohort, 100, 1), make_method({"strategy": "ensemble"}), ByBlock()), ByBlock(), True
    )
    found = found.sort_values("brier_rise", ascending=False)
    bands = found.query("group == 'band'")[:3]
    assert set(bands["band"]) == {"13Hz", "17Hz", "21Hz"} and (bands["p_value"] < 0.05).all()
    assert found.query("group == 'channel'")["channel"].iloc[0] in ("Oz", "O1", "O2", "POz")


@pytest.mark.slow
def test_a_study_of_new_people_with_every_analysis(tmp_path):
    study, table = Folder.create(tmp_path), planted_table(subjects=7)
    table.to_csv(tmp_path / "segments.csv", index=False)
    restrictions = {name: {"strategy": name} for name in ("individual", "global", "hierarchical")}
    wanted = {"restrictions": restrictions, "seeds": 1, "hold_out": "subject", "baseline": "hierarchical"}
    wanted |= {"calibration": [0, 1, 4], "permutations": 19, "importance": True}
    study.configure(**wanted)
    assert study.cells_to_run() == 2 + 3 + 2 + 2
    study.snakemake("--config", "pack=true")

    cases = jackknife(
        table.iloc[:, 3:],
        table["state"],
        table["subject"],
        blocks=table["block"],
        hold_out="subject",
        strategy="hierarchical",
    )
    summary, chance = (study.table(name).set_index("restriction") for name in ("summary", "chance"))
    assert list(summary.index) == ["global", "hierarchical"] and study.table("comparisons")["baseline"].tolist() == [
        "hierarchical"
    ]
    interval = stats.ttest_1samp(cases.groupby("subject")["error"].mean(), 0).confidence_interval()
    assert summary.loc["hierarchical", ["subject_lower", "subject_upper"]].tolist() == pytest.approx(interval)
    cohort = chance.loc["hierarchical"].iloc[0]
    assert cohort["above_chance"] and cohort["chance"] == pytest.approx(
        table["state"].value_counts(normalize=True).min()
    )
    assert cohort["kappa"] == pytest.approx(cohen_kappa_score(cases["label"], cases["predicted"]))

    curves = study.table("calibration").set_index(["restriction", "cases_per_class"])["mean_error"]
    assert list(curves["individual"].index) == [1, 4] and curves["hierarchical", 0] == pytest.approx(
        cases["error"].mean()
    )
    shuffled = study.table("permutation").loc[lambda rows: rows["subject"].fillna("") == ""]
    assert shuffled["p_value"].tolist() == [0.05] * 2 and shuffled["shuffled_error"].between(0.4, 0.6).all()
    assert {"calibration.pdf", "importance.png"} <= set(study.files("figures"))
    assert b"Left out of the errors" in study.contents("tables")["data.txt"]
    page = (tmp_path / "results/report.html").read_text()
    assert "Left out of the errors" in page and "the most labels tried" in page
    assert re.search(r"rises most without the channels (O1|C3) \(\d+\.\d\) and (O1|C3) \(", page)

    study.configure(**wanted | {"permutations": 30, "importance": False})
    assert study.cells_to_run() == 2
    study.snakemake()
    assert "importance.csv" not in study.files("tables") and set(study.table("permutation")["shuffles"]) == {30}
