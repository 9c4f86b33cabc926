"""What a recording holds, found out quickly enough for every command."""

from pathlib import Path
from typing import NamedTuple

from mixedwood.io.files import file_checksum, remembered
from mixedwood.io.recordings.channels import Channel
from mixedwood.io.recordings.formats import format_of, open_reader
from mixedwood.io.settings import FileOptions

VERSION = 1  # raise it when a reader comes to say something else of the same file


class Contents(NamedTuple):
    channels: list[Channel]
    seconds: float
    memory: int  # the bytes that its reader holds on to
    files: list[str]


def read_contents(path: Path, options: FileOptions) -> Contents:
    with open_reader(path, options) as reader:
        return Contents(reader.channels, reader.seconds, reader.memory, list(map(str, reader.files())))


def contents_of(path: Path, options: FileOptions) -> Contents:
    """As `read_contents`, but a file that is slow to open is opened only if it has changed."""
    reader = format_of(path)
    if reader.opens_quickly:
        return read_contents(path, options)
    files = {str(file): file_checksum(file) for file in [path, *reader.companions(path)] if not file.is_dir()}
    question = ["contents", VERSION, str(path.resolve()), files, options.encoding, options.sampling_rate]
    channels, seconds, memory, read_files = remembered(question, lambda: read_contents(path, options))
    return Contents([Channel(*channel) for channel in channels], seconds, memory, read_files)
