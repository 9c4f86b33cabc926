"""Which method to use for a problem, and why, in plain words."""

from collections.abc import Iterator
from typing import NamedTuple

from mixedwood.data.words import counted, in_words
from mixedwood.evaluation.meta_analysis import Effect
from mixedwood.evaluation.ranking import Ranking
from mixedwood.evaluation.reliance import Reliance
from mixedwood.evaluation.statistics import FEWEST_SUBJECTS, NO_GAIN, Comparison
from mixedwood.report.text.design_notes import Confounding
from mixedwood.report.text.wording import change, change_range, p_value, percent, percent_range


class Verdict(NamedTuple):
    method: str  # the one that the headline and the first ground are about
    is_advised: bool  # if not, it is only the least bad
    headline: str
    beaten: list[str]  # by that method
    grounds: list[str]
    caution: str = ""  # if the result may rest on something other than the brain's part in the task


def evidence(test: Comparison | Effect) -> str:
    p = p_value(test.p_value)
    relation = "" if p.startswith("<") else "= "
    return f"{change(test.difference)} (95% interval {change_range(test.lower, test.upper)}; p {relation}{p})"


def _by_subject(test: Comparison) -> str:
    return f"Its error is {evidence(test)}: lower for {counted(test.better, 'subject')}, and higher for {test.worse}"


def _choose(ranking: Ranking) -> tuple[str, str]:
    """The method, of those that beat chance, and the headline. "Use" is kept for one that is shown to be better."""
    advisable, baseline = list(filter(ranking.beats_chance, ranking.best_first)), ranking.baseline
    if len(ranking.best_first) == 1:
        return baseline, f"Only {baseline} has results, so add a method to compare it with"
    if not ranking.can_test:
        return advisable[0], f"{advisable[0]} did best, but there are too few subjects to show that it is better"
    unbeaten = [name for name in ranking.best_first if not any(ranking.beats(rival, name) for rival in advisable)]
    if baseline in unbeaten:
        # A test that fails is no reason to keep a baseline that did much worse.
        if baseline not in advisable or ranking.scores[advisable[0]].error < ranking.scores[baseline].error - NO_GAIN:
            return advisable[0], f"{_with_size(ranking, advisable[0])} did best, but does not clearly beat {baseline}"
        return baseline, f"Keep {_with_size(ranking, baseline)}: nothing clearly beats it"
    winners = [name for name in unbeaten if ranking.beats(name, baseline)]
    choice = (winners or [name for name in unbeaten if name in advisable] or advisable)[0]
    return choice, f"Use {_with_size(ranking, choice)}"


def _with_size(ranking: Ranking, name: str) -> str:
    return f"{name} with {ranking.sizes[name]:,} trees (and no more)" if ranking.worsens(name) else name


def _its_error(ranking: Ranking, name: str) -> str:
    error, lower, upper = ranking.scores[name]
    trees = f" with {ranking.sizes[name]:,} trees" if ranking.methods[name].uses_trees else ""
    asides = [ranking.metric.in_other_words(error)]
    if len(ranking.weights) > 1:
        asides.append(f"95% interval across subjects {percent_range(lower, upper)}")
    aside = f" ({'; '.join(filter(None, asides))})" if any(asides) else ""
    relation = "below" if ranking.beats_chance(name) else "not clearly below"
    if ranking.beats_chance(name) and upper >= ranking.chance:
        relation = "for these subjects, though perhaps not for others, below"
    return (
        f"Its {ranking.metric.title}{trees} is {percent(error)}{aside}, which is {relation} chance, "
        f"{percent(ranking.chance)}."
    )


def _against_rivals(ranking: Ranking, name: str, beaten: list[str]) -> Iterator[str]:
    baseline, tests = ranking.baseline, ranking.tests
    if name != baseline:
        against = f"{baseline}, which has {percent(ranking.scores[baseline].error)}"
        if baseline in beaten:
            yield f"It beats {against}. {_by_subject(tests[name, baseline])}."
        else:
            yield (
                f"It does not clearly beat {against}. {_by_subject(tests[name, baseline])}. Among so many tests and so "
                f"few people that may be luck, so take {name} as a lead, and claim no gain over {baseline}."
            )
    if others := [rival for rival in beaten if rival != baseline]:
        yield f"It {'also ' if baseline in beaten else ''}beats {in_words(others)}."
    if level := [rival for rival in ranking.level_with(name) if rival != baseline]:
        yield f"The data cannot tell it from {in_words(level, last='or')}, so convenience may decide between them."
    lowest = next(filter(ranking.beats_chance, ranking.best_first))
    if lowest != name and ranking.scores[lowest].error < ranking.scores[name].error:
        yield (
            f"{lowest}, at {percent(ranking.scores[lowest].error)}, is not advised in its place, since it does not "
            f"clearly beat {baseline}. {_by_subject(tests[lowest, baseline])}."
        )


