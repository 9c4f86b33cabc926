"""What the cases were, in sentences for the page and for the methods paragraph."""

import json
from collections.abc import Iterator

import numpy as np
import pandas as pd

from mixedwood.data.words import counted, in_words
from mixedwood.features.describing import describe_cleaning, describe_losses
from mixedwood.io.settings import Extraction, Table
from mixedwood.io.sidecar import saved_extraction
from mixedwood.report.text.wording import studied_classes
from mixedwood.study.study import Study


def studied_subjects(study: Study) -> np.ndarray:
    """(cases,) the subject of each case that is in some problem."""
    return study.segments.subjects[np.isin(study.segments.labels, studied_classes(study))]


def what_was_studied(study: Study) -> str:
    segments, owners = study.segments, studied_subjects(study)
    subjects = counted(len(np.unique(owners)), "simulated subject" if segments.simulated else "subject")
    return (
        f"The data were {len(owners):,} labelled segments (cases) from {subjects}, with "
        f"{counted(len(segments.feature_names), 'feature')} each, in the classes "
        f"{in_words(studied_classes(study), 300)}."
    )


def extraction_of(study: Study) -> Extraction | None:
    """A table has one too, if a study of recordings saved it."""
    settings = json.loads(study.segments.extraction)
    return saved_extraction(settings) if settings else None


def where_from(study: Study) -> str:
    data, origin = study.config.data, study.segments.origin
    if origin:
        source = f" of {origin.credit}" if origin.credit else ""
        return f"The cases were cut from {counted(origin.recordings, 'recording')}{source}."
    if data is None:
        return "The cases were simulated by mixedwood, so there were no recordings."
    return f"The cases were the rows of the table {data.source.name}, as they stood."


def what_a_block_is(study: Study) -> str:
    segments, data = study.segments, study.config.data
    if not len(segments.blocks):
        return "The cases were not grouped into blocks, such as runs or nights."
    counts = pd.Series(segments.blocks).groupby(segments.subjects).nunique()
    each = " to ".join(dict.fromkeys(map(str, [counts.min(), counts.max()])))
    if segments.origin and segments.origin.stretches:
        kind = f"one of {segments.origin.stretches} equal stretches of labelled time, across a subject's recordings"
    elif segments.origin:
        pairs = set(zip(segments.subjects, segments.blocks, strict=True))
        is_one_file = (
            len(pairs)
            == len(set(segments.recordings))
            == len({*zip(segments.recordings, segments.blocks, strict=True)})
        )
        kind = "one recording" if is_one_file else "a run or a session, as the data named it"
    elif isinstance(data, Table):
        kind = f"a subject's rows with one value in the column {data.block}"
    else:
        kind = "a stretch of a subject's cases"
    return f"A block was {kind}, and each subject had {each} ({in_words(dict.fromkeys(segments.blocks.tolist()), 4)})."


def cases_outside_problems(study: Study) -> Iterator[str]:
    if unused := len(study.segments.labels) - len(studied_subjects(study)):
        yield f"{counted(unused, 'case')} of other classes took no part."


def data_in_short(study: Study) -> str:
    sentences = [where_from(study), what_a_block_is(study)]
    if data := extraction_of(study):
        sentences += [*describe_cleaning(data), *describe_losses(data, study.segments.origin)]
    elif study.config.data:
        sentences.append("Nothing was filtered, and no row was rejected.")
    return " ".join([*sentences, *cases_outside_problems(study)])
