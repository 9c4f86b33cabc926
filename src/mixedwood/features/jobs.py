"""A manifest's recordings: one job for each, and all their segments joined."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import numpy as np

from mixedwood.data.segments import LIMITS, Segments, check_limits
from mixedwood.data.spelling import unify_labels
from mixedwood.errors import InputError, listing
from mixedwood.features.accounting import check_accounts, describe_accounts
from mixedwood.features.recording_file import Extract
from mixedwood.features.trial_files import deal_trial_files
from mixedwood.io.checksums import file_checksum
from mixedwood.io.files import checksum
from mixedwood.io.recordings.headers import channel_rates
from mixedwood.io.settings import Recordings

# pyarrow, MNE and statsmodels are slow to import, so the modules that use them are imported where needed.

# Raise this in a release that changes what is read from any recording: every study then reads them again.
VERSION = 3


def _slowest_rate(file: Path, data: Recordings) -> float:
    rates = channel_rates(file, data.channels)
    name = min(rates, key=lambda name: rates[name])
    rate = round(rates[name], 3)  # a header that gives the sampling interval has rounded it
    if rate < 2 * max(data.frequencies):
        raise InputError(f"{file}: {name}, at {rate:g} Hz, is too slow for {max(data.frequencies):g} Hz.")
    return rate


def _settings(data: Recordings, slowest: float) -> dict:
    """Upsampling would leave the top of the band empty, which bends a Burg spectrum and gives the recorder away.

    So the whole study is read at the rate of its slowest channel, with a model that spans the same time.
    """
    settings = data.model_dump(mode="json", exclude={"folder", "subject", "block", "ignore"})
    settings["recordings"] = ""
    settings["rate"] = float(min(data.rate, slowest))
    if slowest < data.rate:
        samples = round(slowest * data.segment_seconds)
        order = min(round(data.order * slowest / data.rate), samples // 2)
        settings["order"] = max(order, 1)
    return settings


def recording_jobs(data: Recordings, results: Path) -> dict[str, dict]:
    """What each recording's job is to do, by the path of its output, whose name follows the files' content."""
    from mixedwood.io.recordings.manifest import read_manifest

    recordings = read_manifest(data)
    rates = [_slowest_rate(recording.file, data) for recording in recordings]
    settings = _settings(data, min(rates))
    jobs = {}
    for recording, rate in zip(recordings, rates, strict=True):
        job = {
            "recording": recording.model_dump(mode="json"),
            "files": {str(file): file_checksum(file) for file in recording.files()},
            "data": settings,
            "version": VERSION,
            # For the notes.
            "lowers_rate": rate == min(rates) and rate < data.rate,
        }
        jobs[f"{results}/recordings/{checksum(job)}.npz"] = job
    return jobs


def _shared_settings(jobs: dict[str, dict]) -> Recordings:
    first_job = next(iter(jobs.values()))
    return Recordings(**first_job["data"])


def extraction_settings(jobs: dict[str, dict]) -> dict:
    """The settings that decide a feature's value, with the rate and the order that are really used."""
    deciding = {"channels", "rate", "segment_seconds", "order", "frequencies"}
    return _shared_settings(jobs).model_dump(mode="json", include=deciding) | {"version": VERSION}


def _extract(job: dict) -> Extract:
    from mixedwood.features.extraction import extract
    from mixedwood.io.recordings.manifest import Recording

    found = extract(Recording(**job["recording"]), Recordings(**job["data"]))
    for file, content in job["files"].items():
        if file_checksum(Path(file)) != content:
            raise InputError(f"{file} has changed since the run began. Run again.")
    return found


def run_recording_job(job: dict, output: Path) -> None:
    _extract(job).save(output)


def _manifest_notes(jobs: Collection[dict], data: Recordings) -> Iterator[str]:
    slowest = [job["recording"]["file"] for job in jobs if job["lowers_rate"]]
    if slowest:
        yield (
            f"All recordings are read at {data.rate:g} Hz, with order {data.order}, "
            f"since that is the rate of {listing(slowest, 5)}."
        )
    recordings = [job["recording"] for job in jobs]
    patterns = {pattern for recording in recordings for pattern in recording["unmatched"]}
    for pattern in sorted(patterns):
        subjects = sorted({recording["subject"] for recording in recordings if pattern in recording["unmatched"]})
        yield f"No file fits {pattern} for these subjects, who have others: {listing(subjects, LIMITS['subjects'])}."


def _join(extracts: Sequence[Extract], data: Recordings, named_classes: Collection[str], notes: list[str]) -> Segments:
    names = np.array([f"{channel}_{hertz:g}Hz" for channel in data.channels for hertz in data.frequencies])
    counts = [len(extract.labels) for extract in extracts]
    check_limits("The recordings", rows=sum(counts), features=len(names), values=sum(counts) * len(names))
    accounts = [extract.account for extract in extracts]
    check_accounts(accounts, data.states, data.segment_seconds)

    subjects = np.repeat([account.subject for account in accounts], counts)
    spellings = np.concatenate([extract.labels for extract in extracts])
    labels, respelt = unify_labels(spellings, named_classes, lambda _, cause: InputError(f"In the recordings, {cause}"))
    check_limits("The recordings", subjects=len(set(subjects)), classes=len(set(labels)))
    features = np.concatenate([extract.features for extract in extracts], dtype=float)
    blocks = np.concatenate(deal_trial_files(extracts, data.blocks))
    notes = [*describe_accounts(accounts, data.states, set(spellings)), *notes, *respelt]
    return Segments(features, names, subjects, labels, blocks, notes=tuple(notes))


def read_recordings(jobs: dict[str, dict], named_classes: Collection[str]) -> Segments:
    """The segments of these jobs. One that has not run yet, as before `mixedwood check`, is done on the spot."""
    extracts = []
    for output, job in jobs.items():
        if Path(output).exists():
            extracts.append(Extract.load(Path(output)))
        else:
            extracts.append(_extract(job))
    data = _shared_settings(jobs)
    return _join(extracts, data, named_classes, list(_manifest_notes(jobs.values(), data)))
