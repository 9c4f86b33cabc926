"""What every method must do under every splitter. A new one is tested here as soon as its module exists."""

import json
from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import samples
from distributed import Client

from mixedwood.data.splits import Split, related_cases
from mixedwood.errors import InputError
from mixedwood.estimators.fitted import FittedMethod
from mixedwood.estimators.model_file import About, read_model, save_model
from mixedwood.evaluation.analyses.calibration import FewLabels
from mixedwood.evaluation.cross_validation import cross_validate, fit_splits, predict_splits
from mixedwood.evaluation.splitters import SPLITTERS, Splitter
from mixedwood.evaluation.splitters.block import ByBlock
from mixedwood.forest.task import Task
from mixedwood.io.files import checksum
from mixedwood.parallel.dask_clusters import DaskWorkers
from mixedwood.parallel.workers import serial, threads
from mixedwood.selection.experiment import Experiment, evaluate, held_out_sets
from mixedwood.selection.options import DESCRIPTIONS, VERSION, Boosting
from mixedwood.strategies.base.method import METHODS
from mixedwood.strategies.common.adapting import VERSION as ADAPTING
from mixedwood.strategies.restrictions import make_method
from mixedwood.study.jobs.cell_content import describe

# The tests plant wild values, among which a Riemannian mean converges slowly.
pytestmark = pytest.mark.filterwarnings("ignore:Convergence not reached")

RESTRICTIONS = {name: {"strategy": name} for name in METHODS} | {
    "fixed": {"strategy": "fixed", "donors": ["s0", "s2"]},
    "custom": {"strategy": "custom", "factory": "sklearn.ensemble:ExtraTreesClassifier", "n_estimators": 2},
    "ensemble on covariances": {"strategy": "ensemble"},
    "ensemble on every view": {"strategy": "ensemble"},
    "ensemble, limited": {"strategy": "ensemble", "features": ["covariance"]},
    "ensemble, adapting": {"strategy": "ensemble", "adapt": True},
    "ensemble, limited and adapting": {"strategy": "ensemble", "features": ["covariance"], "adapt": True},
    "hierarchical, adapting": {"strategy": "hierarchical", "adapt": True},
    "tangent, adapting": {"strategy": "tangent", "adapt": True},
    "custom on everyone": {"strategy": "custom", "factory": "sklearn.naive_bayes:GaussianNB", "fit_to": "everyone"},
    "blend, selected": {"strategy": "blend", "select": {"n_features_to_select": 2, "n_rounds": 3, "n_repeats": 8}},
    "hierarchical, selected": {
        "strategy": "hierarchical",
        "select": {"n_features_to_select": 3, "fit_to": "everyone", "n_repeats": 8},
    },
}
TREES, SEED = 20, 1
# A method that reads covariances sees three of the five features as the entries of a covariance matrix.
MATRIX_COLUMNS = np.array([[[0, 2], [2, 3]]])
EVERY_VIEW = {"covariance": MATRIX_COLUMNS, "waveform": np.array([[1, 4]])}
LAYOUTS = {
    "ensemble on covariances": {"covariance": MATRIX_COLUMNS},
    "ensemble on every view": EVERY_VIEW,
    "ensemble, limited": EVERY_VIEW,
    "ensemble, limited and adapting": EVERY_VIEW,
}

