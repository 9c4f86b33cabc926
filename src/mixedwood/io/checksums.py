"""Remember what was found out about a file's content, so that large files are not read again at every command."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from mixedwood.errors import InputError
from mixedwood.io.files import checksum, content_checksum, write_text

FOLDER = Path(".snakemake/mixedwood/files")
# File times tick coarsely, on some disks by two seconds. A file younger than that could change again unnoticed.
SETTLING_SECONDS = 2
Answer = TypeVar("Answer")


def remembered(question: object, find_out: Callable[[], Answer]) -> Answer:
    """The stored answer to this question, or else that of `find_out`. Both must be JSON."""
    entry = FOLDER / f"{checksum(question)}.json"
    with suppress(OSError, ValueError):
        return json.loads(entry.read_bytes())
    answer = find_out()
    with suppress(InputError):  # a read-only folder only costs time
        write_text(entry, json.dumps(answer))
    return answer


def file_checksum(path: Path) -> str:
    """The SHA-256 of a file's content. It is read again only if its size, times or inode have changed."""
    try:
        status = path.stat()
        if time.time() - status.st_ctime < SETTLING_SECONDS:
            return content_checksum(path)
        # No program can set a file's ctime, so an edit shows even if the mtime was put back.
        file_state = [str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]
        return remembered(file_state, lambda: content_checksum(path))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
