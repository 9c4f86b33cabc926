import os
import pickle
import re
import signal
import subprocess
import sys
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd
import pytest
import samples
import sklearn
from distributed import Client
from plain_jackknife import PlainJackknife, SameTrees
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_info

from mixedwood import EnsembleClassifier, ForestClassifier, MixedForestClassifier, jackknife
from mixedwood.data.splits import Split
from mixedwood.forest import forests
from mixedwood.forest.identity import PLAIN
from mixedwood.io.settings import Dask
from mixedwood.parallel.dask_clusters import dask_workers
from mixedwood.parallel.workers import THREAD_VARIABLES
from mixedwood.strategies import Mixing
from mixedwood.strategies.individual import Individual
from mixedwood.strategies.ranked import Ranked


def split(table):
    return table.filter(regex=r"^f\d"), table["state"], table["subject"]


X, y, subjects = split(samples.frame(sizes=(20, 18, 22, 16), signal=0.7))


@parametrize_with_checks([ForestClassifier(101), MixedForestClassifier(101), EnsembleClassifier(101)])
def test_scikit_learns_contract(estimator, check):
    check(estimator)


@pytest.mark.slow
def test_the_forest_matches_scikit_learns_in_accuracy_votes_and_importances():
    features, labels, _ = split(samples.frame(sizes=[900], features=9, signal=0.6))
    ours, theirs = (
        kind(4000, oob_score=True, random_state=0).fit(features[:300], labels[:300])
        for kind in (ForestClassifier, RandomForestClassifier)
    )
    assert np.abs(ours.predict_proba(features[300:]) - theirs.predict_proba(features[300:])).mean() < 0.025
    assert np.abs(ours.oob_decision_function_ - theirs.oob_decision_function_).mean() < 0.04
    assert ours.oob_score_ == pytest.approx(theirs.oob_score_, abs=0.03)
    assert ours.feature_importances_ == pytest.approx(theirs.feature_importances_, abs=0.01)


def test_a_case_in_every_bag_has_no_out_of_bag_vote():
    forest = ForestClassifier(1, random_state=0).fit(X, y)
    voted = ~np.isnan(forest.oob_decision_function_).any(axis=1)
    assert 0 < voted.sum() < len(X)
    assert forest.oob_score_ == forest.score(X[voted], y[voted])


def test_a_refit_keeps_nothing_of_the_fit_before():
    refitted = ForestClassifier(5).fit(X, y).set_params(oob_score=False).fit(X.to_numpy(), y)
    assert vars(refitted).keys() == vars(ForestClassifier(5, oob_score=False).fit(X.to_numpy(), y)).keys()


def test_a_max_alpha_below_the_step_still_mixes():
    options = {"strategy": "all_others", "max_alpha": 0.05, "n_estimators": 30, "random_state": 1}
    cases = jackknife(X, y, subjects, **options)
    assert set(cases["alpha"]) == {0, 0.05} and cases.equals(jackknife(X, y, subjects, alpha_step=0.05, **options))
    assert Ranked(max_alpha=0.05).options()["alpha_step"] == 0.05  # so a cell that never mixed is redone


def test_a_strategy_gets_a_reply_for_every_set_and_cannot_name_the_recipient():
    cohort, heard = samples.cohort(), []

    @dataclass(frozen=True, kw_only=True)
    class Listens(Mixing):
        start: tuple

        def propose(self, recipient):
            heard.append((yield [*self.start, *([one] for one in recipient.others.values())]))

    samples.outcome(cohort, Listens(start=()), "case", 20, 1)
    plain, heard = heard, []
    samples.outcome(cohort, Listens(start=((),)), "case", 20, 1)
    alone = samples.outcome(cohort, Individual(), "case", 20, 1).choices
    assert heard == [[own.inner_errors, *others] for own, others in zip(alone, plain, strict=True)]
    with pytest.raises(ValueError, match="must be among `recipient.others`"):
        samples.outcome(cohort, Listens(start=((0,),)), "case", 20, 1)


def test_threads_change_nothing(monkeypatch):
    many = pd.concat([X] * 40)
    expected = ForestClassifier(200, random_state=1).fit(X, y).predict_proba(many)
    monkeypatch.setattr(forests, "BATCH_CASES", 1)
    assert np.array_equal(ForestClassifier(200, random_state=1, n_jobs=2).fit(X, y).predict_proba(many), expected)


def test_tied_predictions_favour_no_class_and_ignore_the_order_of_rows():
    rng = np.random.default_rng(0)
    forest = ForestClassifier(2, random_state=0).fit(rng.normal(size=(200, 3)), np.arange(200) % 2)
    rows = rng.normal(size=(4000, 3))
    predicted = forest.predict(rows)
    assert predicted[forest.predict_proba(rows)[:, 0] == 0.5].mean() == pytest.approx(0.5, abs=0.04)
    assert np.array_equal(forest.predict(rows[::-1])[::-1], predicted)


