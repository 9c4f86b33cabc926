import numpy as np
import pandas as pd
import pytest
from scipy import stats

from mixedwood.evaluation.statistics import LEVEL, compare, contributions, enough_trees, estimate, trends


def subject_errors(rng, rates, cases, problems=("p",), seeds=2):
    """`rates` by (restriction, forest size). Seeds agree, so their SE would make any difference look certain."""
    skill = rng.normal(0, 0.05, len(cases))
    tables = [
        pd.DataFrame(
            {"subject": range(len(cases)), "cases": cases, "errors": rng.binomial(cases, rate + skill)}
        ).assign(problem=problem, restriction=name, forest_size=size)
        for problem in problems
        for (name, size), rate in rates.items()
    ]
    return pd.concat(table.assign(seed=seed) for table in tables for seed in range(seeds))


def test_an_estimate_is_scipys_t_test_with_bonferronis_correction():
    differences = np.random.default_rng(0).normal(0.5, 1, 25)
    ours, theirs = estimate(differences, 4), stats.ttest_1samp(differences, 0)
    assert ours.p_value == pytest.approx(4 * theirs.pvalue)
    assert (ours.lower, ours.upper) == pytest.approx(theirs.confidence_interval(1 - LEVEL / 4))
    assert ours.effect_size == pytest.approx(theirs.statistic / 5)


def test_a_few_subjects_who_agree_exactly_prove_nothing():
    assert estimate(np.full(3, -0.025)).p_value == 0.25
    assert estimate(np.zeros(30)).p_value == 1
    assert np.isnan(estimate(np.array([0.3])).p_value)


@pytest.mark.parametrize("cases", [[38] * 18, [20] * 11 + [900]])
def test_without_a_difference_few_studies_claim_one(cases):
    rng, rates = np.random.default_rng(0), {(name, 100): 0.3 for name in "abcde"}
    tests = [compare(contributions(subject_errors(rng, rates, cases, "pq", 1)), "a") for _ in range(150)]
    claims = sum((one["p_value"] < LEVEL).any() for one in tests)
    assert stats.binomtest(claims, 150, LEVEL, alternative="greater").pvalue > 0.05


def test_a_real_difference_is_found_and_is_that_of_the_overall_errors():
    rates = {("a", 10): 0.3, ("b", 10): 0.4, ("a", 99): 0.3, ("b", 99): 0.2, ("b", 500): 0.5}
    subjects = subject_errors(np.random.default_rng(0), rates, np.arange(30, 60))
    [test] = compare(contributions(subjects), "a").itertuples()
    sums = subjects.query("forest_size == 99").groupby("restriction")[["errors", "cases"]].sum()
    assert test.difference == pytest.approx((sums["errors"] / sums["cases"]).diff()["b"])
    assert test.forest_size == 99 and test.p_value < 0.01 and test.lower < -0.1 < test.upper < 0


def test_the_trend_and_the_size_that_is_enough():
    rng, sizes = np.random.default_rng(0), [10, 100, 1000, 10000]
    rates = {("falls", size): 0.45 - 0.05 * np.log10(size) for size in sizes}
    rates |= {("levels", size): 0.3 if size > 10 else 0.35 for size in sizes}
    errors = contributions(subject_errors(rng, rates, [20_000] * 20))
    slope = trends(errors).set_index("restriction").loc["falls"]
    assert -0.052 < slope["lower"] < -0.05 < slope["upper"] < -0.048
    assert enough_trees(errors["p"]["levels"]) == 100 and enough_trees(errors["p"]["falls"]) is None
    assert enough_trees(contributions(subject_errors(rng, rates, [30] * 20))["p"]["levels"]) is None
