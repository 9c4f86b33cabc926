"""Which method to use, across several data sets, in plain words."""

from collections.abc import Iterator

from mixedwood.data.words import counted, in_words
from mixedwood.evaluation.statistics import NO_GAIN
from mixedwood.report.tables.datasets import DatasetResults
from mixedwood.report.text.verdicts import Verdict, evidence
from mixedwood.report.text.wording import points

FEW_DATASETS = 5


def _choose(found: DatasetResults, working: list[str]) -> tuple[str, str]:
    """Effects from different data sets cannot be ranked, so a method that ran on more of them comes first."""
    baseline, overall = found.baseline, found.effects.overall
    rivals = sorted((name for name in overall if name in working), key=lambda name: -len(found.effects.within[name]))
    if winners := [name for name in rivals if overall[name].shows_gain]:
        return winners[0], f"Use {winners[0]}"
    if leads := [name for name in rivals if overall[name].difference < -NO_GAIN or baseline not in working]:
        return leads[0], f"{leads[0]} did best, but does not clearly beat {baseline} across data sets"
    if not overall or baseline not in working:
        return working[0], f"No method could be set against {baseline} on two people or more"
    return baseline, f"Keep {baseline}: nothing clearly beats it across data sets"


def _grounds(found: DatasetResults, name: str) -> Iterator[str]:
    if effect := found.effects.overall.get(name):
        within = found.effects.within[name]
        lower = sum(one.difference < 0 for one in within.values())
        yield (
            f"Against {found.baseline}, its error is {evidence(effect)}. It is lower in {lower} of "
            f"{counted(len(within), 'data set')}."
        )
        if effect.tau >= NO_GAIN:
            spread = points(effect.tau, ".1f")
            yield f"The effect differs between data sets, with a standard deviation of {spread} points."
        if not effect.shows_gain and len(within) < FEW_DATASETS:
            yield "So few data sets can show only an effect that is large and alike in all of them."
        against_it = found.against(name).overall
        if level := [one for one, other in against_it.items() if one != found.baseline and not other.shows_loss]:
            yield f"Across data sets, it does not clearly beat {in_words(level, last='or')}."
    everywhere = counted(len(found.where_run(name)), "data set")
    yield f"It beats chance in {len(found.where_above_chance(name))} of {everywhere}."


def verdict_across(found: DatasetResults) -> Verdict:
    """No method is advised unless it beats chance in at least half of its data sets."""
    working = [name for name in found.methods if 2 * len(found.where_above_chance(name)) >= len(found.where_run(name))]
    if not working:
        headline = "Rely on none: no method clearly beats chance in half of the data sets"
        return Verdict(found.baseline, False, headline, [], [])
    name, headline = _choose(found, working)
    return Verdict(name, True, headline, [], list(_grounds(found, name)))


def notes_across(found: DatasetResults) -> Iterator[str]:
    """What the meta-analysis leaves out, or counts once."""
    for name in found.study.config.restrictions:
        absent = [dataset for dataset in found.parts if dataset not in found.where_run(name)]
        if absent and not found.notice:
            outcome = ", where nothing can then be set against it" if name == found.baseline else ""
            yield f"{name} cannot run on {in_words(absent)}{outcome}. Each one's own report says why."
    for group in found.same_people:
        if len(group) > 1:
            yield f"{in_words(group)} have the same people, so they count as one data set in the overall effects."
    if alone := [name for name, problems in found.rankings.items() if all(len(one.weights) < 2 for one in problems)]:
        yield f"With a single subject, {in_words(alone)} can have no interval, and no weight of its own."
