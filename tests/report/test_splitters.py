"""Splitters that predict some cases twice and others never, and studies with no forest, from the table to the page."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import samples
import yaml
from battery import ALL_METHODS, Layout, run_study, simulate
from scipy import stats

from mixedwood.cli import main
from mixedwood.data.splits import Split, deal_cases
from mixedwood.errors import InputError
from mixedwood.evaluation.design import Design
from mixedwood.evaluation.splitters import SPLITTERS, Splitter
from mixedwood.study.cells import read_cell
from mixedwood.study.config import read_config

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("unrendered")]

RESTRICTIONS = {name: {"strategy": name} for name in ("individual", "ensemble", "blend", "lda")}
QUESTIONS = {"calibration": [0, 2], "permutations": 19, "importance": True, "seeds": 1}


@dataclass(frozen=True, kw_only=True)
class LastBlock(Splitter):
    """It leaves the first subjects out altogether."""

    skip: int = 0

    def splits(self, cohort):
        orders = {subject: cohort.block_order[cohort.span(subject)] for subject in cohort.everyone[self.skip :]}
        return [Split(subject, np.flatnonzero(order == order.max()), ("last",)) for subject, order in orders.items()]


class Repeated(Splitter):
    def splits(self, cohort):
        rng = np.random.default_rng(0)
        return [
            split._replace(name=(f"{split.name[0]} of round {repeat}",))
            for subject in cohort.everyone
            for repeat in range(4)
            for split in deal_cases(cohort, subject, rng.permutation(cohort.sizes[subject]), 3)
        ]


@pytest.fixture(autouse=True)
def with_names(monkeypatch):
    """Only for these tests, so that the battery and the config's schema never meet them."""
    for name, splitter in {"last": LastBlock, "repeated": Repeated}.items():
        monkeypatch.setattr(splitter, "name", name, raising=False)
        monkeypatch.setitem(SPLITTERS._members, name, splitter)


def table_named(name):
    return pd.read_csv(f"results/tables/{name}.csv")


@pytest.mark.parametrize("metric", ["error", "auc"])
def test_errors_are_those_of_the_cases_that_are_predicted(run, metric):
    table = samples.frame(sizes=[66] * 4, classes=2, blocks=11)
    page = run(table, restrictions=RESTRICTIONS, hold_out={"by": "last", "skip": "1"}, metric=metric, **QUESTIONS)
    cell = read_cell("results/cells/all/0/0/lda.json")
    assert cell["cases"]["row"] == table.query("block == '10' and subject != 's0'").index.tolist()
    assert cell["recipe"]["hold_out"] == {"by": "last", "skip": 1}
    subjects = table_named("subjects").query("restriction == 'lda'")
    assert subjects[["subject", "cases"]].to_numpy().tolist() == [["s1", 6], ["s2", 6], ["s3", 6]]
    assert subjects["errors"].tolist() == cell["subjects"]["errors"][1:]
    assert table_named("summary").set_index("restriction")["mean_error"]["lda"] == pytest.approx(
        cell["totals"]["error"]
    )
    shuffles = table_named("permutation").query("restriction == 'lda'")
    assert shuffles["error"].tolist() == pytest.approx([cell["totals"]["error"], *subjects["errors"] / 6])
    assert read_cell("results/analyses/calibration/all/1/ensemble.json")["analysis"]["cases"] == [[6] * 3] * 2
    assert "the 18 cases that were held out, from 3 subjects" in page and "shares in training" not in page


def test_cases_that_are_predicted_again_count_again(run):
    run(samples.frame(sizes=[12] * 3, blocks=0), restrictions=RESTRICTIONS, hold_out="repeated", **QUESTIONS)
    error = read_cell("results/cells/all/20/1/individual.json")["totals"]["error"]
    assert set(table_named("subjects")["cases"]) == {48}
    assert table_named("summary").set_index("restriction")["mean_error"]["individual"] == pytest.approx(error)


@pytest.mark.parametrize(
    "hold_out, message",
    [
        ({"by": "last", "skip": 9}, "predicts fewer than two classes"),
        ({"by": "last", "skips": 1}, "hold_out: unknown key 'skips'. Did you mean 'skip'?"),
        ({"by": "last", "skip": "some"}, "skip: it should be a valid integer"),
        ({"skip": 1}, "with the key `by`"),
        ("blocks", "Did you mean 'block'?"),
    ],
)
def test_a_mistake_is_refused_before_any_cell(run, hold_out, message):
    with pytest.raises(InputError, match=message):
        run(samples.frame(), hold_out=hold_out)


def test_a_split_that_predicts_nothing_is_refused(monkeypatch):
    monkeypatch.setattr(LastBlock, "splits", lambda *_: [Split(0, np.arange(8)), Split(1, np.arange(0))])
    with pytest.raises(InputError, match="holds out no case"):
        Design.choose(samples.cohort(), LastBlock())


def test_a_splitters_options_and_version_decide_whether_cells_are_redone(monkeypatch):
    def settings(**options):
        return str(Design.choose(samples.cohort(), LastBlock(**options)).settings)

    found = {settings(), settings(skip=0), settings(skip=1)}
    monkeypatch.setattr(LastBlock, "version", 2)
    assert len(found) == 2 and settings() not in found


@pytest.mark.parametrize(
    "splitter, layout",
    [
        (LastBlock(), Layout([[(10, 10)] * 3], subjects=3, in_runs=True, class_drift=1.5)),
        (Repeated(), Layout([[(12, 12)]], subjects=3)),
    ],
    ids=["trials that drift", "cases that come again"],
)
def test_on_noise_few_studies_advise_anything(splitter, layout):
    methods = {"hierarchical": ALL_METHODS["hierarchical"]}
    found = [run_study(Design.choose(simulate(layout, seed), splitter), methods, seed) for seed in range(60)]
    assert stats.binomtest(sum(one.is_advised for one in found), 60, 0.05, alternative="greater").pvalue > 0.05
    assert np.mean([one.served for one in found]) < 0.05


def test_a_study_with_no_forest_needs_no_sizes_or_seeds(run, tmp_path):
    config = "data: {table: segments.csv}\nrestrictions: {lda: {strategy: lda}, pooled: {strategy: hierarchical}}"
    (tmp_path / "config.yaml").write_text(config)
    page = run(samples.frame(sizes=[24] * 7), **yaml.safe_load(config), forest_sizes=None, seeds=None, permutations=19)
    assert "None of these methods has a forest" in page and " 0 trees" not in page
    assert table_named("permutation")["p_value"].min() == 0.05
    main(["fit", "--restriction", "pooled", "-o", "model.npz"])
    main(["calibrate", "model.npz", "segments.csv", "--subject", "new", "-o", "more.npz"])
    (tmp_path / "config.yaml").write_text(config.replace("hierarchical", "individual"))
    with pytest.raises(InputError, match="forest_sizes: this key is required"):
        read_config()
