"""What was read, in words: for `mixedwood check`, tables/data.txt and the report."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from mixedwood.data.segments import Segments
from mixedwood.data.spelling import fold
from mixedwood.errors import listing
from mixedwood.io.tables.counters import counts_rows
from mixedwood.study.study import Study

FEW_CASES = 10


def _suspects(segments: Segments) -> Iterator[str]:
    features, names = segments.features, segments.feature_names
    if len(constant := names[np.ptp(features, axis=0) == 0]):
        yield f"Constant columns: {listing(constant)}."
    is_counter = counts_rows(features)
    if len(segments.subjects):
        by_subject = [counts_rows(features[segments.subjects == one]) for one in np.unique(segments.subjects)]
        is_counter |= np.all(by_subject, axis=0)
    if len(counters := names[is_counter]):
        yield f"Columns that only count rows, and may give the label away: {listing(counters)}. Use `ignore`."
    rows = pd.DataFrame({"hash": pd.util.hash_pandas_object(pd.DataFrame(features), index=False)})
    rows = rows.assign(subject=segments.subjects if len(segments.subjects) else "")[rows.duplicated(keep=False)]
    shared = rows.groupby("hash")["subject"].transform("nunique") > 1
    if shared.any():
        yield f"{shared.sum()} rows are duplicated across subjects: {listing(sorted(set(rows['subject'][shared])))}."
    if not shared.all():
        yield f"{(~shared).sum()} rows have the same features as another, so holding one out flatters."
    subjects = pd.Series(np.unique(segments.subjects))
    if len(alike := subjects[subjects.map(fold).duplicated(keep=False)]):
        yield f"Subjects whose names differ only in letter case, and are kept apart: {listing(alike)}."


def _problem_notes(study: Study, problem: str) -> Iterator[str]:
    cohort = study.cohort(problem)
    cases = pd.DataFrame({"subject": np.repeat(cohort.subjects, cohort.sizes), "label": cohort.labels})
    counts = pd.crosstab(cases["subject"], cases["label"])
    if absent := sorted(set(study.segments.subjects.tolist()) - set(cohort.subjects)):
        yield f"left out, having none of its classes: {listing(absent, 1000)}."
    for label, name in enumerate(cohort.classes):
        if not counts[label].all():
            yield f"kept, though without {name!r}: {listing(counts.index[counts[label] == 0], 1000)}."
    if len(few := counts.index[counts.sum(axis=1) < FEW_CASES]):
        yield f"kept, though with under {FEW_CASES} cases: {listing(few, 1000)}."
    own_counts = counts.to_numpy()
    # That a new person has no cases at all needs no note.
    for split in study.splits(problem) if study.splitter.leaves_own_cases else []:
        labels = cohort.labels[cohort.span(split.subject)]
        held_out, times = np.unique(labels[split.held_out], return_counts=True)
        for label in held_out[times == own_counts[split.subject, held_out]]:
            part, subject = study.splitter.describe(cohort, split), cohort.subjects[split.subject]
            yield f"holding out {part} of {subject!r} takes all their {cohort.classes[label]!r}."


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
        features=f"{len(segments.feature_names)} features: {listing(segments.feature_names, 200)}",
        counts=counts.rename_axis(index=None, columns=None),
        notes=[*segments.notes, *(f"Suspect: {suspect}" for suspect in _suspects(segments)), *notes],
    )


def data_sets(study: Study) -> list[DataSet]:
    described = []
    if study.problems:
        held_out = f"One {study.splitter.name} is held out at a time."
        notes = [f"Problem {name}: {note}" for name in study.problems for note in _problem_notes(study, name)]
        described.append(_describe("Segments", study.segments, held_out, *notes, *study.notes))
    return described + [_describe(f"Selection {name}", segments) for name, segments in study.selections.items()]


def describe_data(study: Study) -> str:
    sections = [[one.title, one.features, "", one.counts.to_string(), "", *one.notes] for one in data_sets(study)]
    return "\n\n".join("\n".join(lines).strip() for lines in sections) + "\n"
