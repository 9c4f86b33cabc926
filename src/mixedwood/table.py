"""From a table's columns to segments."""

from collections.abc import Collection, Iterable
from functools import partial
from pathlib import Path

import numpy as np

from mixedwood.config import Selection, Table
from mixedwood.errors import InputError
from mixedwood.segments import Segments, check_limits, counts_rows
from mixedwood.sheets import Sheet, read_sheet
from mixedwood.spelling import fold, unify_labels

# The names that a row index gets when R or pandas reads it in and writes it out again.
RENAMED_INDEX = {"x", "x.1", "index", "level_0"}


def _segments(
    sheet: Sheet, label: str, subject: str | None, block: str | None, ignore: Iterable[str], classes: Collection[str]
) -> Segments:
    subjects, blocks = (sheet.text(name) if name else np.empty(0, str) for name in (subject, block))
    labels, notes = unify_labels(sheet.text(label), classes, partial(sheet.fault, label))
    check_limits(sheet.path, classes=len(np.unique(labels)), subjects=len(np.unique(subjects)))
    taken = {sheet.find(name) for name in [label, subject, block, *ignore] if name}
    names = [name for name in sheet.columns if name not in taken]
    for name in [name for name in names if fold(name) in RENAMED_INDEX]:
        if counts_rows(sheet.numbers([name]))[0]:
            names.remove(name)
            notes.append(f"The column {name!r} is a row index, and is not used.")
    if not names:
        raise InputError(f"{sheet.path} has no feature columns.")
    return Segments(sheet.numbers(names), np.array(names), subjects, labels, blocks, notes=(*sheet.notes, *notes))


def read_table(data: Table, named_classes: Collection[str] = ()) -> Segments:
    sheet = read_sheet(data.table, data.label)
    # The usual name may be absent. Any other was typed on purpose, so its absence is a mistake.
    has_blocks = (data.block in sheet or data.block != "block") and fold(data.block) not in map(fold, data.ignore)
    return _segments(sheet, data.label, data.subject, data.block if has_blocks else None, data.ignore, named_classes)


def read_selection_table(path: Path, selection: Selection) -> Segments:
    return _segments(read_sheet(path, selection.label), selection.label, selection.group, None, selection.ignore, ())
