"""The verdicts on made-up results, of each shape that they must tell apart."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from mixedwood.evaluation.metrics import ERROR
from mixedwood.evaluation.ranking import Ranking
from mixedwood.evaluation.statistics import LEVEL
from mixedwood.report.answers import how_many_trees
from mixedwood.report.dataset_verdicts import verdict_across
from mixedwood.report.tables.datasets import DatasetResults
from mixedwood.report.text.overfit_verdicts import Searches, overfit_verdict
from mixedwood.report.text.verdicts import verdict
from mixedwood.strategies.restrictions import make_method

SIZES = [100, 1000, 20_000]
METHODS = {
    "individual": make_method({"strategy": "individual"}),
    "F9": make_method({"strategy": "ranked"}),
    "F3": make_method({"strategy": "ranked", "max_donors": 3, "max_alpha": 0.5}),
    "F1": make_method({"strategy": "ranked", "max_donors": 1, "max_alpha": 0.5}),
    "blend": make_method({"strategy": "blend"}),
}


def scatter(rng, subjects, spread):
    """With a mean of exactly zero, so that the made-up errors are those that the verdict should quote."""
    values = rng.normal(0, spread, subjects)
    return values - values.mean()


def made_up(percents, subjects=18, noise=0.005, chance=0.5, uneven=(), beat_shuffles=METHODS):
    """`percents` has each method's error, or one for each size. `uneven` methods suit some people far better."""
    rng = np.random.default_rng(0)
    skill, columns = scatter(rng, subjects, 0.03), {}
    for name, curve in percents.items():
        fit = scatter(rng, subjects, 0.3 if name in uneven else 0)
        for size, percent in zip(SIZES, np.broadcast_to(curve, 3), strict=True):
            columns[name, size] = percent / 100 + skill + fit + scatter(rng, subjects, noise)
    return ranking_of(columns, chance, beat_shuffles)


def ranking_of(columns, chance=0.5, beat_shuffles=METHODS):
    errors = pd.DataFrame(columns).rename_axis(columns=["restriction", "forest_size"])
    return Ranking(errors, pd.Series(40, errors.index), chance, beat_shuffles, METHODS, "individual", ERROR)


def searches(ranking, **points):
    rng, subjects = np.random.default_rng(1), len(ranking.weights)
    optimism = {name: points.get(name, 0) / 100 + scatter(rng, subjects, 0.005) for name in ranking.methods}
    return Searches.of(ranking, pd.DataFrame(optimism))


def overfit(ranking, **points):
    return overfit_verdict([searches(ranking, **points)])


def answers(ranking, **points):
    return [answer.short for answer in overfit(ranking, **points)]


def test_a_verdict_has_the_method_its_error_its_interval_chance_and_what_it_beats():
    ranking = made_up({"individual": 25, "F9": 22, "F3": 15.1, "blend": 15})
    found = verdict(ranking)
    interval = stats.ttest_1samp(ranking.by_size["blend"][20_000], 0).confidence_interval()
    assert found.headline == "Use blend" and found.beaten == ["F9", "individual"]
    assert found.grounds[0] == (
        f"Its error with 20,000 trees is 15.0% (95% interval across subjects {100 * interval.low:.1f} to "
        f"{interval.high:.1%}), which is below chance, 50.0%."
    )
    assert found.grounds[1].startswith("It beats individual, which has 25.0%. Its error is 10.0 points lower")
    assert found.grounds[2:4] == [
        "It also beats F9.",
        "The data cannot tell it from F3, so convenience may decide between them.",
    ]
    assert how_many_trees([ranking], "blend") == "For blend, 100 trees are enough."


def test_a_method_at_chance_does_not_beat_one_that_is_worse_than_chance():
    ranking = made_up({"individual": 60, "F9": 50})
    assert ranking.tests["F9", "individual"].shows_gain and not ranking.beats("F9", "individual")
    assert not verdict(ranking).is_advised


def test_a_lower_error_that_is_not_shown_is_explained_and_not_advised():
    found = verdict(made_up({"individual": 40, "F3": 36, "blend": 34}, uneven=["blend"]))
    assert found.headline == "Use F3" and "is 36.0%" in found.grounds[0]
    assert any(line.startswith("blend, at 34.0%, is not advised in its place") for line in found.grounds)


