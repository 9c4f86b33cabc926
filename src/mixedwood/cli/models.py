"""`mixedwood fit` and `mixedwood predict`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from mixedwood.cli.inputs import refuse_to_overwrite
from mixedwood.data.validation import ForestSize, validate
from mixedwood.errors import InputError, check_known, listing, naming
from mixedwood.estimators.fitted import FittedMethod
from mixedwood.estimators.model_file import About, load_model, save_model
from mixedwood.forest.task import Task
from mixedwood.forest.ties import winners_of_new_rows
from mixedwood.io.export import write_csv
from mixedwood.io.settings import Columns, Table
from mixedwood.io.sidecar import check_same_extraction, sidecar_of
from mixedwood.io.tables.formats import read_sheet
from mixedwood.parallel.workers import serial, threads
from mixedwood.study.cells import ForestCell
from mixedwood.study.study import Study


def _pick(what: str, name: str | None, known: list[str]) -> str:
    if name is None and len(known) > 1:
        raise InputError(f"Name a {what} with --{what}: one of {listing(known)}.")
    check_known(what, [name or known[0]], known)
    return name or known[0]


def fit(study: Study, problem: str | None, restriction: str | None, size: int | None, seed: int, output: Path) -> str:
    config = study.config
    if not study.problems:
        raise InputError("The config has no restrictions, so there is no forest to fit.")
    refuse_to_overwrite(output, study.inputs.files)
    problem = _pick("problem", problem, list(study.problems))
    restriction = _pick("restriction", restriction, list(config.restrictions))
    cohort = study.cohort(problem)
    size = max(config.forest_sizes) if size is None else validate(ForestSize, size, "--forest-size")
    method = config.restrictions[restriction]
    task = Task(cohort, size, seed, threads(config.threads))
    with naming(f"restrictions.{restriction}"):
        fitted = FittedMethod.fit(task, method)
    # The table of a study of recordings has the usual names, whatever the manifest has.
    columns = config.data if isinstance(config.data, Table) else Columns()
    about = About(
        classes=cohort.classes,
        features=study.segments.feature_names.tolist(),
        subject_column=columns.subject,
        label_column=columns.label,
        block_column=columns.block,
        origin=study.recipes[ForestCell(problem, size, seed, restriction).recipe] | {"forest_size": size},
        extraction=json.loads(study.segments.extraction),
    )
    save_model(output, about, fitted)
    lines = [
        f"{name}: α {model.alpha:g}, donors {listing(model.donors) or 'none'}"
        for name, model in fitted.models.items()
        if model.alpha is not None
    ]
    ending = ", fitted to simulated data." if study.segments.simulated else "."
    return "\n".join([*lines, f"Saved {output}{ending}"])


def predict(model_file: Path, table: Path, output: Path, subject: str | None) -> str:
    about, fitted = load_model(model_file)
    sheet = read_sheet(table, about.features[0] if subject else about.subject_column)
    refuse_to_overwrite(output, [model_file, table, sidecar_of(table)])
    check_same_extraction(about.extraction, table)
    subjects = np.full(len(sheet.rows), subject) if subject else sheet.text(about.subject_column)
    features = sheet.numbers(about.features)
    votes = fitted.votes(features, subjects, serial)
    predicted = np.array(about.classes)[winners_of_new_rows(votes, features, fitted.seed)]
    shares = pd.DataFrame(votes / votes.sum(axis=1, keepdims=True), columns=[f"votes_{name}" for name in about.classes])
    write_csv(output, pd.DataFrame({"row": sheet.rows, "subject": subjects, "predicted": predicted}).join(shares))
    strangers = fitted.strangers(subjects)
    note = f" The model has no cases of {listing(strangers)}, so it went by the other subjects." if strangers else ""
    return f"Wrote {len(votes)} rows to {output}.{note}"