# By method or splitter, and version. If one changes, stored cells no longer match new ones: raise its `version`.
CHECKSUMS = {
    ("all_others", 1): "cad2f6f15d965b86",
    ("blend", 1): "5c72b56daf2c2ee6",
    ("fixed", 1): "2c39388badaadab9",
    ("global", 1): "86e63465fcb95616",
    ("individual", 1): "aaeb347477bcc086",
    ("ranked", 1): "c0e393e262bb2109",
    ("stepwise", 1): "616a5cf4017172ab",
    ("custom", 2): "7dde6aef01f7e9bc",
    ("hierarchical", 2): "feb29950ae49908c",
    ("lda", 2): "a78fbefd7124c9fa",
    ("logistic", 2): "8ab607fc2ea08f9e",
    ("pooled_lda", 3): "1ee7d9274a705650",
    ("svm", 2): "6fae6e4228fc9522",
    ("tangent", 2): "afe293566b2bc236",
    ("custom on everyone", 2): "a8935689da5a698c",
    ("blend, selected", 1): "02fde220567e29bb",
    ("hierarchical, selected", 2): "c30f4620bf3f65fd",
    ("csp", 1): "9c09132ca81a2a19",
    ("ensemble", 3): "de18cc52bb12a572",
    ("xdawn", 1): "8aa732b568a62034",
    ("ensemble on covariances", 3): "d40821ae9b395528",
    ("ensemble on every view", 3): "a9f10d2d98acff4e",
    ("ensemble, limited", 3): "a847f90b51a0934a",
    ("ensemble, adapting", 3, 1): "729fc0e4c53ff2ab",
    ("ensemble, limited and adapting", 3, 1): "79656540a4468814",
    ("hierarchical, adapting", 2, 1): "af85fee74e01b661",
    ("tangent, adapting", 2, 1): "4e4db85bbbac3fc3",
    ("later", 1): "6f94790d05a69a46",
    ("block", 1): "2ee1665deda49262",
    ("case", 1): "515ba5d19f5355e4",
    ("subject", 1): "d5ff3a9c4672a7e5",
    ("selection", 1): "cabfeb7578e9812b",
}


class Overlapping(Splitter):
    """Stands for splitters to come: it holds cases out twice, and hides some that it does not predict."""

    def splits(self, cohort):
        return [
            Split(subject, np.arange(2), (str(extra),), withheld=np.array([extra]))
            for extra in (2, 5)
            for subject in cohort.everyone
        ]


ALL_SPLITTERS = {name: splitter() for name, splitter in SPLITTERS.items()} | {
    "overlapping": Overlapping(),
    "few labels": FewLabels(ByBlock(), 1, SEED),
}
# Under these the classes count alike, so that both ways of deciding are tried with every method.
BALANCED = ["later", "overlapping"]
every_method = pytest.mark.parametrize("name", RESTRICTIONS)


@cache
def method_named(name):
    return make_method(RESTRICTIONS[name])


def pairings(*titles):
    return pytest.mark.parametrize(
        "name, title",
        [(name, title) for name in RESTRICTIONS for title in titles if ALL_SPLITTERS[title].suits(method_named(name))],
    )


