"""A manifest's recordings: one job for each, and all their segments joined."""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from mixedwood.config import Recordings
from mixedwood.errors import InputError
from mixedwood.files import checksum
from mixedwood.memory import file_checksum
from mixedwood.segments import Segments, check_limits
from mixedwood.spelling import unify_labels

# pyarrow, MNE and statsmodels are slow to import, so the modules that use them are imported where needed.

# Raise this in a release that changes what is read from any recording: every study then reads them again.
VERSION = 2


def recording_jobs(data: Recordings, results: Path) -> dict[str, dict]:
    """What each recording's job is to do, by the path of its output, whose name follows the files' content."""
    from mixedwood.manifest import read_manifest

    settings = data.model_dump(mode="json", exclude={"folder", "subject", "block", "ignore"}) | {"recordings": ""}
    jobs = [
        {
            "recording": recording.model_dump(mode="json"),
            "files": {str(file): file_checksum(file) for file in recording.files()},
            "data": settings,
            "version": VERSION,
        }
        for recording in read_manifest(data)
    ]
    return {f"{results}/recordings/{checksum(job)}.npz": job for job in jobs}


def _extract(job: dict) -> Segments:
    from mixedwood.manifest import Recording
    from mixedwood.spectra import extract

    segments = extract(Recording(**job["recording"]), Recordings(**job["data"]))
    for file, content in job["files"].items():
        if file_checksum(Path(file)) != content:
            raise InputError(f"{file} has changed since the run began. Run again.")
    return segments


def run_recording_job(job: dict, output: Path) -> None:
    _extract(job).save(output)


def _join(parts: Sequence[Segments], named_classes: Collection[str]) -> Segments:
    check_limits("The recordings", rows=sum(len(part.labels) for part in parts))
    features, subjects, labels, blocks = (
        np.concatenate([getattr(part, name) for part in parts]) for name in ("features", "subjects", "labels", "blocks")
    )
    if not len(labels):
        raise InputError("Every segment of every recording is flat.")
    labels, notes = unify_labels(labels, named_classes, lambda _, cause: InputError(f"In the recordings, {cause}"))
    check_limits("The recordings", values=features.size, subjects=len(set(subjects)), classes=len(set(labels)))
    notes = [*(note for part in parts for note in part.notes), *notes]
    return Segments(features, parts[0].feature_names, subjects, labels, blocks, notes=tuple(notes))


def read_recordings(jobs: dict[str, dict], named_classes: Collection[str]) -> Segments:
    """The segments of these jobs. One that has not run yet, as before `mixedwood check`, is done on the spot."""
    parts = [Segments.load(Path(output)) if Path(output).exists() else _extract(job) for output, job in jobs.items()]
    return _join(parts, named_classes)


def extraction_settings(jobs: dict[str, dict]) -> dict:
    return next(iter(jobs.values()))["data"]
