"""Which method to use for a problem, and why, in plain words."""

from collections.abc import Iterator
from typing import NamedTuple

from mixedwood.evaluation.standing import Standing
from mixedwood.evaluation.statistics import FEWEST_SUBJECTS, NO_GAIN, Comparison
from mixedwood.report.design_notes import Confounding
from mixedwood.report.wording import counted, in_words, p_value, percent, percent_range, points, points_range


class Verdict(NamedTuple):
    method: str  # the one that the headline and the first ground are about
    is_advised: bool  # if not, it is only the least bad
    headline: str
    beaten: list[str]  # by that method
    grounds: list[str]


def evidence(test: Comparison) -> str:
    p = p_value(test.p_value)
    relation = "" if p.startswith("<") else "= "
    return f"{points(test.difference)} points, interval {points_range(test.lower, test.upper)}, p {relation}{p}"


def _by_subject(test: Comparison) -> str:
    return f"{evidence(test)}; better for {counted(test.better, 'subject')} and worse for {test.worse}"


def _choose(standing: Standing) -> tuple[str, str]:
    """The method, of those that beat chance, and the headline. "Use" is kept for one that is shown to be better."""
    ranking, baseline = list(filter(standing.beats_chance, standing.ranking)), standing.baseline
    if len(standing.ranking) == 1:
        return baseline, f"Only {baseline} has results, so add a method to compare it with"
    if not standing.can_test:
        return ranking[0], f"{ranking[0]} did best, but there are too few subjects to show that it is better"
    unbeaten = [name for name in standing.ranking if not any(standing.beats(rival, name) for rival in ranking)]
    if baseline in unbeaten:
        # A test that fails is no reason to keep a baseline that did much worse.
        if baseline not in ranking or standing.scores[ranking[0]].error < standing.scores[baseline].error - NO_GAIN:
            return ranking[0], f"{_with_size(standing, ranking[0])} did best, but is not shown to beat {baseline}"
        return baseline, f"Keep {_with_size(standing, baseline)}: nothing is shown to beat it"
    winners = [name for name in unbeaten if standing.beats(name, baseline)]
    choice = (winners or [name for name in unbeaten if name in ranking] or ranking)[0]
    return choice, f"Use {_with_size(standing, choice)}"


def _with_size(standing: Standing, name: str) -> str:
    return f"{name} with {standing.sizes[name]:,} trees (and no more)" if standing.worsens(name) else name


def _its_error(standing: Standing, name: str) -> str:
    error, lower, upper = standing.scores[name]
    trees = f" with {standing.sizes[name]:,} trees" if standing.methods[name].uses_trees else ""
    asides = [standing.metric.in_other_words(error)]
    if len(standing.weights) > 1:
        asides.append(f"95% interval across subjects {percent_range(lower, upper)}")
    aside = f" ({'; '.join(filter(None, asides))})" if any(asides) else ""
    relation = "below" if standing.beats_chance(name) else "not shown to be below"
    if standing.beats_chance(name) and upper >= standing.chance:
        relation = "for these subjects, though perhaps not for others, below"
    return (
        f"Its {standing.metric.title}{trees} is {percent(error)}{aside}, which is {relation} chance, "
        f"{percent(standing.chance)}."
    )


def _against_rivals(standing: Standing, name: str, beaten: list[str]) -> Iterator[str]:
    baseline, tests = standing.baseline, standing.tests
    if name != baseline:
        against = f"{baseline}, whose {standing.metric.title} is {percent(standing.scores[baseline].error)}"
        if baseline in beaten:
            yield f"It beats {against}: {_by_subject(tests[name, baseline])}."
        else:
            yield (
                f"It is not shown to beat {against}: {_by_subject(tests[name, baseline])}. Among so many tests and so "
                f"few people that may be luck, so take {name} as a lead, and claim no gain over {baseline}."
            )
    if others := [rival for rival in beaten if rival != baseline]:
        yield f"It {'also ' if baseline in beaten else ''}beats {in_words(others)}."
    rest = [rival for rival in standing.ranking if rival not in (name, baseline, *beaten)]
    if level := [rival for rival in rest if not standing.tests[name, rival].shows_loss]:
        yield f"The data cannot tell it from {in_words(level, last='or')}."
    lowest = next(filter(standing.beats_chance, standing.ranking))
    if lowest != name and standing.scores[lowest].error < standing.scores[name].error:
        yield (
            f"{lowest}, at {percent(standing.scores[lowest].error)}, is not advised in its place, since it is not "
            f"shown to beat {baseline}: {_by_subject(tests[lowest, baseline])}."
        )


