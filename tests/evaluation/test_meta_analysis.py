"""The meta-analysis across data sets, on simulated errors."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.meta_analysis import combine_effects
from statsmodels.stats.multitest import multipletests

from mixedwood.evaluation.meta_analysis import MetaAnalysis, effect_across, effect_within, holm
from mixedwood.evaluation.metrics import ERROR
from mixedwood.evaluation.ranking import Ranking
from mixedwood.strategies.restrictions import make_method

LDA = make_method({"strategy": "lda"})


def ranking(errors):
    """A problem with these errors of each subject, by method."""
    table = pd.DataFrame(errors)
    methods, weights = dict.fromkeys(table, LDA), pd.Series(1.0, table.index)
    table.columns = pd.MultiIndex.from_product([table.columns, [0]], names=["restriction", "forest_size"])
    return Ranking(table, weights, 0.5, methods, methods, "base", ERROR)


def cohorts(rng, count, between):
    """Of 4 to 30 people, whose differences spread by 2 to 12 points around a data set's own true effect."""
    sizes, spreads = rng.integers(4, 31, count), rng.uniform(0.02, 0.12, count)
    return [
        pd.Series(rng.normal(rng.normal(0, between), spread, size)) for size, spread in zip(sizes, spreads, strict=True)
    ]


@pytest.mark.parametrize("seed", range(8))
def test_it_agrees_with_statsmodels(seed):
    some = cohorts(np.random.default_rng(seed), 3 + 2 * seed, between=0.08)
    found = effect_across(some)
    expected = combine_effects(
        np.array([one.mean() for one in some]), np.array([one.sem() ** 2 for one in some]), "dl", use_t=True
    )
    assert (found.difference, found.tau**2, found.i_squared) == pytest.approx(
        (expected.mean_effect_re, expected.tau2, expected.i2)
    )
    _, plain, _, scaled = expected.conf_int()
    assert (found.lower, found.upper) == pytest.approx((min(plain[0], scaled[0]), max(plain[1], scaled[1])))
    assert (found.p_value < 0.05) == (found.lower * found.upper > 0)


def test_the_correction_is_holms():
    p_values = np.random.default_rng(0).random(9) ** 4
    assert holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])


@pytest.mark.parametrize(("count", "between"), [(3, 0), (5, 0.05), (20, 0), (20, 0.05)])
def test_with_no_mean_effect_it_keeps_its_level(count, between):
    rng = np.random.default_rng(0)
    claims = [effect_across(cohorts(rng, count, between)).p_value < 0.05 for _ in range(500)]
    assert np.mean(claims) < 0.05 + 2 * np.sqrt(0.05 * 0.95 / 500)


def test_a_data_set_whose_subjects_agree_exactly_does_not_decide_alone():
    gains = [one - 0.2 for one in cohorts(np.random.default_rng(0), 7, between=0)]
    found = effect_across([*gains, pd.Series([0.0, 0.0, 0.0])])
    assert found.shows_gain and -0.2 < found.difference < -0.15


def test_problems_and_data_sets_of_the_same_people_count_once():
    rng = np.random.default_rng(1)
    first, second = (ranking({"base": rng.random(9), "new": rng.random(9)}) for _ in range(2))
    once = MetaAnalysis({"a": [first], "b": [second]}, [["a"], ["b"]], "base")
    again = MetaAnalysis({"a": [first] * 5, "copy": [first], "b": [second]}, [["a", "copy"], ["b"]], "base")
    assert again.overall["new"] == pytest.approx(once.overall["new"])
    assert again.within["new"]["a"][:3] == pytest.approx(first.tests["new", "base"][:3])


def test_a_data_sets_effect_is_the_mean_of_its_problems_whoever_is_missing_from_one():
    whole = ranking({"base": np.full(6, 0.4), "new": np.full(6, 0.3)})
    half = ranking({"base": np.full(3, 0.4), "new": np.full(3, 0.1)})
    without = ranking({"base": np.full(6, 0.4)})
    found = MetaAnalysis({"a": [whole, half, without], "b": [without]}, [["a"], ["b"]], "base")
    assert list(found.within["new"]) == ["a"]
    assert (found.overall["new"].difference, found.overall["new"].subjects) == pytest.approx((-0.2, 6))


def test_a_single_person_has_no_weight():
    some = cohorts(np.random.default_rng(0), 3, between=0)
    assert effect_across([*some, pd.Series([0.9])]) == effect_across(some)
    assert effect_across([pd.Series([0.9])]) is None and np.isnan(effect_within(pd.Series([0.9])).lower)
