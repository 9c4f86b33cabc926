"""`mixedwood predict`, on a table of features or on a recording."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mixedwood.cli.models import check_same_features, refuse_to_overwrite
from mixedwood.data.validation import validate
from mixedwood.data.views import Epochs
from mixedwood.errors import InputError, listing
from mixedwood.estimators.fitted import FittedMethod
from mixedwood.estimators.model_file import About, load_model
from mixedwood.forest.voting import winners_of_new_rows
from mixedwood.io.export import write_csv
from mixedwood.io.recordings.channels import matching_channels
from mixedwood.io.recordings.formats import is_recording
from mixedwood.io.recordings.formats.raw_text import RawText, column_labels
from mixedwood.io.settings import Recordings
from mixedwood.io.sidecar import saved_extraction, sidecar_of
from mixedwood.io.tables.formats import read_sheet
from mixedwood.parallel.workers import serial


def _classify(
    about: About, fitted: FittedMethod, features: np.ndarray, subjects: np.ndarray, epochs: Epochs | None = None
) -> tuple[np.ndarray, pd.DataFrame, str]:
    """Each row's class, the classes' shares of its votes, and any note."""
    votes = fitted.votes(features, subjects, serial, epochs)
    predicted = np.array(about.classes)[winners_of_new_rows(votes, features, fitted.seed)]
    shares = pd.DataFrame(votes / votes.sum(axis=1, keepdims=True), columns=about.classes)
    unknown_subjects = fitted.unknown_subjects(subjects)
    note = (
        f" The model has no cases of {listing(unknown_subjects)}, so it went by the other subjects."
        if unknown_subjects
        else ""
    )
    return predicted, shares, note


def _predict_table(about: About, fitted: FittedMethod, table: Path, output: Path, subject: str | None) -> str:
    sheet = read_sheet(table, about.features[0] if subject else about.subject_column)
    refuse_to_overwrite(output, [sidecar_of(table)])
    check_same_features(about, sheet)
    subjects = np.full(len(sheet.rows), subject) if subject else sheet.text(about.subject_column)
    predicted, shares, note = _classify(about, fitted, sheet.numbers(about.features), subjects)
    rows = pd.DataFrame({"row": sheet.rows, "subject": subjects, "predicted": predicted})
    write_csv(output, rows.join(shares.add_prefix("votes_")))
    return f"Wrote {len(rows)} rows to {output}.{note}"


def _settings_of(about: About, file: Path, file_options: dict[str, Any]) -> Recordings:
    if not about.extraction:
        raise InputError(
            f"{file} is a recording, and the model does not know how its features were made. "
            "Fit it to `recordings` or `bids`, or to a segments.csv that has its segments.json beside it."
        )
    extraction = saved_extraction(about.extraction).model_dump(exclude_none=True)
    return validate(Recordings, {"recordings": file, **extraction, **file_options})


def _whose(fitted: FittedMethod, subject: str | None) -> str:
    if subject is None and len(fitted.models) > 1:
        raise InputError(f"Say whose recording it is, with --subject. The model has {listing(fitted.models)}.")
    subject = subject or next(iter(fitted.models), "a new person")
    if subject not in fitted.models and fitted.newcomer is None:  # before the long wait for the features
        raise InputError(f"The model does not know the subject {subject!r}. It has {listing(fitted.models)}.")
    return subject


def _predict_recording(
    about: About, fitted: FittedMethod, data: Recordings, output: Path, subject: str, placing: dict[str, Any]
) -> str:
    # These load MNE, which a table does without.
    from mixedwood.features.sets import feature_names
    from mixedwood.features.unlabelled import Placing, extract_unlabelled
    from mixedwood.io.recordings.event_export import check_suffix, write_events
    from mixedwood.io.recordings.event_files import events_beside

    check_suffix(output)
    column_of = {name: column for column, name in enumerate(feature_names(data))}
    unknown = [name for name in about.features if name not in column_of]
    if unknown:
        raise InputError(f"The model needs features that its settings do not make: {listing(unknown)}.")
    markers = list(data.states) or about.classes
    found = extract_unlabelled(data.source, data, markers, Placing(**placing), fitted.method.reads_epochs)
    others = [placing["events"], events_beside(data.source)]
    refuse_to_overwrite(output, [*found.signals.reader.files(), *filter(None, others)])

    features = found.features.take([column_of[name] for name in about.features], axis=1)
    predicted, shares, note = _classify(about, fitted, features, np.full(len(features), subject), found.epochs)
    times = {"onset": found.onsets.round(6), "duration": round(data.samples / data.rate, 6)}
    events = pd.DataFrame(times | {"trial_type": predicted}).join(shares.add_prefix("probability_"))
    if found.markers is not None:
        events["marker"] = found.markers
    write_events(output, events, found.signals.start)
    return "\n".join([f"Wrote {len(events)} segments to {output}.{note}", *found.notes])


def _holds_samples(file: Path, about: About) -> bool:
    """A text file may hold samples or features. Its columns' names tell which."""
    if file.suffix.lower() not in RawText.suffixes:
        return is_recording(file)
    labels = column_labels(file)
    channels = about.extraction.get("channels", [])
    return about.features[0] not in labels and any(matching_channels(name, labels) for name in channels)


def predict(
    model_file: Path,
    file: Path,
    output: Path | None,
    subject: str | None,
    placing: dict[str, Any],
    file_options: dict[str, Any],
) -> str:
    """`placing` has the fields of a `Placing`, and `file_options` those of `FileOptions` that were given."""
    about, fitted = load_model(model_file)
    is_samples = _holds_samples(file, about)
    output = output or Path(f"{file.stem}_predictions{'.tsv' if is_samples else '.csv'}")
    refuse_to_overwrite(output, [model_file, file])
    if is_samples:
        data = _settings_of(about, file, file_options)
        return _predict_recording(about, fitted, data, output, _whose(fitted, subject), placing)
    if any(placing.values()) or file_options:
        raise InputError(f"{file} is taken for a table of features, and some of these options are for recordings.")
    return _predict_table(about, fitted, file, output, subject)
