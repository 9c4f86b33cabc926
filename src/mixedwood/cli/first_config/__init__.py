"""Look at a user's data, and draft a config that runs on it."""

from pathlib import Path
from typing import Any

from mixedwood.cli.first_config.draft import Draft
from mixedwood.cli.first_config.folders import draft_folder
from mixedwood.cli.first_config.recordings import draft_bids, draft_manifest
from mixedwood.cli.first_config.tables import draft_table, is_manifest
from mixedwood.errors import InputError
from mixedwood.io.recordings.bids import is_bids
from mixedwood.io.recordings.formats import is_recording
from mixedwood.io.recordings.formats.raw_text import RawText


def draft_study(source: Path, study: Path, file_options: dict[str, Any]) -> Draft:
    """`study` is the folder from which the config will be run."""
    if not source.exists():
        raise InputError(f"{source} does not exist.")
    draft = Draft(study, file_options)
    manifest = source / "manifest.csv" if source.is_dir() else source
    if is_bids(source):
        draft_bids(draft, source)
    elif is_manifest(manifest):
        draft_manifest(draft, manifest)
    elif source.is_dir():
        draft_folder(draft, source)
    elif is_recording(source) and source.suffix.lower() not in RawText.suffixes:
        raise InputError(f"{source} is one recording. Name the folder that holds them all.")
    else:
        draft_table(draft, source)
    return draft