@pytest.mark.parametrize(
    "percents, changes, headline",
    [
        ({"individual": 20, "F9": 19.9}, {}, "Keep individual: nothing clearly beats it"),
        ({"individual": 20, "F9": 30}, {}, "Keep individual: nothing clearly beats it"),
        ({"individual": 55, "F9": 49.5}, {}, "Rely on none: even F9, which did best, does not clearly beat chance"),
        ({"individual": 30, "F9": 10}, {"subjects": 6}, "F9 did best, but there are too few subjects"),
        ({"individual": 30, "F9": 10}, {"subjects": 7}, "Use F9"),
        ({"individual": 48, "F9": 40}, {"subjects": 3, "beat_shuffles": []}, "Rely on none: even F9"),
        ({"individual": 20, "F9": 25}, {"subjects": 3, "beat_shuffles": ["F9"]}, "F9 did best, but there are too few"),
        ({"individual": 20, "F9": 20}, {"beat_shuffles": ["F9"]}, "F9 did best, but does not clearly beat individual"),
        ({"F9": 50}, {}, "Rely on none: F9 does not clearly beat chance"),
        ({"F9": 10}, {}, "Only F9 has results, so add a method"),
    ],
)
def test_every_shape_gets_advice_and_the_error_of_the_method_that_it_names(percents, changes, headline):
    found = verdict(made_up(percents, **changes))
    assert found.headline.startswith(headline) and found.method in found.headline
    assert f"is {percents[found.method]:.1f}%" in found.grounds[0]


def test_a_large_gain_that_is_not_shown_is_a_lead_and_no_reason_to_keep_the_baseline():
    found = verdict(made_up({"individual": 40, "blend": 31}, chance=0.75, uneven=["blend"]))
    assert found.headline == "blend did best, but does not clearly beat individual" and not found.beaten
    assert "is 31.0%" in found.grounds[0] and "claim no gain over individual" in found.grounds[1]


def test_a_method_that_still_improves_is_told_to_grow():
    improving, level = made_up({"individual": 30, "blend": [28, 24, 20]}), made_up({"individual": 30, "blend": 20})
    assert how_many_trees([improving], "blend") == "For blend, try more than 20,000 trees: it still improves."
    assert how_many_trees([level, improving], "blend").endswith("it still improves in 1 of 2 problems.")


def test_each_method_is_told_its_own_number_of_trees():
    ranking = made_up({"individual": [33, 30, 30], "F9": [17, 22, 27]})
    assert how_many_trees([ranking], "F9").startswith("For F9, use 100 trees and no more")
    assert how_many_trees([ranking] * 2, "individual") == "For individual, 1,000 trees are enough in both problems."
    assert "cannot tell how many trees" in how_many_trees([made_up({"individual": 30}, noise=0.05)], "individual")


def test_a_study_gets_one_cure_and_is_told_what_clearly_remains():
    first, second = (
        made_up({"individual": 24, "F9": 20, "F3": 19, "F1": 21}),
        made_up({"individual": 24, "F9": 20, "F3": 20, "F1": 19}),
    )
    found = overfit_verdict([searches(first, F9=8, F3=8, F1=3), searches(second, F9=6, F3=4, F1=3)])
    assert (
        found.overfits.short == "Yes, in both problems"
        and "F9, underrates its own error by 6.0 to 8.0" in found.overfits.grounds
    )
    assert found.cure.short.startswith("F1 lessens it")
    assert "is 3.0 points, against 7.0 for F9, so some clearly remains" in found.cure.grounds


def test_a_search_that_worsens_but_stays_ahead_is_advised_only_at_its_best_size():
    ranking = made_up({"individual": 32, "F9": [17.1, 22, 27]})
    found = verdict(ranking)
    assert found.headline == "Use F9 with 100 trees (and no more)" and "with 100 trees is 17.1%" in found.grounds[0]
    assert "F9 gets worse with more trees, from 17.1% at 100 to 27.0% at 20,000" in found.grounds[-1]
    assert answers(ranking, F9=8) == ["Yes", "Yes", "Cannot tell"]


def test_a_search_that_halves_the_error_with_few_trees_is_not_just_worse():
    ranking = made_up({"individual": 24, "F9": [12, 24, 33]})
    found = verdict(ranking)
    assert found.headline == "Use F9 with 100 trees (and no more)" and found.beaten == ["individual"]
    assert "12.0 points lower" in found.grounds[1]


