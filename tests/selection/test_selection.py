from fractions import Fraction
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_selection import RFE, SequentialFeatureSelector
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from mixedwood import AdaBoostSelector
from mixedwood.data.segments import Segments
from mixedwood.data.views import Views
from mixedwood.evaluation.bootstrap import Recalls, resample_counts
from mixedwood.kernel.boosting import NONE, boost, sort_features
from mixedwood.selection import rivals
from mixedwood.selection.booster import StumpBooster
from mixedwood.selection.experiment import Experiment, evaluate, held_out_sets
from mixedwood.selection.options import DESCRIPTIONS, Boosting
from mixedwood.selection.rosa import draw_subsamples
from mixedwood.simulate import simulate_selection
from studies import Folder

NO_GROUPS = np.empty(0, str)


def paper_shaped(seed=0, informative=6):
    segments = simulate_selection(seed, informative)
    return segments.features, (segments.labels == "rare").astype(int)


def plain_boost(features, labels, rounds):
    """AdaBoost in exact fractions: (feature, threshold, signed weight) for each round."""
    weights, stumps = np.full(len(labels), Fraction(1, len(labels))), []
    for _ in range(rounds):
        options = [
            (weights[wrong].sum(), column, (lower + upper) / 2, side, wrong)
            for column, values in enumerate(features.T)
            for lower, upper in pairwise(np.unique(values))
            for side in (1, -1)
            for wrong in [np.where(values > lower, side, -side) != 2 * labels - 1]
        ]
        error, column, threshold, side, wrong = min(options, key=lambda option: option[0], default=[1] * 5)
        if error >= Fraction(1, 2):
            break
        stumps.append((column, threshold, side * (np.log(float((1 - error) / error)) / 2 if error else 1)))
        if not error:
            break
        weights = np.where(wrong, weights / (2 * error), weights / (2 - 2 * error))
    return stumps


@settings(max_examples=40)
@given(st.integers(0, 2**32), st.sampled_from([2, 4, 1000]), st.booleans())
def test_rounds_are_those_of_plain_adaboost(seed, levels, separable):
    rng = np.random.default_rng(seed)
    features, labels = rng.integers(levels, size=(16, 6)).astype(float), (rng.random(16) < rng.random()).astype(int)
    features[:, 1], features[:, 4] = 7, features[:, 2]
    features[:, 5] += 2000 * labels * separable
    included = rng.random((10, 16)) < 0.8
    stumps = boost(sort_features(features, labels), np.arange(6), included, 6)
    for fit, cases in enumerate(included):
        found = np.column_stack([part[fit] for part in stumps])[stumps.feature[fit] != NONE]
        assert found == pytest.approx(np.reshape(plain_boost(features[cases], labels[cases], 6), (-1, 3)))


@parametrize_with_checks([AdaBoostSelector(2, n_repeats=4)])
def test_scikit_learns_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("scoring", ["linear", "count", "weight"])
def test_scores_add_up_the_rounds_and_only_picked_features_are_kept(scoring):
    features, labels = paper_shaped()
    features, labels = features[80:110, :12], labels[80:110]
    selector = AdaBoostSelector(5, n_rounds=5, n_repeats=3, subsample=1.0, scoring=scoring).fit(features, labels)
    scores, picks = np.zeros(12), np.zeros(12)
    for number, (column, _, vote) in enumerate(plain_boost(features, labels, 5), start=1):
        scores[column] += 3 * {"linear": 5 - number, "count": 1, "weight": abs(vote)}[scoring]
        picks[column] += 1
    assert selector.scores_ == pytest.approx(scores)
    assert selector.ranked_features_.tolist() == sorted(np.flatnonzero(picks), key=lambda k: (-scores[k], -picks[k]))


