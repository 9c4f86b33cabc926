"""What was read, in words: for `mixedwood check`, tables/data.txt and the report."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from mixedwood.data.cohort import Cohort
from mixedwood.data.copies import find_originals
from mixedwood.data.groups import number_groups
from mixedwood.data.segments import Segments
from mixedwood.data.spelling import fold
from mixedwood.data.words import in_words
from mixedwood.errors import listing
from mixedwood.io.tables.counters import counts_rows
from mixedwood.report.text.design_notes import confounding, for_all_problems, how_held_out, how_judged, who_adapted
from mixedwood.strategies.common.screening import screen
from mixedwood.study.study import Study

FEW_CASES = 10
ODD_FEATURES = 0.1  # a row or a subject is named if this share of their features is odd


def _odd_values(segments: Segments, subjects: pd.Series) -> Iterator[str]:
    """What the methods that pool subjects find, and make harmless, before they learn."""
    screened = screen(segments.features, number_groups(segments.labels), segments.subjects)
    if len(odd := subjects[screened.is_rescaled.mean(axis=1) >= ODD_FEATURES]):
        yield f"Subjects on another scale than the rest, as in other units or with a bad channel: {listing(odd)}."
    is_blank = ~segments.features.any(axis=1) & (segments.features.shape[1] > 1)
    if len(rows := np.flatnonzero(is_blank | (screened.is_wild.mean(axis=1) >= ODD_FEATURES))):
        places = (f"{row + 1} (of {segments.subjects[row]})" for row in rows)
        yield f"Segments with zeros or wild values, counted from the first of the data: {in_words(places, most=12)}."


def _suspects(segments: Segments) -> Iterator[str]:
    features, names = segments.features, segments.feature_names
    if len(constant := names[np.ptp(features, axis=0) == 0]):
        yield f"Constant columns: {listing(constant)}."
    is_counter = counts_rows(features)
    if len(segments.subjects):
        by_subject = [counts_rows(features[segments.subjects == one]) for one in np.unique(segments.subjects)]
        is_counter |= np.all(by_subject, axis=0)
    if len(counters := names[is_counter]):
        yield f"Columns that only count rows: {listing(counters)}. Use `ignore`."
    if copies := np.count_nonzero(find_originals(features) != np.arange(len(features))):
        yield f"Rows that are copies of another: {copies}."
    subjects = pd.Series(np.unique(segments.subjects))
    if len(subjects):
        yield from _odd_values(segments, subjects)
    if len(alike := subjects[subjects.map(fold).duplicated(keep=False)]):
        yield f"Subjects whose names differ only in letter case, and are kept apart: {listing(alike)}."


def _problem_notes(study: Study, problem: str) -> Iterator[str]:
    design = study.designs[problem]
    cohort = design.cohort
    subjects, counts = np.array(cohort.subjects), cohort.class_counts
    if absent := sorted(set(study.segments.subjects.tolist()) - set(cohort.subjects)):
        yield f"left out, having none of its classes: {listing(absent, 1000)}."
    for label, name in enumerate(cohort.classes):
        if not counts[:, label].all() and not cohort.is_between_subjects:
            yield f"kept, though without {name!r}: {listing(subjects[counts[:, label] == 0], 1000)}."
    if len(few := subjects[cohort.sizes < FEW_CASES]):
        yield f"kept, though with under {FEW_CASES} cases: {listing(few, 1000)}."
    if unpredicted := sorted(set(cohort.subjects) - set(design.predicted.subjects)):
        yield f"kept, though only to lend, since none of their cases is held out: {listing(unpredicted, 1000)}."
    if found := confounding(study, problem):
        yield found.explanation
    # That a new person has no cases at all needs no note.
    splits = design.splits if design.splitter.leaves_own_cases else []
    if bare := sorted({cohort.subjects[split.subject] for split in splits if not split.has_own_cases(cohort)}):
        yield f"kept, though their folds leave none of their own cases to learn from: {listing(bare, 1000)}."
    for split in splits:
        labels = cohort.labels[cohort.span(split.subject)]
        held_out, times = np.unique(labels[split.held_out], return_counts=True)
        for label in held_out[times == counts[split.subject, held_out]]:
            part, subject = design.splitter.describe(cohort, split), cohort.subjects[split.subject]
            yield f"holding out {part} of {subject!r} takes all their {cohort.classes[label]!r}."


def _order_of_blocks(study: Study) -> Iterator[str]:
    """Subjects whose blocks are the same come together."""
    cohort, orders = Cohort.of(study.segments, study.segments.classes), defaultdict(list)
    for subject, name in enumerate(cohort.subjects):
        own = cohort.span(subject)
        firsts = np.unique(cohort.block_order[own], return_index=True)[1]
        orders[" → ".join(cohort.blocks[own][firsts])].append(name)
    for order, names in orders.items():
        yield f"Blocks in time order, for {'every subject' if len(orders) == 1 else listing(names, 1000)}: {order}."


class DataSet(NamedTuple):
    """What there is to tell of one table of cases."""

    title: str
    features: str
    counts: pd.DataFrame  # of cases, by subject and class
    notes: list[str]


def _describe(title: str, segments: Segments, *notes: str) -> DataSet:
    counts = pd.crosstab(
        segments.subjects if len(segments.subjects) else np.full(len(segments.labels), "all"), segments.labels
    )
    if len(segments.blocks):
        counts.insert(counts.shape[1], "blocks", pd.Series(segments.blocks).groupby(segments.subjects).nunique(), True)
    if segments.simulated:
        title += " (simulated)"
    return DataSet(
        title=f"{title}: {len(segments.labels)} cases",
        features=f"{len(segments.feature_names)} features: {listing(segments.feature_names, 70)}",
        counts=counts.rename_axis(index=None, columns=None),
        notes=[*segments.notes, *(f"Suspect: {suspect}" for suspect in _suspects(segments)), *notes],
    )


def data_sets(study: Study) -> list[DataSet]:
    described = []
    if study.problems:
        design = [*for_all_problems(study, how_held_out), *for_all_problems(study, how_judged)]
        design += [*(_order_of_blocks(study) if study.config.follows_time else ()), *who_adapted(study)]
        notes = [f"Problem {name}: {note}" for name in study.problems for note in _problem_notes(study, name)]
        title = f"Data set {study.dataset}" if study.dataset else "Segments"
        origin = study.segments.origin
        credit = [f"From {origin.credit}."] if origin and origin.credit else []
        described.append(_describe(title, study.segments, *credit, *design, *notes, *study.notes))
    return described + [_describe(f"Selection {name}", segments) for name, segments in study.selections.items()]


def describe_data(study: Study) -> str:
    described = [one for part in [*study.parts.values(), study] for one in data_sets(part)]
    sections = [[one.title, one.features, "", one.counts.to_string(), "", *one.notes] for one in described]
    return "\n\n".join("\n".join(lines).strip() for lines in sections) + "\n"