def design_of(title, cohort):
    """The cohort, and a few of its splits, among which are two of one subject wherever there are such."""
    splits = ALL_SPLITTERS[title].splits(cohort)
    return replace(cohort, balanced=title in BALANCED), splits[:2] + splits[2:][:: -max(len(splits) // 2, 1)]


def task_for(name, cohort, trees=TREES, seed=SEED, workers=serial):
    return Task(named_for(name, cohort), trees, seed, workers)


def named_for(name, cohort):
    if name in LAYOUTS:
        return replace(cohort, views=replace(cohort.views, layout=LAYOUTS[name]))
    return samples.with_views(cohort, method_named(name).views, MATRIX_COLUMNS)


def predict(name, cohort, splits, workers=serial, trees=TREES, seed=SEED):
    predictions = predict_splits(task_for(name, cohort, trees, seed, workers), method_named(name), splits)
    return [(one.votes.tolist(), one.choice) for one in predictions]


@pytest.fixture(scope="module")
def cohort():
    """Some features are skewed, as powers are."""
    table = samples.frame()
    return samples.cohort_of(table.assign(f0=np.exp(table["f0"]), f1=np.exp(2 * table["f1"])))


@pytest.fixture(scope="module")
def client():
    with Client(n_workers=2, threads_per_worker=1, dashboard_address="127.0.0.1:0", host="127.0.0.1") as client:
        yield client


@pairings(*ALL_SPLITTERS)
def test_no_unseen_case_reaches_a_prediction(name, title, cohort):
    cohort, splits = design_of(title, cohort)
    before = predict(name, cohort, splits)
    for number in (0, -1):
        split, (votes, choice) = splits[number], before[number]
        unseen, held_out = split.unseen_cases(cohort), split.held_out_cases(cohort)
        # A case's own features decide its votes. Those of no other unseen case may, but for the earlier ones of its
        # block if the method adapts.
        row = len(held_out) // 2
        case = held_out[row]
        is_earlier = (cohort.blocks[held_out] == cohort.blocks[case]) & (held_out <= case)
        allowed = held_out[is_earlier] if method_named(name).adapts else [case]
        labels, features = cohort.labels.copy(), cohort.features.copy()
        labels[unseen] = (labels[unseen] + 1) % 3
        features[np.setdiff1d(unseen, allowed)] *= -3
        after = predict(name, samples.with_features(replace(cohort, labels=labels), features), splits)[number]
        assert (after[0][row], after[1]) == (votes[row], choice)
        if choice:
            features[unseen] = 100
            assert predict(name, samples.with_features(cohort, features), splits)[number][1] == choice


@pytest.mark.slow
@pairings("case", "later", "subject")
def test_threads_and_dask_change_nothing(name, title, cohort, client):
    cohort, splits = design_of(title, cohort)
    alone = predict(name, cohort, splits)
    assert predict(name, cohort, splits, threads(2)) == alone == predict(name, cohort, splits, DaskWorkers(client))


@pairings("block", "later", "subject", "few labels")
def test_a_saved_model_votes_as_its_split_would(name, title, cohort, tmp_path):
    method, (cohort, splits) = method_named(name), design_of(title, cohort)
    splits, models = zip(*fit_splits(task_for(name, cohort), method, splits[1:3]), strict=True)
    views = named_for(name, cohort).views
    about = About(
        classes=cohort.classes, features=list("vwxyz"), subject_column="", origin={"restriction": method.options()}
    )
    for split, model, (expected, _) in zip(splits, models, predict(name, cohort, splits), strict=True):
        loaded = FittedMethod(method, cohort.classes, SEED, views.layout, {"someone": model})
        if model.estimator is None:
            save_model(tmp_path / "model.npz", about, loaded)
            _, loaded = read_model(tmp_path / "model.npz")
        cases, blocks = views.take(split.held_out_cases(cohort)), cohort.blocks[split.held_out_cases(cohort)]
        votes = loaded.votes(cases.features, np.full(len(expected), "someone"), serial, cases.epochs, blocks)
        assert votes == pytest.approx(np.array(expected))


@every_method
def test_a_method_knows_whether_the_size_and_the_seed_matter(name, cohort):
    method, splits = method_named(name).on(named_for(name, cohort).views), design_of("block", cohort)[1]
    usual = predict(name, cohort, splits)
    assert (predict(name, cohort, splits, trees=30) != usual) == method.uses_trees
    assert (predict(name, cohort, splits, seed=2) != usual) == method.uses_seed
    assert (method.effort(named_for(name, cohort), splits).seconds_per_tree > 0) == method.uses_trees


@every_method
@pytest.mark.parametrize("sizes", [(1, 2, 6), (7,)], ids=["tiny subjects", "a lone subject"])
def test_a_thin_cohort_is_predicted(name, sizes):
    labels = np.concatenate([np.arange(size) % 2 for size in sizes])
    features = labels[:, None] * np.array([3, 3, 0, -3, 3]) + np.random.default_rng(0).normal(0, 0.3, (len(labels), 5))
    cohort = samples.with_features(replace(samples.cohort(sizes=sizes, classes=2), labels=labels), features)
    votes = np.concatenate([votes for votes, _ in predict(name, cohort, SPLITTERS["case"]().splits(cohort))])
    assert (
        votes.shape == (len(labels), 2) and np.isfinite(votes).all() and (votes >= 0).all() and votes.any(axis=1).all()
    )
    # The last subject has enough cases to learn so plain a difference from.
    assert np.mean(votes.argmax(axis=1)[-sizes[-1] :] == labels[-sizes[-1] :]) > 0.8


@every_method
def test_a_method_knows_whether_it_borrows(name, cohort):
    is_of_others, splits = cohort.subject_of_case < 3, SPLITTERS["case"]().splits(cohort)[-2:]
    other = replace(cohort, labels=np.where(is_of_others, cohort.labels % 2 + 1, cohort.labels))
    assert (predict(name, other, splits) != predict(name, cohort, splits)) == method_named(name).borrows


@every_method
def test_a_subject_whose_folds_leave_no_own_case_is_predicted(name, cohort):
    labels = cohort.labels.copy()
    labels[cohort.span(0)] = cohort.blocks[cohort.span(0)].astype(int)
    task, method = task_for(name, replace(cohort, labels=labels, balanced=True)), method_named(name)
    [split] = [split for split in ByBlock().splits(task.cohort) if split.subject == 0]
    [prediction], [model] = method.predict(task, [split]), method.fit(task, [split])
    assert not split.has_own_cases(cohort) and (prediction.votes.sum(axis=1) > 0).all()
    assert method.votes_of(model, method.held_out(model, task.cohort, split), serial) == pytest.approx(prediction.votes)


@every_method
def test_a_method_that_needs_no_own_cases_predicts_a_newcomer_as_their_split_would(name):
    method, table = method_named(name), samples.frame()
    without_them = samples.cohort_of(table[table["subject"] != "s3"])
    model = method.fit_newcomer(task_for(name, without_them))
    assert (model is None) == method.needs_own_cases
    if model and name not in ("global", "hierarchical, selected"):  # their draws are keyed on the split
        cohort, split = samples.cohort_of(table), Split(3, np.arange(7), ("all",))
        [(expected, _)] = predict(name, cohort, [split])
        new_cases = method.held_out(model, named_for(name, cohort), split)
        assert method.votes_of(model, new_cases, serial) == pytest.approx(np.array(expected))


def test_a_case_that_is_held_out_twice_counts_twice(cohort):
    outcome = cross_validate(Task(cohort, TREES, SEED), method_named("ranked"), Overlapping().splits(cohort))
    cell = describe(cohort, outcome)
    assert cell["subjects"]["cases"] == [4] * 4 and cell["cases"]["row"][:5] == [0, 0, 1, 1, 8]
    assert cell["cases"]["fold"][:5] == [0, 4, 0, 4, 1]


def checksum_of(results):
    return checksum(json.loads(json.dumps(results), parse_float=lambda text: round(float(text), 3)))


@every_method
def test_a_methods_numbers_change_only_with_its_version(name):
    cohort, method = named_for(name, samples.fixed_cohort()), method_named(name)
    # A cell's recipe has a checksum of any folds but plain ones, so those are no part of the method's version.
    kinds = ("subject" if method.adapts else "case", "plain block")
    cells = [describe(cohort, samples.outcome(cohort, method, kind, TREES, SEED)) for kind in kinds]
    for cases in (cell["cases"] for cell in cells):
        cases["votes"] = np.round(cases["votes"], 4).tolist()
    assert checksum_of(cells) == CHECKSUMS.get(
        (name, method.version, ADAPTING) if method.adapts else (name, method.version)
    )


@pytest.mark.parametrize("name", SPLITTERS)
def test_a_splitters_splits_change_only_with_its_version(name):
    cohort = samples.fixed_cohort()
    splits = [[one.held_out.tolist(), one.unseen_cases(cohort).tolist()] for one in SPLITTERS[name]().splits(cohort)]
    assert checksum(splits) == CHECKSUMS.get((name, SPLITTERS[name].version))


@pytest.mark.parametrize("name", SPLITTERS)
def test_a_splitter_refuses_overlapping_windows_or_withholds_them(name):
    cohort, splitter = samples.cohort(sizes=[24] * 3), SPLITTERS[name]()
    cohort = replace(cohort, times=np.arange(72)[:, None] + [0, 2.5])
    with suppress(InputError):
        splitter.check(cohort)
        for split in splitter.splits(cohort):
            assert set(related_cases(cohort, split.subject, split.held_out)) <= set(split.unseen)


def test_the_numbers_of_selection_change_only_with_its_version():
    cohort, options = samples.fixed_cohort(), Boosting(n_features_to_select=2, n_rounds=4, n_repeats=8)
    labels, no_groups = (cohort.labels > 0).astype(int), np.empty(0, str)
    folds = held_out_sets(labels, no_groups, 12, SEED)
    cells = [
        evaluate(Experiment(cohort.features, labels, no_groups, one, options, SEED), folds) for one in DESCRIPTIONS
    ]
    assert checksum_of(cells) == CHECKSUMS.get(("selection", VERSION))


@pytest.mark.slow
@every_method
def test_where_classes_count_alike_a_rare_one_is_found(name):
    cohort = replace(named_for(name, samples.cohort_of(samples.rare_targets(signal=1))), balanced=True)
    more_trees = {"n_estimators": 50} if name == "custom" else {}  # two can only vote 0, a half or 1
    method = make_method(RESTRICTIONS[name] | more_trees)
    predicted = samples.outcome(cohort, method, "block", 100, SEED).predicted
    recalls = [np.mean(predicted[cohort.labels == label] == label) for label in (0, 1)]
    assert min(recalls) > 0.6
