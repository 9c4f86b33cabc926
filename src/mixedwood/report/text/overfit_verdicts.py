"""Klaschka's question: does the search for donors overfit, is it worse with more trees, and what cures it?"""

from typing import NamedTuple

import pandas as pd

from mixedwood.evaluation.ranking import OverfitSign, Ranking, extra_optimism, rise_in_error
from mixedwood.evaluation.statistics import FEWEST_SUBJECTS, NO_GAIN
from mixedwood.report.text.descriptions import describe_method
from mixedwood.report.text.verdicts import evidence, worsening
from mixedwood.report.text.wording import in_words, percent, points

NOT_SHOWN = "Not shown"
CANNOT_TELL = "Cannot tell"


class Answer(NamedTuple):
    short: str
    grounds: str


class OverfitVerdict(NamedTuple):
    overfits: Answer
    worse_with_trees: Answer
    cure: Answer


def _overfits(ranking: Ranking, optimism: OverfitSign) -> Answer:
    if not optimism.worst_first:
        return Answer(CANNOT_TELL, "Add a restriction with the strategy individual, to set the searches against.")
    worst = (optimism.shown or optimism.worst_first)[0]
    grounds = f"The optimism of {worst}, less that of {ranking.own_forest}, is {evidence(optimism.tests[worst, None])}."
    if not optimism.shown:
        return Answer(NOT_SHOWN, f"{grounds} No search has more, and none passes the test.")
    if others := optimism.shown[1:]:
        grounds += f" Overfit is also shown for {in_words(others)}."
    return Answer("Yes", grounds)


def _worse_with_trees(ranking: Ranking, searches: list[str], worsened: list[str]) -> Answer:
    if worsened:
        grounds = " ".join(f"{worsening(ranking, name)}." for name in worsened)
        if ranking.own_forest and ranking.worsens(ranking.own_forest):
            grounds += f" So does {ranking.own_forest}, which has no search, so the search may not be the cause."
        return Answer("Yes", grounds)
    growth = {(name, size): test for (name, size), test in ranking.growth.items() if name in searches}
    if not growth:
        return Answer(CANNOT_TELL, "That takes two forest sizes or more.")
    if all(test.upper < NO_GAIN for test in growth.values()):
        bound = f"{100 * NO_GAIN:g} point"
        return Answer("No", f"Going to {ranking.largest:,} trees costs no search as much as {bound}.")
    name, size = max(growth, key=lambda key: growth[key].difference)
    change = f"from {size:,} to {ranking.largest:,} trees: {evidence(growth[name, size])}"
    return Answer(NOT_SHOWN, f"The least favourable change in error is that of {name}, {change}.")


def _cure(ranking: Ranking, sign: OverfitSign, worst: str) -> Answer:
    if len(sign.worst_first) == 1:
        return Answer(CANNOT_TELL, f"Add a restriction like {worst}, with fewer donors or a lower limit on α.")
    easing = sorted(sign.eased_by(worst), key=ranking.best_first.index)
    if not easing:
        return Answer("None is shown to", f"No other search is shown to lessen the {sign.what} of {worst}.")
    cures = [name for name in easing if sign.is_gone_in(name)]
    name, means = (cures or easing)[0], sign.values.mean()
    grounds = f"The {sign.what} is {points(means[worst])} points for {worst} and {points(means[name])} for {name}"
    grounds += f", whose whole interval is below {100 * NO_GAIN:g} point." if cures else ", so some may remain."
    errors = f"{percent(ranking.scores[name].error)} against {percent(ranking.scores[worst].error)}"
    if ranking.worsens(worst):
        errors += f" for {worst} at its best size"
    if ranking.beats(worst, name):
        grounds += f" The price is a higher {ranking.metric.title}: {errors}."
    elif ranking.beats(name, worst):
        grounds += f" Its {ranking.metric.title} is lower too: {errors}."
    else:
        grounds += f" Its {ranking.metric.title} is not shown to differ: {errors}."
    if others := [other for other in easing if other != name]:
        grounds += f" It is also lessened by {in_words(others)}."
    short = f"{name} cures it" if cures else f"{name} lessens it"
    return Answer(f"{short}, at a price" if ranking.beats(worst, name) else short, grounds)


def overfit_verdict(ranking: Ranking, optimism: pd.DataFrame) -> OverfitVerdict | None:
    """None if no method searches. `optimism`, (subjects, methods), is an `Assessment`'s."""
    searches = [name for name, method in ranking.methods.items() if describe_method(method).searches]
    if not searches:
        return None
    if not ranking.can_test:
        grounds = f"The tests take {FEWEST_SUBJECTS} subjects, and this problem has {len(ranking.weights)}."
        return OverfitVerdict(Answer(CANNOT_TELL, grounds), Answer(CANNOT_TELL, ""), Answer(CANNOT_TELL, ""))

    excess = extra_optimism(ranking, searches, optimism)
    worsened = [name for name in searches if ranking.worsens(name)]
    worsened.sort(key=lambda name: ranking.growth[name, ranking.sizes[name]].difference, reverse=True)
    # An error that rises matters more than a flattering estimate.
    if worsened:
        cure = _cure(ranking, rise_in_error(ranking, searches, ranking.sizes[worsened[0]]), worsened[0])
    elif excess.shown:
        cure = _cure(ranking, excess, excess.shown[0])
    else:
        cure = Answer("Nothing is shown to need one", "")
    return OverfitVerdict(_overfits(ranking, excess), _worse_with_trees(ranking, searches, worsened), cure)
