"""Klaschka's question, for the whole study: does the search for donors overfit, and what lessens that?"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from mixedwood.data.words import in_words
from mixedwood.evaluation.ranking import OverfitSign, Ranking, extra_optimism, rise_in_error
from mixedwood.evaluation.statistics import FEWEST_SUBJECTS, NO_GAIN
from mixedwood.report.text.descriptions import describe_method
from mixedwood.report.text.wording import in_how_many, percent, points, span_of

UNCLEAR = "Not clearly"
CANNOT_TELL = "Cannot tell"


class Answer(NamedTuple):
    short: str
    grounds: str


class Searches(NamedTuple):
    """One problem's."""

    ranking: Ranking
    names: list[str]
    optimism: OverfitSign  # beyond that of the subject's own forest

    @classmethod
    def of(cls, ranking: Ranking, optimism: pd.DataFrame) -> Searches | None:
        """None if no method searches. `optimism`, (subjects, methods), is an `Assessment`'s."""
        names = [name for name, method in ranking.methods.items() if describe_method(method).searches]
        return cls(ranking, names, extra_optimism(ranking, names, optimism)) if names else None

    @property
    def worsened(self) -> list[str]:
        return [name for name in self.names if self.ranking.worsens(name)]


class OverfitVerdict(NamedTuple):
    overfits: Answer
    worse_with_trees: Answer
    cure: Answer


def _worst(signs: Sequence[OverfitSign]) -> str:
    """The search in which the sign is largest on average, of those that clearly have it somewhere."""
    means = pd.DataFrame([sign.values.mean() for sign in signs]).mean()
    return str(means[list(dict.fromkeys(name for sign in signs for name in sign.shown)) or means.index].idxmax())


def _overfits(problems: Sequence[Searches]) -> Answer:
    signs = [one.optimism for one in problems if one.optimism.worst_first]
    if not signs:
        return Answer(CANNOT_TELL, "Add a restriction with the strategy individual, to set the searches against.")
    worst = _worst(signs)
    size = span_of(sign.values[worst].mean() for sign in signs if worst in sign.values)
    grounds = (
        f"The most optimistic search, {worst}, underrates its own error by {size} points more than the own forest does."
    )
    if count := sum(bool(sign.shown) for sign in signs):
        return Answer(f"Yes{in_how_many(count, len(problems)).replace(' ', ', ', 1)}", grounds)
    return Answer(UNCLEAR, f"{grounds} That may be luck.")


def _worse_with_trees(problems: Sequence[Searches]) -> Answer:
    if rising := [(one.ranking, name) for one in problems for name in one.worsened]:
        size = span_of(ranking.growth[name, ranking.sizes[name]].difference for ranking, name in rising)
        where = in_how_many(sum(bool(one.worsened) for one in problems), len(problems))
        names = in_words(dict.fromkeys(name for _, name in rising))
        grounds = f"The largest forests raise the error of {names} by {size} points{where}."
        if any(ranking.own_forest and ranking.worsens(ranking.own_forest) for ranking, _ in rising):
            grounds += " They also raise that of the own forest, so the search may not be the cause."
        return Answer("Yes", grounds)
    tests = [test for one in problems for (name, _), test in one.ranking.growth.items() if name in one.names]
    if not tests:
        return Answer(CANNOT_TELL, "That takes two forest sizes or more.")
    if all(test.upper < NO_GAIN for test in tests):
        return Answer("No", f"The largest forests cost no search as much as {100 * NO_GAIN:g} point.")
    return Answer(
        UNCLEAR,
        f"The largest rise in a search's error is {points(max(0, *(one.difference for one in tests)), '.1f')} points.",
    )


def _cure(signs: Sequence[tuple[Ranking, OverfitSign]], what: str) -> Answer:
    """One for the whole study. Of those that help in the most problems, it is a cure, or else the most accurate."""
    worst = _worst([sign for _, sign in signs])
    signs = [(ranking, sign) for ranking, sign in signs if worst in sign.values]
    if all(len(sign.worst_first) == 1 for _, sign in signs):
        return Answer(CANNOT_TELL, f"Add a restriction like {worst}, with fewer donors or a lower limit on α.")
    helps = Counter(name for _, sign in signs for name in sign.eased_by(worst))
    helps = Counter({name: count for name, count in helps.items() if all(name in sign.values for _, sign in signs)})
    if not helps:
        return Answer("None clearly does", f"No other search clearly has less {what} than {worst}.")

    def error(name: str) -> float:
        return float(np.mean([ranking.scores[name].error for ranking, _ in signs]))

    def cures(name: str) -> bool:
        return all(sign.is_gone_in(name) for _, sign in signs)

    name = min(helps, key=lambda name: (-helps[name], not cures(name), error(name)))
    before, after = (
        points(float(np.mean([sign.values[one].mean() for _, sign in signs])), ".1f") for one in (worst, name)
    )
    rest = "and the data cannot tell whether any remains"
    if cures(name):
        rest = f"and surely under {100 * NO_GAIN:g}"
    elif any(name in sign.shown for _, sign in signs):
        rest = "so some clearly remains"
    mean = "mean " * (len(signs) > 1)
    grounds = (
        f"Its {mean}{what} is {after} points, against {before} for {worst}, {rest}. "
        f"Its {mean}error is {percent(error(name))}, against {percent(error(worst))}."
    )
    short = f"{name} cures it" if cures(name) else f"{name} lessens it"
    return Answer(f"{short}, at a price" if any(ranking.beats(worst, name) for ranking, _ in signs) else short, grounds)


def _rise(searches: Searches) -> OverfitSign:
    ranking = searches.ranking
    worst = max(searches.worsened, key=lambda name: ranking.growth[name, ranking.sizes[name]].difference)
    return rise_in_error(ranking, searches.names, ranking.sizes[worst])


def overfit_verdict(problems: Sequence[Searches]) -> OverfitVerdict:
    if not (problems := [one for one in problems if one.ranking.can_test]):
        unknown = Answer(CANNOT_TELL, "")
        return OverfitVerdict(Answer(CANNOT_TELL, f"The tests take {FEWEST_SUBJECTS} subjects."), unknown, unknown)
    # An error that rises matters more than a flattering estimate.
    if rising := [(one.ranking, _rise(one)) for one in problems if one.worsened]:
        cure = _cure(rising, "rise in error with more trees")
    elif any(one.optimism.shown for one in problems):
        cure = _cure([(one.ranking, one.optimism) for one in problems if one.optimism.worst_first], "extra optimism")
    else:
        cure = Answer("None is clearly needed", "")
    return OverfitVerdict(_overfits(problems), _worse_with_trees(problems), cure)
