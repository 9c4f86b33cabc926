"""A study's recordings: what is to be read from each, and all their segments joined."""

import errno
import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mixedwood.data.segments import LIMITS, Origin, Segments, check_limits
from mixedwood.data.spelling import fold, unify_labels
from mixedwood.errors import InputError, listing
from mixedwood.features.accounting import check_accounts, check_few_are_odd, describe_accounts
from mixedwood.features.recording_file import Account, Extract, epochs_in, job_request
from mixedwood.features.sets import FEATURE_SETS, feature_names, feature_sets, views_of
from mixedwood.features.settling import channel_rates, settle
from mixedwood.io.files import checksum, file_checksum
from mixedwood.io.recordings.channels import find_channel
from mixedwood.io.recordings.formats import Contents, contents_of
from mixedwood.io.recordings.moabb_copies import MoabbCopy
from mixedwood.io.settings import Extraction, Recordings

if TYPE_CHECKING:
    from mixedwood.io.recordings.manifest import Recording

# pyarrow, MNE and SciPy are slow to import, so the modules that use them are imported where needed.

# Raise this in a release that changes what is read from any recording: every study then reads them again.
VERSION = 5
BYTES_A_LOT, FEWEST_LOTS, MOST_LOTS = 1.5e8, 2, 200
MOST_FAULTS = 10  # are named


def deal_trial_files(extracts: Sequence[Extract], count: int) -> list[np.ndarray]:
    """Each recording's blocks. Where each trial has its own file, a subject's files of a state make `count` blocks."""
    files_of = defaultdict(list)
    for at, extract in enumerate(extracts):
        if extract.account.has_few_trials:
            for state in {fold(label) for label in extract.labels}:
                files_of[extract.account.subject, state].append(at)
    # A subject with one recording of each state would be left with a single block, so theirs stay divided.
    subjects_with_repeats = {subject for (subject, _), files in files_of.items() if len(files) > 1}

    blocks = [extract.blocks for extract in extracts]
    for (subject, state), files in files_of.items():
        if subject not in subjects_with_repeats:
            continue
        for place, at in enumerate(files):
            in_state = [fold(label) == state for label in extracts[at].labels]
            block = 1 + count * place // len(files)
            blocks[at] = np.where(in_state, str(block), blocks[at])
    return blocks


def _open(recording: Recording, data: Recordings) -> Contents:
    recording.check()
    contents = contents_of(recording.file, data)
    for names in (data.channels, data.reference):
        for name in names if isinstance(names, list) else ():
            find_channel(recording.file, name, [channel.label for channel in contents.channels])
    return contents


def _list_recordings(data: Recordings, copy: MoabbCopy | None) -> tuple[list[Recording], list[Contents], list[str]]:
    """Those that can be opened, with their contents, and notes on the others."""
    from mixedwood.io.recordings.bids import read_bids
    from mixedwood.io.recordings.manifest import later_parts, read_manifest

    recordings = copy.recordings() if copy else read_bids(data) if data.bids else read_manifest(data)
    opened, faults = [], []
    for recording in recordings:
        try:
            opened.append((recording, _open(recording, data)))
        except InputError as error:
            if not _may_leave_out(error, data):
                raise
            faults.append(str(error))
    if not recordings:
        raise InputError("data.exclude leaves no recording.")
    check_few_are_odd(faults + [""] * len(opened))
    parts = later_parts((one.file, contents.files) for one, contents in opened)
    wholes = [(one, contents) for one, contents in opened if one.file.resolve() not in parts]
    notes = [f"{one.file} is read as a part of another recording." for one, _ in opened if one.file.resolve() in parts]
    notes += [f"Left out by `exclude`: {listing(data.exclude, 1000)}."] if data.exclude else []
    return [one for one, _ in wholes], [one for _, one in wholes], [*(f"Left out: {one}" for one in faults), *notes]


def _may_leave_out(error: InputError, data: Recordings) -> bool:
    """A manifest's files were each asked for, but a data set's odd run was not. A disk's fault may pass."""
    return bool(data.bids) and getattr(error.__cause__, "errno", None) in (None, errno.ENOENT)


def _files(recording: Recording, contents: Contents) -> list[Path]:
    """Everything that may be read for this recording."""
    from mixedwood.io.recordings.event_files import events_beside

    files = [*map(Path, contents.files), *recording.hypnograms(), *recording.sidecars, events_beside(recording.file)]
    return [file for file in files if file]


