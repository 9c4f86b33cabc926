"""Write events so that they load as BIDS events or as MNE annotations. The file's suffix says which."""

import re
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from mixedwood.errors import InputError
from mixedwood.io.export import write_csv
from mixedwood.io.files import atomic
from mixedwood.io.recordings.event_tables import NO_START

SUFFIXES = (".tsv", ".csv", ".txt", ".fif")


def check_suffix(path: Path) -> None:
    if path.suffix not in SUFFIXES:
        raise InputError(f"{path} should end in .tsv for BIDS events, or in .csv, .txt or .fif for MNE annotations.")


def _save_with_mne(path: Path, events: pd.DataFrame) -> None:
    """Their onsets count from the first sample, which is how `set_annotations` takes those with no date."""
    import mne

    if path.suffix == ".txt" and any(re.search(r"[,#]|[^ -~]", name) for name in set(events["trial_type"])):
        raise InputError("MNE's text format cannot hold a class with a comma, a # or an accent. Write a .csv or .fif.")
    extras = events.drop(columns=["onset", "duration", "trial_type"])
    if path.suffix == ".txt":
        extras = extras.select_dtypes("number")
    annotations = mne.Annotations(
        events["onset"], events["duration"], events["trial_type"].tolist(), extras=extras.to_dict("records")
    )
    with TemporaryDirectory() as folder, atomic(path) as stream:
        draft = Path(folder, f"draft-annot{path.suffix}")
        annotations.save(draft, verbose="ERROR")
        stream.write(draft.read_bytes())


def write_events(path: Path, events: pd.DataFrame, start: datetime | None) -> None:
    """`events` begins with BIDS's columns: onset, duration and trial_type. `start` is the recording's."""
    if path.suffix == ".tsv":
        write_csv(path, events, delimiter="\t")
    elif path.suffix == ".csv":
        # MNE would take numbers for milliseconds.
        dates = pd.Timestamp(start or NO_START) + pd.to_timedelta(events["onset"], unit="s")
        dated = events.assign(onset=dates.dt.strftime("%Y-%m-%d %H:%M:%S.%f"), onset_seconds=events["onset"])
        write_csv(path, dated.rename(columns={"trial_type": "description"}))
    else:
        _save_with_mne(path, events)
