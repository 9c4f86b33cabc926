"""Segments as a file that a job loads quickly."""

from dataclasses import fields
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from mixedwood.data.segments import Segments
from mixedwood.errors import InputError
from mixedwood.io.files import atomic


def save_segments(segments: Segments, path: Path) -> None:
    with atomic(path) as stream:
        np.savez(stream, **{field.name: getattr(segments, field.name) for field in fields(segments)})


def load_segments(path: Path) -> Segments:
    try:
        with np.load(path) as arrays:
            content = dict(arrays)
    except (BadZipFile, EOFError, ValueError) as error:
        raise InputError(f"{path} is damaged. Run again.") from error
    content["simulated"] = content["simulated"].item()
    content["extraction"] = content["extraction"].item()
    content["notes"] = tuple(content["notes"].tolist())
    return Segments(**content)