def recording_jobs(data: Recordings, results: Path, with_epochs: bool = False) -> dict[str, dict]:
    """What each recording's job is to do, by the path of its output, whose name follows the files' content."""
    copy = MoabbCopy(data, results) if data.moabb else None
    data = copy.settings() if copy else data
    recordings, all_contents, listing_notes = _list_recordings(data, copy)
    settled, notes = settle(data, recordings, all_contents)
    features = len(feature_names(settled))
    check_limits("The recordings", features=features)
    values = features + (len(settled.channels) * settled.samples if with_epochs else 0)
    # A job needs nothing of the manifest but its own rows.
    about_the_list = {"folder", "subject", "block", "ignore", "task", "exclude", "bad_channels"}
    about_the_list |= {"moabb", "subjects", "options"}
    settings = settled.model_dump(mode="json", exclude=about_the_list, exclude_none=True)
    settings["bids" if data.bids else "recordings"] = ""
    jobs: dict[str, dict] = {}
    for recording, contents in zip(recordings, all_contents, strict=True):
        files = _files(recording, contents)
        job = {
            "recording": recording.model_dump(mode="json"),
            "files": {str(file): file_checksum(file) for file in files},
            "data": settings,
            "version": VERSION,
            **({"epochs": True} if with_epochs else {}),
        }
        output = f"{results}/recordings/{checksum(job)}.npz"
        # These change no number, so they have no part in the name.
        job["request"] = job_request(contents, settled, values, sum(file.stat().st_size for file in files))
        job["notes"] = [] if jobs else listing_notes + notes
        job["rates"] = sorted(set(channel_rates(recording.file, contents.channels, settled).values()))
        job["simulated"], job["credit"] = (copy.about.simulated, copy.about.credit) if copy else (False, "")
        jobs[output] = job
    return jobs


def _shared_settings(jobs: dict[str, dict]) -> Recordings:
    first_job = next(iter(jobs.values()))
    return Recordings(**first_job["data"])


def extraction_settings(jobs: dict[str, dict]) -> dict:
    """The settings that are really used, by which another recording can be given the same features."""
    data = _shared_settings(jobs)
    deciding = {"channels", "rate", "segment_seconds", *(key for one in feature_sets(data) for key in one.keys)}
    of_any_set = {key for one in FEATURE_SETS.values() for key in one.keys}
    others = set(Extraction.model_fields) - of_any_set - (set() if data.window else {"states"})
    return {
        **data.model_dump(mode="json", include=deciding),
        **data.model_dump(mode="json", include=others, exclude_defaults=True),
        "version": VERSION,
    }


def _extract(job: dict) -> Extract:
    from mixedwood.features.extraction import extract
    from mixedwood.io.recordings.manifest import Recording

    recording, data = Recording(**job["recording"]), Recordings(**job["data"])
    try:
        found = extract(recording, data, job.get("epochs", False))
    except InputError as error:
        if not _may_leave_out(error, data):
            raise
        account = Account(file=str(recording.file), subject=recording.subject, fault=str(error))
        no_names = np.empty(0, str)
        found = Extract(np.empty((0, len(feature_names(data))), np.float32), no_names, no_names, np.empty(0), account)
    for file, content in job["files"].items():
        if file_checksum(Path(file)) != content:
            raise InputError(f"{file} has changed since the run began. Run again.")
    return found


def run_recording_jobs(jobs: dict[str, dict]) -> None:
    """Store the segments of each recording that has none yet. One bad file does not stop the others."""
    faults = []
    for output, job in jobs.items():
        try:
            if not Path(output).exists():
                _extract(job).save(Path(output))
        except InputError as error:
            faults.append(str(error))
    if faults:
        others = [f"And so on, for {len(faults) - MOST_FAULTS} more recordings."] if faults[MOST_FAULTS:] else []
        raise InputError("\n".join(faults[:MOST_FAULTS] + others))


def deal_recordings(jobs: dict[str, dict]) -> list[dict[str, dict]]:
    """Lots of about equal size, each for one process. Starting that takes longer than reading most recordings."""
    largest_first = sorted(jobs, key=lambda output: -jobs[output]["request"]["bytes"])
    wanted = round(sum(job["request"]["bytes"] for job in jobs.values()) / BYTES_A_LOT)
    count = min(len(jobs), max(wanted, FEWEST_LOTS), MOST_LOTS)
    return [{output: jobs[output] for output in largest_first[first::count]} for first in range(count)]


