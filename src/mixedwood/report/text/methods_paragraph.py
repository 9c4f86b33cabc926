"""A paper's methods paragraph, written from the config and the data, and the works that it cites."""

import json
import re
import textwrap
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from mixedwood import __version__
from mixedwood.evaluation.chance import FEWEST_SHUFFLES, SHUFFLES
from mixedwood.evaluation.meta_analysis import LEAST_SPREAD
from mixedwood.evaluation.statistics import FEWEST_SUBJECTS, LEVEL
from mixedwood.features.sets import feature_sets
from mixedwood.io.export import latex_letters, latex_text
from mixedwood.io.settings import Extraction, Recordings
from mixedwood.io.sidecar import saved_extraction
from mixedwood.report.text.descriptions import by_explanation, describe_method
from mixedwood.report.text.design_notes import for_all_problems, how_held_out, how_judged, what_chance_is, who_adapted
from mixedwood.report.text.wording import counted, in_words, studied_classes
from mixedwood.selection.options import OPTIMISTIC
from mixedwood.strategies.base.method import Method
from mixedwood.strategies.common.drift import MEMORY, PRIOR_CASES
from mixedwood.study.study import Study


class Sentence(NamedTuple):
    text: str  # without its full stop, which follows the citations
    references: tuple[str, ...] = ()


def _subject_of_each_case(study: Study) -> np.ndarray:
    return study.segments.subjects[np.isin(study.segments.labels, studied_classes(study))]


def what_was_studied(study: Study) -> str:
    segments, owners = study.segments, _subject_of_each_case(study)
    subjects = counted(len(np.unique(owners)), "simulated subject" if segments.simulated else "subject")
    return (
        f"The data were {len(owners):,} labelled segments (cases) from {subjects}, with "
        f"{counted(len(segments.feature_names), 'feature')} each, in the classes {in_words(studied_classes(study))}"
    )


def _frequencies(hertz: list[float]) -> str:
    if len(hertz) > 5:
        return f"{len(hertz)} frequencies from {min(hertz):g} to {max(hertz):g} Hz"
    return f"{in_words(f'{one:g}' for one in hertz)} Hz"


def _recordings(data: Extraction) -> Iterator[Sentence]:
    yield Sentence(f"The channels were {in_words(data.channels, most=32)}, at a rate of {data.rate:g} Hz")
    if data.reference:
        yield Sentence(f"They were referenced to the mean of {in_words(data.reference, most=32)}")
    if data.band_pass:
        yield Sentence(f"They were filtered to {data.band_pass[0]:g}–{data.band_pass[1]:g} Hz")
    if data.notch:
        yield Sentence(f"A notch filter removed {_frequencies(data.notch)}")
    if data.window:
        yield Sentence(f"A segment ran from {data.window[0]:g} to {data.window[1]:g} s after its trial's marker")
    else:
        yield Sentence(f"A segment lasted {data.segment_seconds:g} s")
    if data.reject:
        yield Sentence(f"Segments in which a channel spanned more than {data.reject:g} µV were left out")
    settings = {
        "order": data.order,
        "frequencies": _frequencies(data.frequencies),
        "bands": f"{in_words(f'{low:g}–{high:g}' for low, high in data.bands)} Hz",
        "waveform": ", and the smoothed waveform of up to a second at the marker" if data.window else "",
    }
    for place, one in enumerate(feature_sets(data)):
        what = one.explanation.format_map(data.model_dump() | settings) or f"those of the set {one.name}"
        yield Sentence(f"{'Further' if place else 'The'} features were {what}", one.references)


def _compared(study: Study) -> dict[str, Method]:
    return {name: method for methods in study.methods.values() for name, method in methods.items()}


def _explanations(study: Study) -> Iterator[Sentence]:
    for group in by_explanation(study.config.restrictions):
        names = in_words((f"{name} ({one.settings})" if one.settings else name for name, one in group.items()), 100)
        references = tuple(dict.fromkeys(key for one in group.values() for key in one.references))
        subject = f"The method {names} was" if len(group) == 1 else f"The methods {names} were each"
        yield Sentence(f"{subject} {next(iter(group.values())).explanation}", references)


def _methods(study: Study) -> Iterator[Sentence]:
    yield from _explanations(study)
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
        yield Sentence(f"Forests had {in_words(f'{size:,}' for size in sorted(study.config.forest_sizes))} trees")
    if len(study.config.seeds) > 1 and any(method.uses_seed for method in methods):
        yield Sentence(f"The errors of methods that draw at random were averaged over {len(study.config.seeds)} seeds")