def worsening(standing: Standing, name: str) -> str:
    size, largest = standing.sizes[name], standing.largest
    return (
        f"{name} gets worse with more trees, from {percent(standing.scores[name].error)} at {size:,} to "
        f"{percent(standing.score(name, largest).error)} at {largest:,} ({evidence(standing.growth[name, size])})"
    )


def _size_advice(standing: Standing, name: str) -> str:
    smaller, largest = standing.smaller_sizes(name), standing.largest
    if not smaller:
        return "With one forest size, the data cannot tell how many trees are enough."
    if size := standing.enough_trees(name):
        return f"{size:,} trees are enough: no larger forest that was tried gains as much as {100 * NO_GAIN:g} point."
    if standing.growth[name, smaller[-1]].shows_gain:
        return f"It still improves from {smaller[-1]:,} to {largest:,} trees. Try larger forests."
    errors = standing.by_size[name].mean()
    return (
        f"The data cannot tell how many trees are enough. Its {standing.metric.title} is "
        f"{percent(errors[smaller[0]])} with {smaller[0]:,} and {percent(errors[largest])} with {largest:,}."
    )


def size_verdict(standing: Standing) -> str:
    """For which methods the forest size is shown to matter."""
    if not standing.growth:
        return "No method was run at two forest sizes."
    if not standing.can_test:
        return f"It takes {FEWEST_SUBJECTS} subjects to test that."
    gaining = dict.fromkeys(name for (name, _), test in standing.growth.items() if test.shows_gain)
    losing = [name for name in standing.methods if standing.worsens(name)]
    findings = [f"More trees lower the error of {in_words(gaining)}."] if gaining else []
    findings += [f"The largest forests raise the error of {in_words(losing)}."] if losing else []
    return " ".join(findings) or "No method's error is shown to change with the forest size."


def _rely_on_none(standing: Standing, is_testable: bool) -> Verdict:
    name = standing.ranking[0]
    who = f"even {name}, which did best," if len(standing.ranking) > 1 else name
    headline, grounds = f"Rely on none: {who} is not shown to beat chance", [_its_error(standing, name)]
    if not is_testable:
        headline = "Rely on none: this design cannot be tested against chance"
        grounds = [
            f"{name} did best. {grounds[0]}",
            "The classes come in so few separate blocks, trials or people that even perfect predictions could be luck.",
        ]
    elif name in standing.beat_shuffles:
        grounds.append("It does better than with shuffled labels, but that rests on only some of the subjects.")
    return Verdict(name, False, headline, [], grounds)


def _advice(standing: Standing) -> Verdict:
    name, headline = _choose(standing)
    beaten = [rival for rival in standing.ranking if standing.beats(name, rival)]
    grounds = [_its_error(standing, name)]
    if standing.can_test:
        grounds += _against_rivals(standing, name, beaten)
    else:
        grounds.append(
            f"No difference can be claimed: the test takes {FEWEST_SUBJECTS} subjects, and this problem has "
            f"{len(standing.weights)}. Take {name} as a lead, and test it on more people."
        )
    for one in filter(standing.worsens, standing.ranking):
        grounds.append(
            f"{worsening(standing, one)}. So it is judged at {standing.sizes[one]:,} trees. That size was picked on "
            "the held-out cases, which flatters its error a little."
        )
    if standing.methods[name].uses_trees and not standing.worsens(name):
        grounds.append(_size_advice(standing, name))
    return Verdict(name, True, headline, beaten, grounds)


def verdict(standing: Standing, is_testable: bool = True, confounding: Confounding | None = None) -> Verdict:
    """No method is advised, kept or called a lead unless it beats chance."""
    works = any(map(standing.beats_chance, standing.methods))
    found = _advice(standing) if works else _rely_on_none(standing, is_testable)
    if confounding is None:
        return found
    headline = found.headline
    if confounding.is_general:
        verb = "is" if confounding.is_certain else "seems to be"
        headline += f". Each state {verb} a single recording, so nothing can tell the state from the recording"
    return found._replace(headline=headline, grounds=[found.grounds[0], confounding.explanation, *found.grounds[1:]])
