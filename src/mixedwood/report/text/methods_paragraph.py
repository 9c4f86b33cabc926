"""A paper's methods paragraph, written from the config and the data, and the works that it cites."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from mixedwood import __version__
from mixedwood.data.words import counted, in_words
from mixedwood.evaluation.bootstrap import RESAMPLES
from mixedwood.evaluation.chance import FEWEST_SHUFFLES, SHUFFLES
from mixedwood.evaluation.meta_analysis import LEAST_SPREAD
from mixedwood.evaluation.shuffles import describe_shuffles
from mixedwood.evaluation.statistics import FEWEST_SUBJECTS, LEVEL, MOST_FLIPS, NO_GAIN
from mixedwood.features.describing import describe_cleaning, describe_cutting, describe_losses, describe_signals
from mixedwood.features.sets import feature_sets
from mixedwood.io.export import latex_letters, latex_text
from mixedwood.io.settings import Recordings
from mixedwood.report.text import data_facts
from mixedwood.report.text.descriptions import by_explanation, describe_method
from mixedwood.report.text.design_notes import for_all_problems, how_held_out, how_judged, what_chance_is, who_adapted
from mixedwood.selection.options import DESCRIPTIONS, OPTIMISTIC, RESULT, describe_boosting, fold_counts
from mixedwood.strategies.base.method import Method
from mixedwood.strategies.common.drift import MEMORY, PRIOR_CASES
from mixedwood.study.study import Study


class Sentence(NamedTuple):
    text: str  # without its full stop, which follows the citations
    references: tuple[str, ...] = ()


def _plain(texts: Iterable[str]) -> Iterator[Sentence]:
    return (Sentence(text.removesuffix(".")) for text in texts)


def _data(study: Study) -> Iterator[Sentence]:
    yield from _plain([data_facts.what_was_studied(study), *data_facts.cases_outside_problems(study)])
    origin, source = study.segments.origin, study.config.data
    yield Sentence(data_facts.where_from(study).removesuffix("."), ("jayaram2018",) if origin and origin.credit else ())
    if isinstance(source, Recordings) and source.exclude:
        yield Sentence(f"The recordings of {in_words(source.exclude, 300)} were excluded beforehand")
    if data := data_facts.extraction_of(study):
        yield from _plain([*describe_signals(data, origin), *describe_cleaning(data), *describe_cutting(data)])
        yield from _plain(describe_losses(data, origin))
        for place, one in enumerate(feature_sets(data)):
            yield Sentence(f"{'Further' if place else 'The'} features were {one.describe()}", one.references)
    if len(study.segments.blocks):
        yield from _plain([data_facts.what_a_block_is(study)])
    if len(study.problems) > 1:
        problems = "; ".join(" vs ".join(classes) for classes in study.problems.values())
        yield Sentence(f"The problems were {problems}")


def _compared(study: Study) -> dict[str, Method]:
    return {name: method for methods in study.methods.values() for name, method in methods.items()}


def _explanations(methods: Mapping[str, Method]) -> Iterator[Sentence]:
    for group in by_explanation(methods):
        names = in_words((f"{name} ({one.settings})" if one.settings else name for name, one in group.items()), 100)
        references = tuple(dict.fromkeys(key for one in group.values() for key in one.references))
        subject = f"The method {names} was" if len(group) == 1 else f"The methods {names} were each"
        yield Sentence(f"{subject} {next(iter(group.values())).explanation}", references)


def _details(study: Study) -> Iterator[Sentence]:
    """What several methods have in common is said once."""
    names_of = defaultdict(list)
    for name, method in study.config.restrictions.items():
        for text in method.details(study.segments.views):
            names_of[text].append(name)
    return (Sentence(f"For {in_words(names, 100)}, {text}") for text, names in names_of.items())


def _methods(study: Study) -> Iterator[Sentence]:
    yield from _explanations(study.config.restrictions)
    yield from _details(study)
    if left_out := [
        name for name in study.config.restrictions if any(name not in run for run in study.methods.values())
    ]:
        yield Sentence(
            f"With whole subjects held out, the comparisons leave out {in_words(left_out)}, for want of "
            "the subject's own cases"
        )
    methods = _compared(study).values()
    if any(describe_method(method).searches for method in methods):
        yield Sentence(
            "Donors are other subjects, and α is the weight of their forest's votes; a search chose both within each "
            "fold, by the out-of-bag error on the subject's training cases"
        )
    if any(method.uses_trees for method in methods):
        yield Sentence(
            f"Forests had {in_words((f'{size:,}' for size in study.forest_sizes), 100)} unpruned trees, each grown "
            "on a "
            "bootstrap sample by Gini's index, trying the square root of the number of features at each node"
        )
    if any(method.uses_seed for method in methods):
        seeds = study.config.seeds
        numbers = f"1 to {len(seeds)}" if seeds[2:] and seeds == list(range(1, len(seeds) + 1)) else in_words(seeds)
        told = (
            f"their errors were averaged over {len(seeds)} seeds ({numbers})"
            if seeds[1:]
            else f"the seed was {numbers}"
        )
        yield Sentence(f"Where methods drew at random, {told}")


def _adapting(study: Study) -> Iterator[Sentence]:
    adapting = {name: method for name, method in study.config.restrictions.items() if method.adapts}
    if not adapting:
        return
    yield from _plain(who_adapted(study))
    yield Sentence(
        "A held-out case was re-centred by the running mean of its block so far, in which the training mean "
        f"counted as {PRIOR_CASES} cases and no new case had a weight below 1/{MEMORY}; means were of logarithms for "
        "covariance matrices and for skewed positive features, and each training block was re-centred by its own",
        ("zanini2018",),
    )


def _against_chance(study: Study) -> Iterator[Sentence]:
    yield from _plain([*for_all_problems(study, how_judged), *for_all_problems(study, what_chance_is)])
    yield Sentence("Intervals were Student's, at 95% across subjects")
    if study.config.permutations >= FEWEST_SHUFFLES:
        test = "by the permutation test below"
    else:
        test = (
            f"by scoring its fixed predictions against {SHUFFLES} shuffles of the labels, in a normal approximation "
            "whose variance was at least doubled since folds train on each other"
        )
    yield Sentence(
        f"Each method was tested against chance, for the cohort and for each subject, {test}; the test was "
        "one-sided at "
        f"the {LEVEL:.0%} level and corrected for the methods by step-down max-T, and with {FEWEST_SUBJECTS} subjects "
        "or more the cohort's interval also had to lie below chance",
        ("westfall1993",),
    )
    yield from _plain(for_all_problems(study, lambda design: describe_shuffles(design.cohort)))


def _comparisons(study: Study) -> Iterator[Sentence]:
    methods = _compared(study).values()
    has_sizes = len(study.forest_sizes) > 1 and any(method.uses_trees for method in methods)
    if len(methods) == 1 and not has_sizes:
        return
    baselines = in_words(dict.fromkeys(map(study.baseline, study.problems)), last="or")
    yield Sentence(
        f"Methods were compared by two-sided paired sign-flip tests across subjects (up to {MOST_FLIPS:,} flips) at "
        "the "
        f"{LEVEL:.0%} level, corrected for all the pairs in a problem by step-down max-T, with p doubled since "
        "subjects "
        f"who lend each other data are not independent; the baseline was {baselines}",
        ("westfall1993",),
    )
    if has_sizes:
        yield Sentence(
            "A method was compared at the largest forest size, unless the same test showed that it did better with "
            "fewer trees; it was then compared at its best size, and the correction covered all its sizes"
        )
        yield Sentence(
            "A forest size was enough if, for every larger one, the 95% interval of the gain lay below "
            f"{100 * NO_GAIN:g} percentage point"
        )
    if any(describe_method(method).searches for method in methods) and any(method.is_baseline for method in methods):
        yield Sentence(
            "A search was taken to overfit if, by the same test, its optimism (its held-out error less its out-of-bag "
            "error in training) exceeded that of the subject's own forest"
        )
    if len(np.unique(data_facts.studied_subjects(study))) < FEWEST_SUBJECTS:
        yield Sentence(f"With fewer than {FEWEST_SUBJECTS} subjects, these tests cannot show a difference")


def _restrictions(study: Study) -> Iterator[Sentence]:
    yield from _data(study)
    yield from _plain(for_all_problems(study, how_held_out))
    yield from _methods(study)
    yield from _adapting(study)
    yield from _against_chance(study)
    yield from _comparisons(study)
    sizes = study.forest_sizes if any(method.uses_trees for method in study.config.restrictions.values()) else []
    for analysis, _ in study.config.analyses:
        if text := analysis.describe():
            trees = f"; forests there had {analysis.forest_size(sizes):,} trees" if sizes else ""
            yield Sentence(text.removesuffix(".") + trees, analysis.references)
    if study.config.permutations:
        yield Sentence(
            f"The labels were shuffled {counted(study.config.permutations, 'time')} for the permutation test"
        )


def _selection(study: Study, name: str) -> Iterator[Sentence]:
    options, segments = study.config.selection[name], study.selections[name]
    table = f"the table {options.table.name}" if options.table else "a simulated table"
    yield Sentence(
        f"Feature selection for AdaBoost, with {counted(options.n_rounds, 'round')} of stumps, was studied "
        f"{'separately, ' * bool(study.problems or study.parts)}on {table} of {len(segments.labels):,} cases and "
        f"{counted(len(segments.feature_names), 'feature')}",
        ("freund1997",),
    )
    if {RESULT, OPTIMISTIC} & set(options.protocols):
        where = "Within each fold" if RESULT in options.protocols else "Once, on all the cases"
        yield Sentence(f"{where}, {describe_boosting(options.boosting())}", ("rosa",))
    if rivals := [DESCRIPTIONS[one] for one in options.protocols if one not in (RESULT, OPTIMISTIC)]:
        yield Sentence(f"The comparison also had {in_words(rivals)}")
    if OPTIMISTIC in options.protocols:
        yield Sentence("Selecting once on all the cases, which is optimistic, served only to measure selection bias")
    used, possible = fold_counts(segments, options.max_folds)
    held_out, unit = (
        (f"one group of the column {options.group}", "groups") if options.group else ("one case of each class", "cases")
    )
    folds = (
        f"all {used:,} folds" if used == possible else f"an even sample of {used:,} of the {possible:,} possible folds"
    )
    seeds = counted(len(options.seeds or study.config.seeds), "seed")
    yield Sentence(
        f"A fold held out {held_out}; {folds} were run with {seeds}, and the intervals of the balanced accuracy "
        "came from "
        f"{RESAMPLES:,} bootstrap samples of the {unit}"
    )


def _by_dataset(study: Study) -> dict[Sentence, list[str]]:
    """The data sets on which each explanation holds. A method may take another form on each kind of data."""
    found = defaultdict(list)
    for name, part in study.parts.items():
        for sentence in _explanations(part.config.restrictions):
            found[sentence].append(name)
    return found


def _across_datasets(study: Study) -> Iterator[Sentence]:
    described = []
    for name, part in study.parts.items():
        subjects = counted(len(np.unique(data_facts.studied_subjects(part))), "subject")
        details = [
            part.segments.origin and part.segments.origin.credit,
            "simulated" * part.segments.simulated,
            subjects,
        ]
        described.append(f"{name} ({'; '.join(filter(None, details))})")
    yield Sentence(f"The data sets were {in_words(described, 1000)}")
    yield Sentence("Each was analysed by itself, as its own methods paragraph says, and people lent only within it")
    for sentence, names in _by_dataset(study).items():
        where = "" if len(names) == len(study.parts) else f", on {in_words(names, 1000)}"
        yield sentence._replace(text=sentence.text + where)
    yield Sentence(
        "A method's effect in a data set was its held-out error less the baseline's, averaged over the problems within "
        "each person and then over people; data sets of the same people counted as one"
    )
    yield Sentence(
        "Effects were combined by a random-effects meta-analysis with inverse-variance weights, in which people were "
        f"taken to differ by a standard deviation of at least {100 * LEAST_SPREAD:g} percentage point",
        ("dersimonian1986",),
    )
    yield Sentence(
        "Its 95% intervals and two-sided tests were Hartung and Knapp's, with their scale factor kept at 1 or more, "
        "and the p-values were corrected for the number of methods by Holm's procedure",
        ("knapp2003",),
    )


class MethodsParagraph:
    def __init__(self, study: Study) -> None:
        self.sentences = list(_restrictions(study)) if study.problems else []
        if study.parts:
            self.sentences += _across_datasets(study)
        for name in study.selections:
            self.sentences += _selection(study, name)
        self.sentences.append(Sentence(f"The analysis was done with mixedwood {__version__}", ("mixedwood",)))
        self.references = list(dict.fromkeys(key for sentence in self.sentences for key in sentence.references))

    def text(self) -> str:
        """Citations are numbered in the order of `references`."""
        parts = []
        for text, keys in self.sentences:
            numbers = sorted(1 + self.references.index(key) for key in keys)
            parts.append(f"{text} {numbers}." if numbers else f"{text}.")
        return " ".join(parts)

    def latex(self, notice: str) -> str:
        lines = [latex_text(notice)] if notice else []
        for text, keys in self.sentences:
            citation = rf"~\cite{{{','.join(keys)}}}" if keys else ""
            lines += textwrap.wrap(
                f"{latex_text(text)}{citation}.", 100, break_long_words=False, break_on_hyphens=False
            )
        source = "\n".join(lines) + "\n"
        return latex_letters(source) + source


@cache
def _entries() -> dict[str, str]:
    """BibTeX, by key. In that file, each field and each closing brace has a line of its own."""
    text = files("mixedwood.report").joinpath("templates/references.bib").read_text(encoding="utf-8")
    return {key: entry for entry, key in re.findall(r"(?ms)^(@\w+\{(\w+),.*?^\})", text)}


def bibtex(keys: Iterable[str]) -> str:
    """A user's method may cite a key of their own bibliography, which is then left to them."""
    return "\n".join(f"{_entries()[key]}\n" for key in keys if key in _entries())


def reference_text(key: str) -> str:
    if key not in _entries():
        return key
    fields = dict(re.findall(r"(?m)^ +(\w+) = \{(.*)\},$", _entries()[key]))
    authors = fields["author"].replace(" and others", " et al").replace(" and ", "; ")
    year = f" ({fields['year']})" if "year" in fields else ""
    places = ["journal", "booktitle", "publisher", "school", "howpublished", "volume", "pages"]
    place = ", ".join(fields[name] for name in places if name in fields)
    return re.sub("[{}]", "", f"{authors}{year}. {fields['title']}. {place}.").replace("--", "–").replace("..", ".")