def test_an_error_that_falls_and_then_rises_is_caught_though_it_has_no_trend():
    assert verdict(made_up({"individual": 24, "F9": [22, 17, 22]})).headline == "Use F9 with 1,000 trees (and no more)"


@pytest.mark.parametrize(
    "restricted, cure, headline",
    [
        ({"F3": 15}, "F3 cures it", "Use F3"),
        ({"F3": [16, 18, 20]}, "F3 lessens it", "Use F3 with 100 trees (and no more)"),
        ({"F3": [16, 18, 20], "F1": 22}, "F1 cures it, at a price", "Use F3 with 100 trees (and no more)"),
        ({"F3": [19, 24, 28.8]}, "None clearly does", "Use F9 with 100 trees (and no more)"),
    ],
)
def test_the_restriction_that_cures_a_rising_error_is_named(restricted, cure, headline):
    ranking = made_up({"individual": 30, "F9": [17.1, 22, 27]} | restricted)
    assert answers(ranking, F9=8) == ["Yes", "Yes", cure] and verdict(ranking).headline == headline


@pytest.mark.parametrize(
    "optimism, expected",
    [
        ({"F9": 8, "F3": 4}, ["Yes", "No", "F3 lessens it"]),
        ({"F9": 8}, ["Yes", "No", "F3 cures it"]),
        ({"F9": 8, "F3": 8}, ["Yes", "No", "None clearly does"]),
        ({}, ["Not clearly", "No", "None is clearly needed"]),
        # As when blocks differ, which is no fault of the search.
        ({"individual": 14, "F9": 14, "F3": 14}, ["Not clearly", "No", "None is clearly needed"]),
    ],
)
def test_optimism_at_a_level_error(optimism, expected):
    assert answers(made_up({"individual": 24, "F9": 20, "F3": 20}), **optimism) == expected


def test_what_cannot_be_claimed_of_overfit_is_not():
    assert answers(made_up({"individual": 24, "F9": [20, 20, 21]}, noise=0.05))[1] == "Not clearly"
    assert answers(made_up({"individual": 24, "F9": [10, 20, 30]}, subjects=6), F9=9) == ["Cannot tell"] * 3
    assert searches(made_up({"individual": 24, "blend": 20})) is None
    both_rise = overfit(made_up({"individual": [20, 24, 28], "F9": [18, 22, 26]}))
    assert "also raise that of the own forest" in both_rise.worse_with_trees.grounds


def across(*sets, **changes):
    """The verdict on data sets of these made-up errors."""
    found = DatasetResults.__new__(DatasetResults)
    found.rankings = {str(at): [made_up(percents, **changes)] for at, percents in enumerate(sets)}
    found.same_people, found.baseline = [[name] for name in found.rankings], "individual"
    found.methods = list(dict.fromkeys(name for percents in sets for name in percents))
    found.effects = found.against("individual")
    return verdict_across(found)


@pytest.mark.parametrize(
    "blends, changes, headline",
    [
        ([20, 21, 19, 22], {}, "Use blend"),
        ([5, 31, 29], {}, "blend did best, but does not clearly beat individual"),
        ([30, 31, 29, 30], {}, "Keep individual"),
        ([20, 21, 19, 22], {"beat_shuffles": []}, "Rely on none"),
    ],
)
def test_across_data_sets_one_large_gain_is_not_enough(blends, changes, headline):
    assert across(*({"individual": 30, "blend": one} for one in blends), **changes).headline.startswith(headline)


def test_a_method_that_ran_only_on_the_easy_data_sets_does_not_win_by_that():
    easy, hard = {"individual": 40, "blend": 30, "F9": 28}, {"individual": 40, "blend": 34}
    assert across(easy, easy, easy, hard, hard).headline == "Use blend"


@pytest.mark.slow
def test_weighing_every_size_makes_few_false_claims():
    rng, claims, studies = np.random.default_rng(0), [], 200
    for _ in range(studies):
        skill = rng.normal(0.3, 0.05, 10)
        ranking = ranking_of({(name, size): rng.binomial(40, skill) / 40 for name in METHODS for size in SIZES})
        claims.append((verdict(ranking).headline.startswith("Use"), any(map(ranking.worsens, METHODS))))
    for count in np.sum(claims, axis=0):
        assert stats.binomtest(count, studies, LEVEL, alternative="greater").pvalue > 0.05
