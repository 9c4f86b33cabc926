"""Write a file whole or not at all."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from mixedwood.errors import InputError


@contextmanager
def atomic(path: Path) -> Iterator[BinaryIO]:
    """A stream whose content takes the place of `path` once it is complete and on the disk."""
    draft = path.with_name(f".{os.urandom(8).hex()}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def checksum(content: object) -> str:
    """A name for a file that is made from this JSON content."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def content_checksum(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def is_one_of(path: Path, files: Iterable[Path]) -> bool:
    """Whether writing to `path` would replace one of these files, under whatever name or link."""
    return path.exists() and any(file.exists() and path.samefile(file) for file in files)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as stream:
        stream.write(text.encode())
