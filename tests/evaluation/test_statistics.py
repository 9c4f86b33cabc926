from itertools import product

import numpy as np
import pandas as pd
import pytest
import samples
from scipy import stats
from sklearn.metrics import confusion_matrix

from mixedwood.evaluation.metrics import ERROR, count_confusions
from mixedwood.evaluation.ranking import Ranking
from mixedwood.evaluation.statistics import (
    FEWEST_SUBJECTS,
    LEVEL,
    across_subjects,
    compare,
    enough_trees,
    estimate,
    sign_flip_test,
    trend,
)
from mixedwood.strategies.base.method import METHODS


def subject_errors(rng, rates, cases, seeds=2):
    """`rates` by (restriction, forest size). Seeds agree, so their SE would make any difference look certain."""
    skill = rng.normal(0, 0.05, len(cases))
    tables = [
        pd.DataFrame(
            {"subject": range(len(cases)), "cases": cases, "errors": rng.binomial(cases, rate + skill)}
        ).assign(restriction=name, forest_size=size)
        for (name, size), rate in rates.items()
    ]
    return pd.concat(table.assign(seed=seed) for table in tables for seed in range(seeds))


def contributions(subjects):
    """(subjects, (restriction, forest size)), scaled so that a column's mean is the overall error."""
    errors = subjects.pivot_table("errors", "subject", ["restriction", "forest_size"], sort=False)
    return errors / subjects["cases"].mean()


def compare_pairs(errors, baseline):
    methods = dict.fromkeys(errors.columns.unique("restriction"), METHODS["lda"]())
    return Ranking(errors, pd.Series(1, errors.index), 0.5, methods, methods, baseline, ERROR).pairs()


def test_an_estimate_is_scipys_t_interval():
    differences = np.random.default_rng(0).normal(0.5, 1, 25)
    ours, theirs = estimate(differences), stats.ttest_1samp(differences, 0)
    assert (ours.lower, ours.upper) == pytest.approx(theirs.confidence_interval(1 - LEVEL))
    assert ours.effect_size == pytest.approx(theirs.statistic / 5)
    assert across_subjects(30 * differences, np.full(25, 30)) == pytest.approx(ours)
    assert across_subjects(np.array([1, 10, 0]), np.array([10, 100, 0]))[:3] == pytest.approx([0.1] * 3)


def test_one_sign_flip_test_is_scipys_and_a_family_is_set_against_its_largest_t():
    differences = np.random.default_rng(0).normal([1.2, 0.7, 0], 1, (11, 3))
    alone = [stats.permutation_test([one], np.mean, permutation_type="samples").pvalue for one in differences.T]
    assert [sign_flip_test(one[:, None])[0] for one in differences.T] == pytest.approx(alone)
    family = sign_flip_test(differences)
    signs = np.array(list(product([1, -1], repeat=11)))
    t = np.abs(stats.ttest_1samp(signs[:, :, None] * differences, 0, axis=1).statistic)
    assert family[t[0].argmax()] == np.mean(t.max(axis=1) >= t[0].max() - 1e-9)
    assert (alone <= family).all() and family[2] == pytest.approx(alone[2])
    assert sign_flip_test(differences[:, [0, 0, 0]]) == pytest.approx([alone[0]] * 3)
    assert sign_flip_test(differences[:, :1], two_sided=False) == pytest.approx(alone[0] / 2)


def test_confusions_are_counted_by_group():
    labels, predicted = np.array([0, 0, 1, 2]), np.array([[0, 1, 1, 0], [0, 0, 1, 2]])
    by_seed = count_confusions(labels, predicted, 3, group=np.arange(2)[:, None])
    assert by_seed.tolist() == [confusion_matrix(labels, one).tolist() for one in predicted]


def test_a_few_subjects_who_agree_exactly_prove_nothing():
    assert sign_flip_test(np.full((3, 1), -0.025)) == 0.25
    assert sign_flip_test(np.zeros((30, 1))) == 1
    assert np.isnan(sign_flip_test(np.array([[0.3]])))


def test_seven_subjects_are_the_fewest_that_can_show_a_difference_or_enough_trees():
    for subjects, can in [(FEWEST_SUBJECTS - 1, False), (FEWEST_SUBJECTS, True)]:
        test = compare({"gain": pd.Series(np.full(subjects, -0.1))})["gain"]
        assert (test.shows_gain, test.reversed().shows_loss, test.shows_loss) == (can, can, False)
        assert enough_trees(pd.DataFrame({10: [0.2] * subjects, 100: [0.2] * subjects})) == (10 if can else None)


@pytest.mark.slow
@pytest.mark.parametrize("cases", [[38] * 18, [20] * 11 + [900]])
def test_without_a_difference_few_studies_claim_one(cases):
    rng, rates = np.random.default_rng(0), {(name, 100): 0.3 for name in "abcde"}
    tests = [compare_pairs(contributions(subject_errors(rng, rates, cases, 1)), "a") for _ in range(150)]
    claims = sum((one["p_value"] < LEVEL).any() for one in tests)
    assert stats.binomtest(claims, 150, LEVEL, alternative="greater").pvalue > 0.05


@pytest.mark.slow
def test_a_gain_of_seven_points_in_ten_real_subjects_is_found(public_data):
    table = pd.read_csv(public_data / "sleepedf/segments.csv").query("state in ['W', 'N1', 'REM']")
    cohort, errors = samples.cohort_of(table), {}
    for name in ("individual", "blend", "ranked"):
        outcomes = [samples.outcome(cohort, METHODS[name](), "plain block", 500, seed) for seed in range(1, 6)]
        errors[name, 500] = (
            pd.DataFrame([one.predicted != cohort.labels for one in outcomes])
            .mean()
            .groupby(cohort.subject_of_case)
            .mean()
        )
    tests = compare_pairs(pd.DataFrame(errors).rename_axis(columns=["restriction", "forest_size"]), "individual")
    assert tests["baseline"].tolist() == ["individual", "individual", "blend"]
    assert tests["difference"][0] == pytest.approx(-0.07, abs=0.01) and tests["p_value"][0] < LEVEL


def test_a_real_difference_is_found_and_is_that_of_the_overall_errors():
    rates = {("a", 10): 0.3, ("b", 10): 0.4, ("a", 99): 0.3, ("b", 99): 0.2, ("b", 500): 0.5}
    subjects = subject_errors(np.random.default_rng(0), rates, np.arange(30, 60))
    [test] = compare_pairs(contributions(subjects), "a").itertuples()
    sums = subjects.query("forest_size == 99").groupby("restriction")[["errors", "cases"]].sum()
    assert test.difference == pytest.approx((sums["errors"] / sums["cases"]).diff()["b"])
    assert test.forest_size == 99 and test.p_value < 0.01 and test.lower < -0.1 < test.upper < 0


def test_the_trend_and_the_size_that_is_enough():
    rng, sizes = np.random.default_rng(0), [10, 100, 1000, 10000]
    rates = {("falls", size): 0.45 - 0.05 * np.log10(size) for size in sizes}
    rates |= {("levels", size): 0.3 if size > 10 else 0.35 for size in sizes}
    errors = contributions(subject_errors(rng, rates, [20_000] * 20))
    slope = trend(errors["falls"])
    assert -0.052 < slope.lower < -0.05 < slope.upper < -0.048
    assert enough_trees(errors["levels"]) == 100 and enough_trees(errors["falls"]) is None
    assert enough_trees(contributions(subject_errors(rng, rates, [30] * 20))["levels"]) is None
