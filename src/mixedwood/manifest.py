"""The manifest of raw recordings: whose each file is, and where its states come from."""

import glob
import math
import re
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from mixedwood.config import Recordings
from mixedwood.errors import check_known
from mixedwood.sheets import Sheet, read_sheet
from mixedwood.spelling import fold

PLACEHOLDER = "{subject}"
FORMATS = (".edf", ".bdf", ".vhdr")


class Part(BaseModel):
    """A row of the manifest. With no state, the states are the hypnogram's or else the file's annotations."""

    state: str = ""
    onset: float = 0
    duration: float | None = None
    block: str = ""
    hypnogram: Path | None = None


class Recording(BaseModel):
    file: Path
    subject: str
    parts: list[Part]

    def files(self) -> list[Path]:
        """Everything that is read for this recording."""
        header = self.file.read_text(errors="replace") if self.file.suffix.lower() == ".vhdr" else ""
        companions = [self.file.parent / name.strip() for name in re.findall(r"(?m)^(?:Data|Marker)File=(.*)", header)]
        hypnograms = [part.hypnogram for part in self.parts if part.hypnogram]
        return list(dict.fromkeys([self.file, *filter(Path.is_file, companions), *hypnograms]))


def _seconds(sheet: Sheet, column: str, row: int, text: str) -> float:
    try:
        value = float(text.replace(",", ".") if sheet.semicolons else text)
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise sheet.fault(column, row, f"{text!r} is not a time in seconds.")
    return value


def _matches(folder: Path, pattern: str) -> dict[str, Path]:
    """The files that fit a name with {subject} in it, by subject."""
    first, *rest = pattern.split(PLACEHOLDER)
    regex = f"{re.escape(first)}([^/]+)" + r"(?:\1)".join(map(re.escape, rest))
    found = sorted(folder.glob("*".join(map(glob.escape, [first, *rest]))))
    return {match[1]: path for path in found if (match := re.fullmatch(regex, path.relative_to(folder).as_posix()))}


def _read_part(sheet: Sheet, row: int, cells: dict[str, str], folder: Path, subject: str) -> Part:
    fields: dict[str, Any] = {key: cells[key] for key in ("state", "block") if key in cells}
    fields |= {key: _seconds(sheet, key, row, cells[key]) for key in ("onset", "duration") if key in cells}
    if "hypnogram" in cells:
        fields["hypnogram"] = folder / cells["hypnogram"].replace(PLACEHOLDER, subject)
        if "state" in cells:
            raise sheet.fault("hypnogram", row, "give a state or a hypnogram, not both.")
        if not fields["hypnogram"].is_file():
            raise sheet.fault("hypnogram", row, f"the file {fields['hypnogram']} does not exist.")
    return Part(**fields)


def read_manifest(data: Recordings) -> list[Recording]:
    sheet = read_sheet(data.recordings, "file")
    folder = data.folder or data.recordings.parent
    names = {"subject": data.subject, "state": data.label, "block": data.block}
    names |= {key: key for key in ("file", "onset", "duration", "hypnogram")}
    place = f"{sheet.path} (list remarks under `ignore`)"
    check_known("column", map(fold, sheet.columns), map(fold, [*names.values(), *data.ignore]), place)
    columns = {key: sheet.text(name, key in ("file", "block")).tolist() for key, name in names.items() if name in sheet}
    recordings: dict[Path, Recording] = {}
    for row, name in enumerate(columns["file"]):
        cells = {key: column[row] for key, column in columns.items() if column[row]}
        if PLACEHOLDER in name and not Path(name).is_absolute():
            files = _matches(folder, name)
        elif "subject" in cells:
            files = {cells["subject"]: folder / name}
        else:
            raise sheet.fault("file", row, f"no subject is given. Fill the column {data.subject!r}.")
        if not files or not all(map(Path.is_file, files.values())):
            raise sheet.fault("file", row, f"the file {folder / name} does not exist.")
        for subject, path in files.items():
            if path.suffix.lower() not in FORMATS:
                raise sheet.fault("file", row, f"{path} is none of {', '.join(FORMATS)}.")
            recording = recordings.setdefault(path.resolve(), Recording(file=path, subject=subject, parts=[]))
            if recording.subject != subject:
                raise sheet.fault("file", row, f"{path} is listed for both {recording.subject!r} and {subject!r}.")
            recording.parts.append(_read_part(sheet, row, cells, folder, subject))
    return list(recordings.values())