@pytest.mark.parametrize("strategy", ["individual", "global", "all_others", "fixed", "ranked", "stepwise"])
def test_a_fit_is_the_plain_search_with_nothing_held_out(strategy):
    table = samples.frame(seed=2, sizes=(9, 8, 10, 9))
    features, labels, people = split(table)
    options = {"strategy": strategy, "donors": ["s1", "s2"] if strategy == "fixed" else None}
    model = MixedForestClassifier(11, random_state=3, **options).fit(features, labels, people)
    trees = SameTrees(cohort := samples.cohort_of(table), 11, 3)
    trees.own = lambda group, cases, *_: trees.forest(group, cases)
    plain = PlainJackknife(trees, options)
    for number, name in enumerate(cohort.subjects):
        _, donors, alpha, *_ = plain.fold(Split.with_all_cases(number))
        assert (model.donors_[name], model.alphas_[name]) == (list(cohort.names(donors)), alpha)
        own = cohort.everyone if strategy == "global" else (number,)
        mine, lent = (
            np.eye(3)[[tree[1] for tree in plain.forest(group)]].mean(axis=0) for group in (own, donors or own)
        )
        assert model.predict_proba(features, name) == pytest.approx((1 - alpha) * mine + alpha * lent)


def test_an_option_of_another_strategy_is_pointed_out():
    with pytest.warns(UserWarning, match="'blend' does not use 'max_donors'"):
        MixedForestClassifier(5, max_donors=2).fit(X, y, subjects)


def test_without_subjects_the_model_is_a_plain_forest():
    mixed, plain = (kind(50, random_state=1).fit(X, y) for kind in (MixedForestClassifier, ForestClassifier))
    assert np.array_equal(mixed.predict_proba(X), plain.predict_proba(X))


@pytest.mark.parametrize("strategy", ["ranked", "blend"])
def test_a_new_subject_regrows_and_changes_nobody_else(strategy, monkeypatch):
    old = subjects != "s1"
    model = pickle.loads(
        pickle.dumps(MixedForestClassifier(50, strategy=strategy, random_state=1).fit(X[old], y[old], subjects[old]))
    )
    before = model.predict_proba(X[old], subjects[old])
    # Plain and aligned forests differ in their number of features.
    kept = {(5 if one.transform == PLAIN else 10, one.random_key) for one in model.fitted_.forests.kept}
    with pytest.raises(ValueError, match="does not know the subject 's1'"):
        model.predict(X, subjects)
    grown, grow = [], forests.grow_trees
    monkeypatch.setattr(
        forests, "grow_trees", lambda *args: grown.append((len(args[0].ranked.ranks), args[3])) or grow(*args)
    )
    model.add_subject(X[~old], y[~old], "s1")
    assert grown and not kept & set(grown)
    assert np.array_equal(model.predict_proba(X[old], subjects[old]), before)
    whole = MixedForestClassifier(50, strategy=strategy, random_state=1).fit(X, y, subjects)
    assert np.array_equal(model.predict_proba(X, "s1"), whole.predict_proba(X, "s1"))
    with pytest.raises(ValueError, match="one new subject"):
        model.add_subject(X, y, "s1")
    with pytest.raises(ValueError, match="no class 'z'"):
        model.add_subject(X[:1], ["z"], "s9")