def _adapting(study: Study) -> Iterator[Sentence]:
    adapting = {name: method for name, method in study.config.restrictions.items() if method.adapts}
    if not adapting:
        return
    yield from (Sentence(text.removesuffix(".")) for text in who_adapted(study))
    yield Sentence(
        "A held-out case was re-centred by the running mean of its block so far, in which the training mean "
        f"counted as {PRIOR_CASES} cases and no new case had a weight below 1/{MEMORY}; means were of logarithms for "
        "covariance matrices and for skewed positive features, and each training block was re-centred by its own",
        ("zanini2018",),
    )
    lack_cases = 0 in study.config.calibration or any(
        not design.splitter.leaves_own_cases for design in study.designs.values()
    )
    if lack_cases and (names := [name for name, one in adapting.items() if describe_method(one).needs_own_cases]):
        yield Sentence(
            f"For a subject with no labelled case, {in_words(names, 100)} took the re-centred cases of the other "
            "subjects for the subject's own"
        )


def _statistics(study: Study) -> Iterator[Sentence]:
    for text in [*for_all_problems(study, how_judged), *for_all_problems(study, what_chance_is)]:
        yield Sentence(text.removesuffix("."))
    yield Sentence("Intervals are Student's, at 95% across subjects")
    if study.config.permutations >= FEWEST_SHUFFLES:
        test = "by the permutation test below"
    else:
        test = (
            f"by scoring its predictions against {SHUFFLES} shuffles of the labels, in which runs, blocks and subjects "
            "of one class moved whole, with the variance at least doubled since folds train on each other"
        )
    yield Sentence(
        f"Each method was tested against chance {test}; the test was one-sided at the {LEVEL:.0%} level and corrected "
        f"for the methods by step-down max-T, and with {FEWEST_SUBJECTS} subjects or more the interval also had to lie "
        "below chance",
        ("westfall1993",),
    )
    if len(_compared(study)) == 1:
        return
    yield Sentence(
        f"Methods were compared by two-sided paired sign-flip tests across subjects at the {LEVEL:.0%} level, "
        "corrected for all the pairs in a problem by step-down max-T",
        ("westfall1993",),
    )
    yield Sentence("The p-values were then doubled, since subjects who lend each other data are not independent")
    if len(study.config.forest_sizes) > 1 and any(method.uses_trees for method in _compared(study).values()):
        yield Sentence(
            "A method was compared at the largest forest size, unless the same test showed that it did better with "
            "fewer trees; it was then compared at its best size, and the correction covered all its sizes"
        )
    if len(np.unique(_subject_of_each_case(study))) < FEWEST_SUBJECTS:
        yield Sentence(f"With fewer than {FEWEST_SUBJECTS} subjects, these tests cannot show a difference")


def _restrictions(study: Study) -> Iterator[Sentence]:
    yield Sentence(what_was_studied(study))
    if study.segments.credit:
        yield Sentence(f"They were from {study.segments.credit}", ("jayaram2018",))
    if isinstance(study.config.data, Recordings):
        yield from _recordings(saved_extraction(json.loads(study.segments.extraction)))
    if len(study.problems) > 1:
        problems = "; ".join(" vs ".join(classes) for classes in study.problems.values())
        yield Sentence(f"The classes to tell apart were {problems}")
    yield from (Sentence(text.removesuffix(".")) for text in for_all_problems(study, how_held_out))
    yield from _methods(study)
    yield from _adapting(study)
    yield from _statistics(study)
    for analysis, _ in study.config.analyses:
        if analysis.explanation:
            yield Sentence(analysis.explanation.removesuffix("."), analysis.references)
    if study.config.permutations:
        yield Sentence(
            f"The labels were shuffled {counted(study.config.permutations, 'time')} for the permutation test"
        )


def _selection(study: Study, name: str) -> Iterator[Sentence]:
    options, segments = study.config.selection[name], study.selections[name]
    table = "a simulated table" if segments.simulated else f"the table {name}"
    yield Sentence(
        f"Feature selection for AdaBoost on stumps was studied on {table} of {len(segments.labels):,} cases and "
        f"{counted(len(segments.feature_names), 'feature')}",
        ("freund1997",),
    )
    if "nested" in options.protocols:
        yield Sentence(
            f"Within each fold, {counted(options.n_repeats, 'subsample')} were boosted for "
            f"{counted(options.n_rounds, 'round')}, and up to {counted(options.n_features_to_select, 'feature')} "
            "with the highest scores were kept",
            ("rosa",),
        )
    if OPTIMISTIC in options.protocols:
        yield Sentence("Selecting once on all the cases, which is optimistic, served only to measure selection bias")
    held_out, unit = ("one group", "groups") if options.group else ("one case of each class", "cases")
    yield Sentence(
        f"A fold held out {held_out}, and the intervals of the balanced accuracy came from a bootstrap over {unit}"
    )


def _across_datasets(study: Study) -> Iterator[Sentence]:
    described = []
    for name, part in study.parts.items():
        subjects = counted(len(np.unique(_subject_of_each_case(part))), "subject")
        details = [part.segments.credit, "simulated" * part.segments.simulated, subjects]
        described.append(f"{name} ({'; '.join(filter(None, details))})")
    yield Sentence(f"The data sets were {in_words(described, 1000)}")
    yield Sentence("Each was analysed by itself, as its own methods paragraph says, and people lent only within it")
    yield from _explanations(study)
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
