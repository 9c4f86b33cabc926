"""How each problem is held out and judged, in words: for `mixedwood check`, the page and the methods paragraph."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from mixedwood.data.words import counted, in_words
from mixedwood.evaluation.design import Design, states_in_one_recording
from mixedwood.report.text.wording import problem_title
from mixedwood.study.study import Study


class Confounding(NamedTuple):
    """Where each state is one recording."""

    is_general: bool  # it holds for most subjects
    is_certain: bool  # the recordings are known, and not inferred from the order of a table's rows
    explanation: str


def _share(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else "under 1%"


def how_held_out(design: Design) -> Iterator[str]:
    """Sentences."""
    splitter, (related, surplus) = design.splitter, design.left_out
    if design.reason:
        yield design.reason
    yield from splitter.sentences(design.cohort)
    cohort, predicted = design.cohort, len(np.unique(design.predicted.rows))
    if predicted < len(cohort.labels):
        subjects = counted(len(design.predicted.subjects), "subject")
        yield f"The errors are those of the {predicted:,} cases that were held out, from {subjects}."
    if design.holds_out_together:
        unit = "block" if splitter.leaves_own_cases else "subject"
        yield f"Where each {unit} held one class, one of each class was held out together."
    if related:
        yield (
            "Training cases that were copies of a held-out one, or shared samples with it, were left out "
            f"({_share(related)} of them)."
        )
    if surplus:
        yield (
            f"So that the classes' shares in training said nothing of what was held out, {_share(surplus)} of the "
            "training cases were left out."
        )


def who_adapted(study: Study) -> Iterator[str]:
    """Sentences, if any method has seen held-out cases other than the one that it predicted."""
    methods = study.config.restrictions
    if names := [name for name, method in methods.items() if method.adapts]:
        yield (
            f"To follow drift, {'only ' if len(names) < len(methods) else ''}{in_words(names, 100)} saw unlabelled "
            "held-out data: the cases of a block up to the one that was predicted, as in live use."
        )
        yield "No method saw a held-out label, or a later case of a held-out block."


def how_judged(design: Design) -> Iterator[str]:
    """Sentences."""
    metric = design.metric
    yield f"The {metric.title} is {metric.explanation}."
    if design.metric_follows_classes:
        counts = design.cohort.class_counts
        commonest = counts.max(axis=1).sum() if design.splitter.leaves_own_cases else counts.sum(axis=0).max()
        yield (
            "It takes the place of the plain error because the classes are unequal: a constant guess would be right "
            f"in {commonest / counts.sum():.0%} of the cases."
        )
    if metric.balanced:
        yield "Every method decided as if all classes were equally common."


def what_chance_is(design: Design) -> Iterator[str]:
    whose = "each subject's" if design.splitter.leaves_own_cases else "the cohort's"
    guess = "one class" if design.metric.balanced else f"{whose} commonest class"
    yield f"Chance is the {design.metric.title} of always naming {guess}."


def for_all_problems(study: Study, sentences_of: Callable[[Design], Iterable[str]]) -> list[str]:
    """What holds for every problem is said once, and the rest by problem."""
    said = {problem: list(sentences_of(design)) for problem, design in study.designs.items()}
    shared = [one for one in next(iter(said.values())) if all(one in own for own in said.values())]
    rest = {problem: [one for one in own if one not in shared] for problem, own in said.items()}
    return shared + [f"For {problem_title(study, problem)}: {' '.join(own)}" for problem, own in rest.items() if own]


def confounding(study: Study, problem: str) -> Confounding | None:
    cohort = study.designs[problem].cohort
    subjects, is_certain = states_in_one_recording(cohort), len(cohort.recordings) > 0
    if not subjects:
        return None
    whose = "every subject" if subjects == cohort.subjects else in_words(subjects, most=12)
    if is_certain:
        finding = f"Each state is a single recording, or one stretch of it, for {whose}, so"
        way_out = "Record each state more than once."
    else:
        finding = f"Each state is one unbroken run of rows for {whose}. If that is a single recording,"
        way_out = "Record each state more than once, and name the recordings in a column `recording`, under `ignore`."
    explanation = (
        f"{finding} nothing can tell the state from the recording, and a new session may give a much higher error. "
        f"{way_out}"
    )
    return Confounding(len(subjects) > len(cohort.subjects) / 2, is_certain, explanation)
