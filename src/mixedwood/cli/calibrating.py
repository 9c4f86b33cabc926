"""`mixedwood calibrate`."""

from functools import partial
from pathlib import Path

import numpy as np

from mixedwood.cli.inputs import check_same_features, refuse_to_overwrite
from mixedwood.data.spelling import unify_labels
from mixedwood.errors import InputError, listing
from mixedwood.estimators.model_file import load_model, save_model
from mixedwood.io.sidecar import sidecar_of
from mixedwood.io.tables.formats import read_sheet
from mixedwood.parallel.workers import serial


def calibrate(model_file: Path, table: Path, output: Path, subject: str | None) -> str:
    """Give each subject in the table a model from their cases in it. Everyone else's stays as it is."""
    refuse_to_overwrite(output, [model_file, table, sidecar_of(table)])
    about, fitted = load_model(model_file, to_extend=True)
    if not fitted.models:
        raise InputError(
            f"In {model_file} the class goes with the person, so their own labels would only give it away."
        )
    sheet = read_sheet(table, about.label_column)
    check_same_features(about, sheet)
    labels, lines = unify_labels(
        sheet.text(about.label_column), about.classes, partial(sheet.fault, about.label_column)
    )
    subjects = np.full(len(labels), subject) if subject else sheet.text(about.subject_column)
    blocks = sheet.text(about.block_column) if about.block_column in sheet else np.full(len(labels), "")
    features = sheet.numbers(about.features)

    is_known = np.isin(labels, about.classes)
    if not is_known.any():
        raise InputError(f"{table} has none of the model's classes, which are {listing(about.classes)}.")
    if not is_known.all():
        others = listing(np.unique(labels[~is_known]))
        lines.append(f"Left out {np.sum(~is_known)} rows, whose classes the model does not have: {others}.")
    for name in np.unique(subjects[is_known]).tolist():
        rows = is_known & (subjects == name)
        lines.append(f"{'Recalibrated' if name in fitted.models else 'Added'} {name!r}, from {rows.sum()} cases.")
        positions = np.array([about.classes.index(label) for label in labels[rows]])
        fitted.add_subject(name, features[rows], positions, blocks[rows], serial)
    save_model(output, about, fitted)
    return "\n".join([*lines, f"Saved {output}."])
