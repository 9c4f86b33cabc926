"""`mixedwood fit`."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from mixedwood.data.validation import ForestSize, validate
from mixedwood.errors import InputError, check_known, listing, naming
from mixedwood.estimators.fitted import FittedMethod
from mixedwood.estimators.model_file import About, save_model
from mixedwood.forest.task import Task
from mixedwood.io.files import is_one_of
from mixedwood.io.settings import Columns, Table
from mixedwood.parallel.workers import threads
from mixedwood.study.cells import MethodCell

if TYPE_CHECKING:  # `predict` does without the study's imports
    from mixedwood.study.study import Study


def refuse_to_overwrite(output: Path, inputs: Iterable[Path]) -> None:
    if is_one_of(output, inputs):
        raise InputError(f"{output} is an input. Write to another file.")


def _pick(what: str, name: str | None, known: list[str]) -> str:
    if name is None and len(known) > 1:
        raise InputError(f"Name a {what} with --{what}: one of {listing(known)}.")
    check_known(what, [name or known[0]], known)
    return name or known[0]


def fit(
    study: Study,
    dataset: str | None,
    problem: str | None,
    restriction: str | None,
    size: int | None,
    seed: int,
    output: Path,
    keeps_cases: bool,
) -> str:
    if study.parts or dataset:
        study = study.parts[_pick("dataset", dataset, list(study.parts))]
    config = study.config
    if restriction in study.left_out:
        raise InputError(study.left_out[restriction])
    if not study.problems:
        raise InputError("The config has no restrictions, so there is no model to fit.")
    refuse_to_overwrite(output, study.inputs.files)
    problem = _pick("problem", problem, list(study.problems))
    restriction = _pick("restriction", restriction, list(config.restrictions))
    design = study.designs[problem]
    cohort = design.cohort
    size = max(study.forest_sizes) if size is None else validate(ForestSize, size, "--forest-size")
    method = config.restrictions[restriction]
    task = Task(cohort, size, seed, threads(config.threads))
    with naming(f"restrictions.{restriction}"):
        if not cohort.is_between_subjects:
            fitted = FittedMethod.fit(task, method, keeps_cases=keeps_cases)
        elif method.needs_own_cases:
            raise InputError(design.why_unsuited([restriction]))
        else:  # a model of one person could only repeat their class
            fitted = FittedMethod(method, cohort.classes, seed, cohort.views.layout)
            fitted.newcomer = method.fit_newcomer(task)
    # The table of a study of recordings has the usual names, whatever the manifest has.
    columns = config.data if isinstance(config.data, Table) else Columns()
    about = About(
        classes=cohort.classes,
        features=study.segments.feature_names.tolist(),
        subject_column=columns.subject,
        label_column=columns.label,
        block_column=columns.block,
        ignored=columns.ignore,
        origin=study.recipes[MethodCell(problem, size, seed, restriction, dataset=study.dataset).recipe]
        | {"forest_size": size},
        extraction=json.loads(study.segments.extraction),
    )
    save_model(output, about, fitted)
    lines = [
        f"{name}: α {model.alpha:g}, donors {listing(model.donors) or 'none'}"
        for name, model in fitted.models.items()
        if model.alpha is not None
    ]
    if fitted.forests:
        lines.append("The file holds everyone's features and labels, so share it only as you would share those.")
    elif fitted.models and fitted.needs_cases:
        lines.append("To calibrate a new person, this method needs the others' cases. Add --keep-cases for that.")
    if method.cases_note:
        lines.append(method.cases_note)
    ending = ", fitted to simulated data." if study.segments.simulated else "."
    return "\n".join([*lines, f"Saved {output}{ending}"])
