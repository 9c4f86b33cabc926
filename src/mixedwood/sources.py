"""Get a study's segments from wherever its config says they are."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mixedwood.cells import ENGINE
from mixedwood.config import Config, Recordings, Selection
from mixedwood.errors import InputError, listing
from mixedwood.files import checksum
from mixedwood.segments import Segments, check_limits
from mixedwood.simulate import simulate_cohort, simulate_selection
from mixedwood.spelling import unify_labels

# pyarrow, MNE and statsmodels are slow to import, so the modules that use them are imported where needed.


def recording_jobs(config: Config) -> dict[str, dict]:
    """What each recording's job is to do, by the path of its output."""
    if not isinstance(config.data, Recordings):
        return {}
    from mixedwood.manifest import read_manifest

    settings = config.data.model_dump(mode="json", exclude={"folder", "subject", "block", "ignore"}) | {
        "recordings": ""
    }
    jobs = [
        {
            "recording": one.model_dump(mode="json"),
            "files": list(map(str, one.files())),
            "data": settings,
            "engine": ENGINE,
        }
        for one in read_manifest(config.data)
    ]
    return {f"{config.results}/recordings/{checksum(job)}.npz": job for job in jobs}


def run_recording_job(job: dict) -> Segments:
    from mixedwood.manifest import Recording
    from mixedwood.spectra import extract

    return extract(Recording(**job["recording"]), Recordings(**job["data"]))


def _join(parts: Sequence[Segments], config: Config) -> Segments:
    check_limits("The recordings", rows=sum(len(part.labels) for part in parts))
    features, subjects, labels, blocks = (
        np.concatenate([getattr(part, name) for part in parts]) for name in ("features", "subjects", "labels", "blocks")
    )
    if not len(labels):
        raise InputError("Every segment of every recording is flat.")
    labels, notes = unify_labels(
        labels, config.named_classes, lambda _, cause: InputError(f"In the recordings, {cause}")
    )
    check_limits("The recordings", values=features.size, subjects=len(set(subjects)), classes=len(set(labels)))
    notes = [*(note for part in parts for note in part.notes), *notes]
    return Segments(features, parts[0].feature_names, subjects, labels, blocks, notes=tuple(notes))


def _extracted(output: Path, job: dict) -> Segments:
    """In the workflow every job has run by now. `mixedwood check` and its like may come before it."""
    current = output.exists() and all(Path(file).stat().st_mtime <= output.stat().st_mtime for file in job["files"])
    return Segments.load(output) if current else run_recording_job(job)


def read_forest_data(config: Config) -> Segments:
    if config.data is None:
        return simulate_cohort()
    if isinstance(config.data, Recordings):
        return _join([_extracted(Path(output), job) for output, job in recording_jobs(config).items()], config)
    from mixedwood.table import read_table

    return read_table(config.data, config.named_classes)


def read_selection_data(name: str, selection: Selection) -> Segments:
    """Its `subjects` are the groups, if it has any."""
    if selection.table is None:
        return simulate_selection()
    from mixedwood.table import read_selection_table

    segments = read_selection_table(selection.table, selection)
    if len(segments.classes) != 2:
        raise InputError(
            f"selection.{name}: boosting needs two classes, and {selection.table} has {listing(segments.classes)}."
        )
    units = segments.subjects if len(segments.subjects) else np.arange(len(segments.labels))
    for label in (label for label in segments.classes if len(set(units[segments.labels == label])) < 2):
        what = "group" if selection.group else "case"
        raise InputError(f"selection.{name}: the class {label!r} is in only one {what}, so it cannot be held out.")
    return segments
