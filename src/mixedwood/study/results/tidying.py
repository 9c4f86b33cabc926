"""Clear the results folder of all that does not belong to today's config and data.

What takes seconds to make again is deleted. Cells, and files that we cannot prove to be ours, are only set aside.
"""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mixedwood.errors import InputError
from mixedwood.io.files import atomic, checksum, content_checksum, read_log, write_text
from mixedwood.study.cells import cells_on_disk
from mixedwood.study.jobs.logs import is_of_another_cell
from mixedwood.study.output_files import PARTIAL
from mixedwood.study.results.survey import SUPERSEDED, Survey
from mixedwood.study.study import Study

# What is read from a recording, and the log of that, are named by a checksum.
RECORDING_FILE = re.compile(r"[0-9a-f]{16}\.(npz|npy|log)")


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


def _delete(path: Path) -> None:
    path.unlink(missing_ok=True)
    with suppress(OSError):  # the folder still holds other files
        os.removedirs(path.parent)


class Tidying:
    """What is to be cleared away. Nothing is touched before `carry_out`.

    Attributes
    ----------
    current : the tables, figures and report that are right as they are
    to_make : the others
    """

    def __init__(self, survey: Survey) -> None:
        self.survey, self.study, self.results = survey, survey.study, survey.study.results
        self.current: list[Path] = []
        self.to_make: list[Path] = []
        self.to_delete = [*self._outdated_outputs(), *self._outdated_logs(), *self._outdated_recordings()]
        in_the_way = [file for file in self.to_make if file.is_file() and file not in self.to_delete]
        self.to_set_aside = in_the_way + [Path(cell.path(self.results)) for cell in survey.damaged]

    @property
    def is_needed(self) -> bool:
        return bool(self.to_delete or self.to_set_aside or self.survey.foreign or self.survey.misplaced)

    def _outdated_outputs(self) -> list[Path]:
        study, receipts = self.study, read_receipts(self.results)
        valid = []
        # The tables of errors are made anew whenever a cell is.
        of_data, of_cells = study.config.data_summary_files, study.config.result_files(self.results)
        for files, can_stand in [(of_data, True), (of_cells, not self.survey.to_run)]:
            vouching = [receipt for receipt in receipts if can_stand and receipt.vouches_for(study, files)]
            if vouching:
                self.current += files
            else:
                self.to_make += files
            valid += vouching
        outdated = [receipt for receipt in receipts if receipt not in valid]
        files_of_ours = {file for receipt in outdated for file in receipt.intact_files()} - set(self.current)
        # A study may take its table from the segments that an earlier one saved.
        unneeded = [file for file in files_of_ours if not study.reads(file)]
        return unneeded + [receipt.path for receipt in outdated]

    def _outdated_logs(self) -> Iterator[Path]:
        study = self.study
        for cell, log in cells_on_disk(self.results / "logs", ".log"):
            cell_file = Path(cell.path(self.results))
            if self.survey.done.get(cell) == cell_file:
                continue
            if (
                cell_file in self.survey.foreign
                or cell.recipe not in study.recipes
                or is_of_another_cell(read_log(log), study.key(cell))
            ):
                yield log

    def _outdated_recordings(self) -> Iterator[Path]:
        needed = {Path(output).stem for output in self.study.inputs.all_recording_jobs}
        for folder in ("recordings", "logs/recordings"):
            for file in (self.results / folder).glob("*"):
                if RECORDING_FILE.fullmatch(file.name) and file.stem not in needed and not self.study.reads(file):
                    yield file

    def _restore_cells(self) -> None:
        restored: dict[str, Path] = {}
        for cell in self.survey.misplaced:
            key, path = self.study.key(cell), Path(cell.path(self.results))
            if key in restored:  # two names for one restriction
                with atomic(path) as stream:
                    stream.write(restored[key].read_bytes())
            else:
                os.renames(self.survey.superseded_path(key), path)
                path.touch()  # so that a rule of the user's own sees that another cell is here now
                restored[key] = path

    def carry_out(self) -> None:
        try:
            for file in self.to_delete:
                _delete(file)
            for file in self.to_set_aside:
                os.renames(file, self.results / SUPERSEDED / f"{content_checksum(file)[:16]}-{file.name}")
            for file, key in self.survey.foreign.items():
                os.renames(file, self.survey.superseded_path(key))
            self._restore_cells()
        except OSError as error:
            raise InputError(f"Cannot tidy {error.filename}: {error.strerror}.") from error


def delete_partial_results(results: Path) -> None:
    """Delete the files that `mixedwood partial` wrote, unless they have been edited since."""
    for receipt in read_receipts(results):
        if all(file.is_relative_to(results / PARTIAL) for file in receipt.files):
            for file in [*receipt.intact_files(), receipt.path]:
                _delete(file)
