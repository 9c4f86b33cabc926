"""Receipts say which study the tables, figures and report were made from, and tell them from a user's own files.

Each is named by its content, so copying one results folder over another loses none.
"""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mixedwood.io.files import checksum, content_checksum, write_text
from mixedwood.study.study import Study


class Receipt(NamedTuple):
    path: Path
    study: str  # the study's fingerprint
    files: dict[Path, str]  # with their checksums

    def intact_files(self) -> set[Path]:
        """The files that are still as they were written."""
        return {file for file, content in self.files.items() if file.is_file() and content_checksum(file) == content}

    def vouches_for(self, study: Study, outputs: Iterable[Path]) -> bool:
        return self.study == study.fingerprint and set(self.files) == set(outputs) == self.intact_files()


def write_receipt(study: Study, outputs: Iterable[Path]) -> None:
    files = {file.relative_to(study.results).as_posix(): content_checksum(file) for file in outputs}
    content = {"study": study.fingerprint, "files": files}
    write_text(study.results / f"receipts/{checksum(content)}.json", json.dumps(content, indent=1))


def read_receipts(results: Path) -> list[Receipt]:
    receipts = []
    for path in sorted(results.glob("receipts/*.json")):
        with suppress(ValueError, LookupError, TypeError, AttributeError):  # a damaged one vouches for nothing
            content = json.loads(path.read_bytes())
            files = {Path(name): digest for name, digest in content["files"].items()}
            # Whatever a receipt says, no file outside the results folder is ours.
            inside = [file for file in files if not file.is_absolute() and ".." not in file.parts]
            receipts.append(Receipt(path, content["study"], {results / file: files[file] for file in inside}))
    return receipts