def worsening(ranking: Ranking, name: str) -> str:
    size, largest = ranking.sizes[name], ranking.largest
    return (
        f"{name} gets worse with more trees, from {percent(ranking.scores[name].error)} at {size:,} to "
        f"{percent(ranking.score(name, largest).error)} at {largest:,} ({evidence(ranking.growth[name, size])})"
    )


def _rely_on_none(ranking: Ranking, is_testable: bool) -> Verdict:
    name = ranking.best_first[0]
    who = f"even {name}, which did best," if len(ranking.best_first) > 1 else name
    headline, grounds = f"Rely on none: {who} does not clearly beat chance", [_its_error(ranking, name)]
    if not is_testable:
        headline = "Rely on none: this design cannot be tested against chance"
        grounds = [
            f"{name} did best. {grounds[0]}",
            "The classes come in so few separate blocks, trials or people that even perfect predictions could be luck.",
        ]
    elif name in ranking.beat_shuffles:
        grounds.append("It does better than with shuffled labels, but that rests on only some of the subjects.")
    return Verdict(name, False, headline, [], grounds)


def _advice(ranking: Ranking) -> Verdict:
    name, headline = _choose(ranking)
    beaten = [rival for rival in ranking.best_first if ranking.beats(name, rival)]
    grounds = [_its_error(ranking, name)]
    if ranking.can_test:
        grounds += _against_rivals(ranking, name, beaten)
    else:
        grounds.append(
            f"No difference can be claimed: the test takes {FEWEST_SUBJECTS} subjects, and this problem has "
            f"{len(ranking.weights)}. Take {name} as a lead, and test it on more people."
        )
    for one in filter(ranking.worsens, ranking.best_first):
        grounds.append(
            f"{worsening(ranking, one)}. So it is judged at {ranking.sizes[one]:,} trees. That size was picked on "
            "the held-out cases, which flatters its error a little."
        )
    return Verdict(name, True, headline, beaten, grounds)


def _suspicions(reliance: Reliance) -> dict[str, str]:
    """What the result may rest on, and why."""
    suspicions = {}
    if reliance.eye_channels:
        suspicions["eye movements"] = (
            f"The classes differ most in slow waves at {in_words(reliance.eye_channels)}, which looks like the eyes. "
            "To check, leave the frontal channels out."
        )
    if reliance.looks_like_muscle:
        suspicions["muscle"] = (
            "The classes differ all across the high frequencies, which looks like muscle. To check, set a band_pass "
            "that ends at 20 Hz."
        )
    if reliance.looks_like_cue:
        suspicions["the cue"] = (
            "The waveforms are those of a trial's first second, so they may show the response to the cue, and not "
            "the task. To check, start the window later, or add a restriction with features: [covariance]."
        )
    return suspicions


def with_reliance(found: Verdict, name: str, reliance: Reliance) -> Verdict:
    """Add what the method of that name relied on."""
    views = in_words(f"{view} ({share:.0%})" for view, share in reliance.shares.items() if share >= 0.005)
    suspicions = _suspicions(reliance)
    grounds = [*found.grounds, f"The evidence of {name} came from the {views}.", *suspicions.values()]
    caution = f"The result of {name} may rest in part on {in_words(suspicions, last='or')}." if suspicions else ""
    return found._replace(grounds=grounds, caution=caution)


def verdict(ranking: Ranking, is_testable: bool = True, confounding: Confounding | None = None) -> Verdict:
    """No method is advised, kept or called a lead unless it beats chance."""
    works = any(map(ranking.beats_chance, ranking.methods))
    found = _advice(ranking) if works else _rely_on_none(ranking, is_testable)
    if confounding is None:
        return found
    headline = found.headline
    if confounding.is_general:
        verb = "is" if confounding.is_certain else "seems to be"
        headline += f". Each state {verb} a single recording, so nothing can tell the state from the recording"
    return found._replace(headline=headline, grounds=[found.grounds[0], confounding.explanation, *found.grounds[1:]])