@pytest.mark.parametrize("subsample, expected", [(None, [93, 24]), (0.5, [47, 13]), (2, [1, 1])])
def test_subsamples_keep_both_classes_and_stay_in_the_training_cases(subsample, expected):
    signs, training = np.repeat([-1, 1], [95, 25]), np.arange(120) > 0
    drawn = draw_subsamples(signs, training, Boosting(subsample=subsample), np.random.default_rng(0))
    assert np.unique([drawn[:, :95].sum(axis=1), drawn[:, 95:].sum(axis=1)], axis=1).T.tolist() == [expected]
    assert not drawn[:, 0].any() and len(np.unique(drawn, axis=0)) > 80


def test_informative_features_are_found_in_a_pipeline_whatever_the_threads():
    features, labels = paper_shaped()
    table = pd.DataFrame(features, columns=simulate_selection().feature_names)
    pipeline = make_pipeline(AdaBoostSelector(10, random_state=0), LogisticRegression()).fit(table, labels)
    assert sum(name.startswith("signal") for name in pipeline[0].get_feature_names_out()) >= 4
    assert np.array_equal(
        AdaBoostSelector(10, random_state=0, n_jobs=2).fit(table, labels).scores_, pipeline[0].scores_
    )


@pytest.mark.parametrize(
    "options, classes, message",
    [({}, 3, "3 classes"), ({"n_rounds": 5}, 2, "cannot exceed n_rounds"), ({"subsample": 99}, 2, "only 12 cases")],
)
def test_bad_options_are_refused(options, classes, message):
    with pytest.raises(ValueError, match=message):
        AdaBoostSelector(**options).fit(np.eye(12), np.arange(12) % classes)


@pytest.mark.parametrize("cap", [7, 30, 1000])
def test_pairs_are_distinct_and_use_the_cases_evenly(cap):
    labels = np.repeat([0, 1], [12, 8])
    pairs = np.array(held_out_sets(labels, NO_GROUPS, cap, seed=1))
    assert len(np.unique(pairs, axis=0)) == len(pairs) == min(cap, 96) and (labels[pairs] == [0, 1]).all()
    times = np.bincount(pairs.ravel(), minlength=20)
    assert np.ptp(times[:12]) <= 1 and np.ptp(times[12:]) <= 1


@pytest.mark.parametrize("protocol", DESCRIPTIONS)
def test_only_the_papers_protocol_sees_held_out_cases(protocol):
    features, labels = paper_shaped(informative=0)
    features, held_out = features[:, :15], np.array([5, 6, 7, 8, 100, 101, 102])
    options = Boosting(n_features_to_select=3, n_rounds=6, n_repeats=8)
    before = Experiment(features, labels, NO_GROUPS, protocol, options, 1).fold(held_out)
    labels[held_out] ^= 1
    relabelled = Experiment(features, labels, NO_GROUPS, protocol, options, 1).fold(held_out)
    moved = Experiment(
        features + 9 * np.isin(np.arange(120), held_out)[:, None], labels, NO_GROUPS, protocol, options, 1
    )
    same = (
        np.array_equal(relabelled.by_size, 1 - before.by_size)
        and before.kept.tolist() == relabelled.kept.tolist() == moved.fold(held_out).kept.tolist()
    )
    assert same == (protocol != "paper")


@pytest.mark.slow
def test_on_noise_nested_is_at_chance_and_the_papers_protocol_is_not():
    accuracy = {"nested": [], "paper": []}
    for seed in range(12):
        features, labels = paper_shaped(seed, informative=0)
        for protocol, found in accuracy.items():
            experiment = Experiment(features, labels, NO_GROUPS, protocol, Boosting(n_repeats=24), seed)
            found.append(evaluate(experiment, held_out_sets(labels, NO_GROUPS, 95, seed))["accuracy_by_size"][-1])
    table = pd.DataFrame(accuracy)
    assert abs(table["nested"].mean() - 0.5) < 3 * table["nested"].sem()
    assert table["paper"].mean() > 0.6


