"""A table of segments: which columns are features, and which spellings are one class."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from mixedwood.config import Data
from mixedwood.errors import InputError, listing
from mixedwood.segments import Segments, check_limits
from mixedwood.sheets import Sheet, fold, read_sheet

# The names that a row index gets when R or pandas reads it in and writes it out again.
RENAMED_INDEX = {"x", "x.1", "index", "level_0"}


class Reading(NamedTuple):
    segments: Segments
    notes: list[str]  # what was left out or merged


def counts_rows(values: np.ndarray) -> bool:
    return len(values) > 2 and bool(np.all(np.diff(values) > 0) and np.all(values == values.round()))


def read_labels(sheet: Sheet, column: str, named: Collection[str] = ()) -> np.ndarray:
    """Spellings that differ only in letter case are one class, unless the config names more than one of them."""
    spellings, first, which, counts = np.unique(
        sheet.text(column), return_index=True, return_inverse=True, return_counts=True
    )
    commonest: dict[str, str] = {}
    for spelling in spellings[np.argsort(-counts, kind="stable")].tolist():
        commonest.setdefault(fold(spelling), spelling)
    wanted = defaultdict(set)
    for name in named:
        wanted[fold(name)].add(name)
    classes = []
    for spelling, position in zip(spellings.tolist(), first, strict=True):
        options = wanted[fold(spelling)] or {commonest[fold(spelling)]}
        if len(options) > 1 and spelling not in options:
            raise sheet.fault(column, position, f"{spelling!r} could be any of {listing(sorted(options))}.")
        classes.append(spelling if spelling in options else min(options))
        if classes[-1] != spelling:
            sheet.notes.append(f"The label {spelling!r} is read as {classes[-1]!r}.")
    check_limits(f"{sheet.path}, column {column!r},", classes=len(set(classes)))
    return np.array(classes)[which]


def read_features(sheet: Sheet, other_columns: Iterable[str]) -> tuple[np.ndarray, np.ndarray]:
    """The values and names of all columns but these."""
    taken = {sheet.find(name) for name in other_columns}
    names = [name for name in sheet.columns if name not in taken]
    for name in [name for name in names if fold(name) in RENAMED_INDEX]:
        if counts_rows(sheet.numbers([name])[:, 0]):
            names.remove(name)
            sheet.notes.append(f"The column {name!r} is a row index, and is not used.")
    if not names:
        raise InputError(f"{sheet.path} has no feature columns.")
    return sheet.numbers(names), np.array(names)


def read_table(data: Data, named_classes: Collection[str] = ()) -> Reading:
    sheet = read_sheet(data.table, data.label)
    subjects, labels = sheet.text(data.subject), read_labels(sheet, data.label, named_classes)
    check_limits(sheet.path, subjects=len(np.unique(subjects)))
    # The usual name may be absent. Any other was typed on purpose, so its absence is a mistake.
    has_blocks = data.block in sheet or data.block != "block"
    block = [data.block] if has_blocks and fold(data.block) not in map(fold, data.ignore) else []
    blocks = sheet.text(data.block) if block else np.empty(0, str)
    features, names = read_features(sheet, [data.subject, data.label, *block, *data.ignore])
    return Reading(Segments(features, names, subjects, labels, blocks), sheet.notes)