def _manifest_notes(jobs: Collection[dict]) -> Iterator[str]:
    for job in jobs:
        yield from job["notes"]
    recordings = [job["recording"] for job in jobs]
    patterns = {pattern for recording in recordings for pattern in recording["unmatched"]}
    for pattern in sorted(patterns):
        subjects = sorted({recording["subject"] for recording in recordings if pattern in recording["unmatched"]})
        yield f"No file fits {pattern} for these subjects, who have others: {listing(subjects, LIMITS['subjects'])}."


def _join(extracts: Sequence[Extract], data: Recordings, named_classes: Collection[str], notes: list[str]) -> Segments:
    names = np.array(feature_names(data))
    counts = [len(extract.labels) for extract in extracts]
    check_limits("The recordings", rows=sum(counts), features=len(names), values=sum(counts) * len(names))
    accounts = [extract.account for extract in extracts]
    check_accounts(accounts, data)

    subjects = np.repeat([account.subject for account in accounts], counts)
    spellings = np.concatenate([extract.labels for extract in extracts])
    labels, respelt = unify_labels(
        spellings, named_classes, lambda _, cause: InputError(f"In the recordings, {cause}"), of_events=True
    )
    check_limits("The recordings", subjects=len(set(subjects)), classes=len(set(labels)))
    features = np.concatenate([extract.features for extract in extracts], dtype=float)
    blocks = np.concatenate(deal_trial_files(extracts, data.blocks))
    notes = [*describe_accounts(accounts, data, set(spellings)), *notes, *respelt]
    # A file that the manifest lists twice is one recording.
    recordings = np.repeat(np.unique([account.file for account in accounts], return_inverse=True)[1], counts)
    times = np.concatenate([extract.onsets for extract in extracts])[:, None] + [0, data.samples / data.rate]
    epochs = None
    if parts := [extract.epochs for extract in extracts if extract.epochs is not None]:
        sizes = [len(extract.labels) for extract in extracts if extract.epochs is not None]
        epochs = epochs_in(parts, sizes, data, checksum([account.epochs_checksum for account in accounts]))
    views = views_of(features, data, epochs)
    return Segments(views, names, subjects, labels, blocks, notes=tuple(notes), recordings=recordings, times=times)


def _origin(jobs: Sequence[dict], accounts: Sequence[Account], segments: Segments) -> Origin:
    left_out: dict[str, float] = defaultdict(float)
    for account in accounts:
        for cause, seconds in account.left_out.items():
            left_out[cause] += seconds
    stretches = jobs[0]["data"]["blocks"]
    has_own_blocks = all(part["block"] for job in jobs for part in job["recording"]["parts"])
    # A file of epochs may name their blocks itself.
    is_divided = not has_own_blocks and bool(set(segments.blocks) & {str(1 + one) for one in range(stretches)})
    return Origin(
        recordings=len({account.file for account in accounts}),
        rates=sorted({rate for job in jobs for rate in job["rates"]}),
        seconds_left_out=dict(left_out),
        rejected=sum(sum(account.rejected.values()) for account in accounts),
        subjects_left_out=sorted({account.subject for account in accounts} - set(segments.subjects)),
        stretches=stretches * is_divided,
        credit=jobs[0]["credit"],
    )


def read_recordings(jobs: dict[str, dict], named_classes: Collection[str]) -> Segments:
    """The segments of these jobs. Those that have not run yet, as before `mixedwood check`, are done on the spot."""
    folder = next(folder for folder in Path(next(iter(jobs))).absolute().parents if folder.exists())
    if os.access(folder, os.W_OK):  # someone else's study can be checked too
        run_recording_jobs(jobs)
    extracts = [Extract.load(Path(output)) if Path(output).exists() else _extract(job) for output, job in jobs.items()]
    segments = _join(extracts, _shared_settings(jobs), named_classes, list(_manifest_notes(jobs.values())))
    origin = _origin(list(jobs.values()), [extract.account for extract in extracts], segments)
    return replace(segments, origin=origin, simulated=any(job["simulated"] for job in jobs.values()))
