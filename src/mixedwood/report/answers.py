"""The sentences with which the page's sections open. Each answers its question for the whole study."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from mixedwood.data.words import counted, in_words
from mixedwood.evaluation.ranking import Ranking
from mixedwood.evaluation.statistics import FEWEST_SUBJECTS
from mixedwood.report.tables.problem import ProblemResults
from mixedwood.report.text.subject_findings import HARM
from mixedwood.report.text.wording import in_how_many, points, span_of

Problems = Sequence[ProblemResults]
MORE_TREES, UNKNOWN_TREES = "more", "cannot tell"


def advised_methods(problems: Problems) -> list[str]:
    return list(dict.fromkeys(one.verdict.method for one in problems if one.verdict.is_advised))


def which_method(problems: Problems) -> Iterator[str]:
    """Problems with the same verdict come together, the commonest first."""
    titles = defaultdict(list)
    for problem in problems:
        titles[problem.verdict.headline].append(problem.title)
    for headline, some in sorted(titles.items(), key=lambda item: -len(item[1])):
        if len(problems) == 1:
            yield f"{headline}."
        elif len(titles) == 1:
            yield f"{headline}. That holds{in_how_many(len(some), len(some))}."
        else:
            yield f"{headline}. That is for {in_words(some, 6)}."


def against_chance(problems: Problems) -> str:
    names = dict.fromkeys(name for one in problems for name in one.ranking.methods)
    failing = [
        name
        for name in names
        if any(name in one.ranking.methods and not one.ranking.beats_chance(name) for one in problems)
    ]
    if not any(one.verdict.is_advised for one in problems):
        return "No method clearly beats chance."
    everywhere = in_how_many(len(problems), len(problems))
    if not failing:
        return f"{'Every method' if len(names) > 1 else 'It'} clearly beats chance{everywhere}."
    return f"Not every method clearly beats chance{everywhere}: the exceptions are {in_words(failing)}."


def for_whom(problems: Problems) -> str:
    people = {name for one in problems for name in one.cases.index}
    if not any(one.subjects.served or one.subjects.unserved for one in problems):
        return "No subject can be tested by themselves: their classes come in too few separate trials or blocks."
    fewest, most = (extreme(len(one.subjects.served) for one in problems) for extreme in (min, max))
    if fewest < most:
        return (
            f"A method clearly beats chance for {fewest} to {most} of {len(people)} subjects, depending on the problem."
        )
    where = in_how_many(len(problems), len(problems))
    return f"A method clearly beats chance for {most} of {counted(len(people), 'subject')}{where}."


def borrowing_helps(problems: Problems) -> str:
    """It is set against the best method that borrows nothing, so that a weak rival does not flatter it."""
    pairs = [(one.ranking, *one.subjects.borrowing) for one in problems if one.subjects.borrowing]
    rival = "the best method that borrows nothing"
    if wins := [(name, ranking.tests[name, loner]) for ranking, name, loner in pairs if ranking.beats(name, loner)]:
        names, gains = in_words(dict(wins), last="or"), span_of(-test.difference for _, test in wins)
        where = in_how_many(len(wins), len(pairs)).replace(" ", ", ", 1)
        return f"Yes{where}: the error of {names} is {gains} points lower than that of {rival}."
    if losses := sum(ranking.beats(loner, name) for ranking, name, loner in pairs):
        return f"No. Borrowing does clearly worse than {rival}{in_how_many(losses, len(pairs))}."
    if any(ranking.can_test for ranking, _, _ in pairs):
        return f"Not clearly. Borrowing does not clearly beat {rival}{in_how_many(0, len(pairs))}."
    return f"Cannot tell: the test takes {FEWEST_SUBJECTS} subjects."


def borrowing_harms(problems: Problems) -> str:
    """Every method that borrows is counted, since the page also shows the donors of some that are not advised."""
    harmed: dict[str, set[str]] = defaultdict(set)
    for problem in problems:
        for name, rises in problem.subjects.harmed.items():
            harmed[name].update(rises.index)
    rivals = [one.ranking.own_forest or one.subjects.borrowing[1] for one in problems if one.subjects.borrowing]
    own, where = in_words(dict.fromkeys(rivals), last="or"), ", in some problem" * (len(problems) > 1)
    counts = in_words(f"{name} harms {len(people) or 'none'}" for name, people in harmed.items())
    return (
        f"A subject is harmed if their error is at least {points(HARM, 'g')} points above that with {own}{where}: "
        f"{counts}."
    )


def trees_needed(ranking: Ranking, name: str) -> int | str:
    """The size that is enough, or else one of two words."""
    if ranking.worsens(name):
        return ranking.sizes[name]
    if size := ranking.enough_trees(name):
        return size
    smaller = ranking.smaller_sizes(name)
    return MORE_TREES if smaller and ranking.growth[name, smaller[-1]].shows_gain else UNKNOWN_TREES


def how_many_trees(rankings: Sequence[Ranking], name: str) -> str:
    rankings = [one for one in rankings if name in one.methods]
    needs, largest = [trees_needed(one, name) for one in rankings], max(one.largest for one in rankings)
    sizes = [need for need in needs if isinstance(need, int)]
    if worsening := [one.sizes[name] for one in rankings if one.worsens(name)]:
        where = in_how_many(len(worsening), len(needs))
        return f"For {name}, use {min(worsening):,} trees and no more: larger forests raise its error{where}."
    if MORE_TREES in needs:
        where = in_how_many(needs.count(MORE_TREES), len(needs))
        return f"For {name}, try more than {largest:,} trees: it still improves{where}."
    if sizes:
        rest = ", and in the others the data cannot tell" * (len(sizes) < len(needs))
        return f"For {name}, {max(sizes):,} trees are enough{in_how_many(len(sizes), len(needs))}{rest}."
    changes = span_of(abs(one.by_size[name].mean().iloc[0] - one.scores[name].error) for one in rankings)
    return (
        f"For {name}, the data cannot tell how many trees are enough. The smallest and largest forests differ by "
        f"{changes} points."
    )


def forest_size(problems: Problems) -> Iterator[str]:
    """For the advised methods that have trees, or else for the best that has."""
    rankings = [one.ranking for one in problems]
    with_trees = [name for one in rankings for name in one.best_first if one.smaller_sizes(name)]
    advised = [name for name in advised_methods(problems) if name in with_trees]
    for name in advised or with_trees[:1]:
        yield how_many_trees(rankings, name)


def overfit_and_advice(problems: Problems) -> str:
    """Whether the searches' overfit touches what is advised."""
    searching = [
        one for one in problems if one.verdict.is_advised and one.searches and one.verdict.method in one.searches.names
    ]
    if not searching:
        advised = advised_methods(problems)
        return (
            f"No. The advice is {in_words(advised, last='or')}, which makes no such search."
            if advised
            else "Nothing is advised."
        )
    names = in_words(dict.fromkeys(one.verdict.method for one in searching), last="or")
    count = sum(one.verdict.method in one.searches.optimism.shown for one in searching if one.searches)
    if count:
        return (
            f"Yes. {names} is such a search, and is too optimistic{in_how_many(count, len(problems))}. Trust only "
            "its held-out error."
        )
    return f"Not clearly, though {names} is such a search."