def test_subjects_are_routed_through_pipelines_and_searches():
    pipeline = make_pipeline(StandardScaler(), MixedForestClassifier(30, strategy="ranked", random_state=0))
    folds = list(StratifiedKFold(3, shuffle=True, random_state=0).split(X, subjects))
    people = subjects.str[1].astype(int).to_numpy()
    with sklearn.config_context(enable_metadata_routing=True):
        scores = cross_val_score(pipeline, X, y, cv=folds, params={"subjects": people}, error_score="raise")
        grid = GridSearchCV(pipeline, {"mixedforestclassifier__max_donors": [1, 9]}, cv=folds, error_score="raise")
        grid.fit(X, y, subjects=people)
        train, test = folds[0]
        pipeline.fit(X.iloc[train], y[train], subjects=people[train])
        assert scores[0] == np.mean(pipeline.predict(X.iloc[test], subjects=people[test]) == y[test])
    assert grid.cv_results_["mean_test_score"][1] == pytest.approx(scores.mean())
    assert set(grid.best_estimator_[-1].donors_) == {0, 1, 2, 3}


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: MixedForestClassifier(0).fit(X, y), "n_estimators"),
        (lambda: MixedForestClassifier(strategy="rank").fit(X, y), "Did you mean 'ranked'"),
        (lambda: MixedForestClassifier(strategy="ranked", max_alpha=2).fit(X, y), "max_alpha"),
        (lambda: MixedForestClassifier(strategy="fixed", donors=["x"]).fit(X, y, subjects), "unknown donor 'x'"),
        (lambda: MixedForestClassifier(5).fit(X, y, subjects[:5]), "76 rows"),
        (lambda: MixedForestClassifier(5).fit(X, y, subjects.replace("s1", None)), "missing in row 20"),
        (lambda: MixedForestClassifier(5).fit(X, y, subjects).predict(X), "several subjects"),
        (lambda: ForestClassifier().fit(np.zeros((600, 1)), np.arange(600) // 2), "300 classes; the limit is 256"),
        (lambda: jackknife(X.where(X > -1), y), "NaN"),
        (lambda: jackknife(X, ["a"] * len(X), subjects), "two classes or more, and there is only 'a'"),
        (lambda: jackknife(X, y, subjects, classes=["b"]), "two classes or more"),
        (lambda: jackknife(X, y, subjects, strategy="ranked", max_alpha=1e-5), "0, or at least 0.001"),
        (lambda: jackknife(X, y, subjects, hold_out="subject", strategy="lda"), "own cases are needed by 'lda'"),
        (lambda: jackknife(X, y, hold_out="subject", strategy="global"), "there is only"),
        (lambda: jackknife(X, y[:5]), "inconsistent"),
        (lambda: jackknife(X, y, subjects, strategy="ranked", max_donor=3), "Did you mean 'max_donors'"),
        (lambda: jackknife(X, y, subjects, hold_out="block"), "no blocks"),
        (lambda: jackknife(X, y, subjects, hold_out="blocks"), "unknown hold_out 'blocks'. Did you mean 'block'"),
        (lambda: jackknife(X, y, subjects, classes=["a", "z"]), "unknown class 'z'"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_jackknife_is_the_studys_cell_in_the_callers_order():
    table = samples.frame().sample(frac=1, random_state=0).rename(index="row {}".format)
    result = jackknife(*split(table), blocks=table["block"], strategy="ranked", n_estimators=30, random_state=4)
    cohort = samples.cohort_of(table)
    cell = samples.outcome(cohort, Ranked(), "block", 30, 4)
    assert result.index.equals(table.index)
    assert result[["subject", "label"]].values.tolist() == table[["subject", "state"]].values.tolist()
    assert np.array_equal(result.filter(like="votes_").to_numpy()[cohort.rows], cell.votes)
    assert result["error"].equals(result["label"] != result["predicted"])
    assert set(jackknife(*split(table), classes=["c", "a"], n_estimators=5)["label"]) == {"a", "c"}


@pytest.mark.slow
def test_a_dask_client_gives_the_serial_result():
    options = {"n_estimators": 20, "random_state": 1}
    with Client(n_workers=2, processes=False, dashboard_address="127.0.0.1:0") as client:
        assert jackknife(X, y, subjects, client=client, **options).equals(jackknife(X, y, subjects, **options))


@pytest.mark.slow
@pytest.mark.timeout(180)
@pytest.mark.parametrize("workers", ["n_jobs=1", "n_jobs=2", "client=dask()"])
def test_a_long_forest_shows_progress_and_stops_on_ctrl_c(workers):
    # Left alone, each forest of this run would take many minutes.
    code = f"""
import signal, numpy as np, mixedwood
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs start with Ctrl-C ignored
def dask():
    from distributed import Client
    return Client(n_workers=1, processes=False, dashboard_address="127.0.0.1:0")
rng, rows = np.random.default_rng(0), np.arange(20_000)
X, y = rng.normal(size=(20_000, 9)), rng.integers(2, size=20_000)
mixedwood.jackknife(X, y, rows // 10_000, blocks=rows % 2, strategy="individual", n_estimators=10**6, {workers})
"""
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE, text=True) as process:
        try:
            bars = (re.search(r" 0/4 .* ([\d,]+) trees", line) for line in process.stderr)
            first, second = islice(filter(None, bars), 2)
            assert first[1] != second[1]
            os.kill(process.pid, signal.SIGINT)
            assert any("KeyboardInterrupt" in line for line in process.stderr)
            if "n_jobs" in workers:  # a client's workers are the caller's to stop
                process.wait(timeout=120)
        finally:
            process.kill()


@pytest.mark.slow
def test_each_local_dask_worker_has_one_thread_for_its_algebra(monkeypatch, tmp_path):
    for name in THREAD_VARIABLES:
        monkeypatch.setenv(name, "2")  # as Snakemake sets them for a job with two workers

    def threads_of_blas():
        np.linalg.eigh(np.eye(2))
        return {library["num_threads"] for library in threadpool_info()}

    with dask_workers(Dask(cluster="local"), 2, 1, 1, tmp_path) as workers:
        assert list(workers.client.run(threads_of_blas).values()) == [{1}, {1}]