def test_forward_and_backward_agree_with_scikit_learns_selectors():
    rng, labels, folds = np.random.default_rng(3), np.arange(64) // 32, np.arange(64) % 8
    features, options = (
        rng.normal(size=(64, 9)) + np.outer(labels, np.linspace(0, 1, 9)),
        Boosting(n_features_to_select=3, n_rounds=5),
    )
    theirs = SequentialFeatureSelector(StumpBooster(5), n_features_to_select=3, cv=PredefinedSplit(folds))
    ours = rivals.forward(rivals.cross_validated(features, labels, folds, 5), 9, options)
    assert sorted(ours) == theirs.fit(features, labels).get_support(indices=True).tolist()
    one_by_one = RFE(StumpBooster(5), n_features_to_select=3).fit(features, labels)
    assert rivals.backward(features, labels, options) == one_by_one.get_support(indices=True).tolist()


def test_mutation_climbs_to_the_best_set():
    options = Boosting(n_features_to_select=3)
    assert sorted(rivals.mutation(sum, 8, options, np.random.default_rng(0))) == [5, 6, 7]


def test_the_bootstrap_gives_the_binomial_se_and_resamples_whole_groups():
    labels = np.repeat([0, 1], [80, 20])
    right = (np.arange(100) // 5 % 2).astype(float)  # whole groups of five are right or wrong
    cell = {"cases": {"row": np.arange(100), "label": labels, "credit": right}}
    for groups, units in [(NO_GROUPS, 1), ((np.arange(100) // 5).astype(str), 5)]:
        counts = resample_counts(Segments(Views(np.zeros((100, 1))), NO_GROUPS, groups, labels.astype(str), NO_GROUPS))
        accuracy = Recalls.of([cell], counts).accuracy
        assert accuracy[0] == 0.5
        assert accuracy[1:].std() == pytest.approx(np.sqrt(units * (0.25 / 80 + 0.25 / 20)) / 2, rel=0.06)


@pytest.mark.slow
def test_a_study_of_selection_alone(tmp_path):
    study, (features, labels) = Folder.create(tmp_path), paper_shaped()
    table = pd.DataFrame(features[:, :12]).add_prefix("f").assign(label=labels, person=np.arange(120) % 10)
    table.to_csv(tmp_path / "mine.csv")
    config = """
        selection:
          mine: {table: mine.csv, group: person, n_features_to_select: 3, n_rounds: 6, protocols: [%s]}
          made_up: {max_folds: 30, n_repeats: 8, protocols: [nested], seeds: 2}
    """
    (tmp_path / "config.yaml").write_text(config % "all_features, nested, paper")
    study.snakemake()
    before = {name: file.stat().st_mtime_ns for name, file in study.files("selection").items()}
    (tmp_path / "config.yaml").write_text(config % "all_features, nested, paper, backward")
    assert "6 cells: 5 done, 0 running, 1 missing" in study.run("mixedwood", "status")
    study.snakemake()
    assert all(study.files("selection")[name].stat().st_mtime_ns == time for name, time in before.items())

    results = study.table("selection").set_index(["name", "protocol"])
    plain, nested = results.loc["mine", "all_features"], results.loc["mine", "nested"]
    predicted = np.empty(120)
    for person in (table["person"] == number for number in range(10)):
        predicted[person] = StumpBooster(6).fit(features[~person, :12], labels[~person]).predict(features[person, :12])
    assert [plain["recall_1"], plain["recall_2"]] == pytest.approx(
        [np.mean(predicted[labels == k] == k) for k in (0, 1)]
    )
    assert nested["gain"] == pytest.approx(nested["mean_accuracy"] - plain["mean_accuracy"])
    assert nested["gain_lower"] <= nested["gain"] <= nested["gain_upper"]
    assert "optimistic" in results.loc["mine", "paper"]["meaning"]
    assert results["simulated"].tolist() == [False] * 4 + [True]
    assert study.table("selected_features").query("name == 'made_up'")["feature"].iloc[0].startswith("signal")
    assert {"selection_sizes.pdf", "selection_rounds.png"} <= set(study.files("figures"))
