"""Read CSV, TSV, xlsx and Parquet files into named columns, as text or as numbers."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet
from python_calamine import CalamineError, CalamineWorkbook

from mixedwood.errors import InputError, suggest
from mixedwood.segments import check_limits
from mixedwood.spelling import fold, tidy

HEADER_WITHIN = 50  # rows
# What pandas and readr call a column that had no name.
UNNAMED = re.compile(r"|unnamed: \d+(\.\d+)?|__index_level_\d+__|\.\.\.\d+")
NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
THOUSANDS = r"^[+-]?[1-9]\d{0,2},\d{3}$"


def _is_number(column: pa.Array) -> bool:
    return pa.types.is_floating(column.type) or pa.types.is_integer(column.type)


def _as_text(column: pa.Array) -> pa.Array:
    return pc.utf8_trim_whitespace(column.cast(pa.string()).fill_null(""))


def _is_blank(column: pa.Array) -> pa.Array:
    return column.is_null(nan_is_null=True) if _is_number(column) else pc.equal(column, "")


class Sheet:
    """The named columns of a table, less its empty rows. Rows are numbered as in a spreadsheet."""

    def __init__(self, path: Path, names: list[str], table: pa.Table, rows: np.ndarray, semicolons: bool = False):
        self.path, self.semicolons = path, semicolons
        check_limits(path, features=len(names), values=len(names) * len(rows))
        columns = [column if _is_number(column) else _as_text(column) for column in table.columns]
        blank = np.array([_is_blank(column) for column in columns], bool)
        filled = ~blank.all(axis=0)
        self.rows = rows[filled]
        if not len(self.rows):
            raise InputError(f"{path} is empty: it has a header and no rows.")
        check_limits(path, rows=len(self.rows))
        self.columns: dict[str, pa.Array] = {}
        self.notes: list[str] = []
        for position, (name, column) in enumerate(zip(names, columns, strict=True)):
            if not UNNAMED.fullmatch(fold(name)):
                self.columns[tidy(name)] = column if filled.all() else column.filter(filled)
            elif not blank[position].all():
                if self.columns and not name.strip():
                    raise InputError(f"{path}: column {position + 1} has values but no name. Name or delete it.")
                self.notes.append(f"Column {position + 1} has no name. It is taken for a row index and not used.")
        for name, count in Counter(map(fold, names)).items():
            if count > 1 and not UNNAMED.fullmatch(name):
                places = " and ".join(str(at + 1) for at, other in enumerate(names) if fold(other) == name)
                raise InputError(f"{path}: columns {places} of the header are duplicates, both named {name!r}.")
        self._names = {fold(name): name for name in self.columns}

    def __contains__(self, name: str) -> bool:
        return fold(name) in self._names

    def find(self, name: str) -> str:
        """The column's name as the file spells it."""
        if name not in self:
            raise InputError(f"{self.path} has no column {name!r}. {suggest(name, self.columns)}")
        return self._names[fold(name)]

    def fault(self, name: str, position: int, cause: str) -> InputError:
        return InputError(f"{self.path}, row {self.rows[position]}, column {self.find(name)!r}: {cause}")

    def _refuse(self, name: str, faulty: Iterable[bool], cause: str) -> None:
        """Raise for the first faulty row, if any. `cause` may show the row's value as {}."""
        for position in np.flatnonzero(np.asarray(faulty))[:1]:
            raise self.fault(name, position, cause.format(repr(self.columns[self.find(name)][position].as_py())))

    def text(self, name: str, required: bool = True) -> np.ndarray:
        column = self.columns[self.find(name)]
        if required:
            self._refuse(name, _is_blank(column), "the value is missing.")
        words = pc.dictionary_encode(_as_text(column)).combine_chunks()
        return np.array([tidy(word) for word in words.dictionary.to_pylist()])[np.asarray(words.indices)]

    def numbers(self, names: Sequence[str]) -> np.ndarray:
        """(rows, names), all finite."""
        columns = {name: self.columns[self.find(name)] for name in names}
        commas = self._has_decimal_commas({name: one for name, one in columns.items() if not _is_number(one)})
        values = np.empty((len(names), len(self.rows)))
        for position, (name, column) in enumerate(columns.items()):
            self._refuse(name, _is_blank(column), "the value is missing.")
            if commas and not _is_number(column):
                column = pc.replace_substring(column, ",", ".")
            try:
                values[position] = column.cast(pa.float64(), safe=False)
            except pa.ArrowInvalid:
                cause = "{} is not a number. If the column is not a feature, list it under `ignore`."
                self._refuse(name, pc.invert(pc.match_substring_regex(column, NUMBER)), cause)
                raise
            self._refuse(name, ~np.isfinite(values[position]), "{} is missing or infinite.")
        return np.ascontiguousarray(values.T)

    def _has_decimal_commas(self, columns: dict[str, pa.Array]) -> bool:
        """Whether commas are decimal marks. Refuses a file in which they could be something else."""
        marked = {name: pc.match_substring(column, ",") for name, column in columns.items()}
        marked = {
            name: pc.and_(found, pc.match_substring_regex(columns[name], r"^[-+\d.,eE]+$"))
            for name, found in marked.items()
            if pc.any(found).as_py()
        }
        marked = {name: found for name, found in marked.items() if pc.any(found).as_py()}
        if not marked:
            return False
        first = next(iter(marked))
        if any(pc.any(pc.match_substring_regex(one, r"^[-+\d,]*\.\d")).as_py() for one in columns.values()):
            self._refuse(first, marked[first], "{} has a comma, but other numbers have a decimal point.")
        grouped = (pc.match_substring_regex(columns[name].filter(found), THOUSANDS) for name, found in marked.items())
        if not self.semicolons and all(pc.all(one).as_py() for one in grouped):
            self._refuse(first, marked[first], "the comma in {} could mark decimals or thousands. Use a point.")
        return True


def _find_headers(path: Path, readings: dict[str, list[list[str]]], column: str) -> dict[str, int]:
    """The readings with a row that names the column, and the first such row. What stands above it is a title."""
    rows = [(name, at, row) for name, rows in readings.items() for at, row in enumerate(rows[:HEADER_WITHIN])]
    naming = [(name, at, row) for name, at, row in rows if fold(column) in map(fold, row)]
    if not naming:
        widest = max(([cell for cell in map(tidy, row) if cell] for *_, row in rows), key=len, default=[])
        raise InputError(
            f"{path} has no column {column!r}. {suggest(column, widest)}" if widest else f"{path} is empty."
        )
    # A title may be that very word, so a row with other names in it goes first.
    naming = [found for found in naming if sum(map(bool, found[2])) > 1] or naming[:1]
    return {name: at for name, at, _ in reversed(naming)}


def _read_delimited(path: Path, column: str) -> Sheet:
    with path.open(encoding="utf-8-sig", newline="") as stream:
        lines = list(islice(stream, HEADER_WITHIN))
    # The delimiter is the one under which the column's name is a cell of its own.
    readings = {delimiter: [next(csv.reader([line], delimiter=delimiter)) for line in lines] for delimiter in ",;\t"}
    delimiter, header = min(_find_headers(path, readings, column).items(), key=lambda found: found[1])
    names = readings[delimiter][header]
    first = next((row for row in readings[delimiter][header + 1 :] if "".join(row).strip()), None)
    if first is None and len(lines) < HEADER_WITHIN:
        raise InputError(f"{path} is empty: it has a header and no rows.")
    if first and len(first) == len(names) + 1:  # R's write.table gives its row names no header cell
        names = ["", *names] if first[-1].strip() else [*names, ""]
    ragged: list[pyarrow.csv.InvalidRow] = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged.append(row)
        return "skip"

    numbered = [str(position) for position in range(len(names))]
    table = pyarrow.csv.read_csv(
        path,
        pyarrow.csv.ReadOptions(
            column_names=numbered, skip_rows=header + 1, encoding="utf-8-sig", use_threads=False, block_size=1 << 24
        ),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            ignore_empty_lines=False,
            newlines_in_values=True,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(numbered, pa.string())),
    )
    for row in ragged:
        if row.text.replace(delimiter, "").strip():
            raise InputError(f"{path}, row {row.number}: {row.actual_columns} cells under {len(names)} columns.")
    rows = np.setdiff1d(header + 2 + np.arange(len(table) + len(ragged)), [row.number for row in ragged])
    return Sheet(path, names, table, rows, semicolons=delimiter == ";")


def _read_workbook(path: Path, column: str) -> Sheet:
    book = CalamineWorkbook.from_path(path)
    pages = {
        name: [
            [str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell) for cell in row]
            for row in book.get_sheet_by_name(name).to_python(skip_empty_area=False)
        ]
        for name in book.sheet_names
    }
    found = _find_headers(path, pages, column)
    if len(found) > 1:
        raise InputError(f"{path}: the sheets {' and '.join(map(repr, found))} each hold a table. Keep one.")
    [(name, header)] = found.items()
    names, *rows = pages[name][header:]
    table = pa.table({str(at): pa.array([row[at] for row in rows], pa.string()) for at in range(len(names))})
    return Sheet(path, names, table, header + 2 + np.arange(len(rows)))


def _read_parquet(path: Path, _column: str) -> Sheet:
    file = pyarrow.parquet.ParquetFile(path)
    shape = file.metadata
    check_limits(path, rows=shape.num_rows, values=shape.num_rows * shape.num_columns)
    table = file.read()
    return Sheet(path, table.column_names, table, 1 + np.arange(len(table)))


def read_sheet(path: Path, column: str) -> Sheet:
    """Read the table whose header names `column`."""
    read = {".xlsx": _read_workbook, ".parquet": _read_parquet}.get(path.suffix.lower(), _read_delimited)
    if not path.is_file():
        raise InputError(f"The file {path} does not exist.")
    check_limits(path, bytes=path.stat().st_size)
    try:
        return read(path, column)
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: its encoding is not UTF-8. Save it as 'CSV UTF-8' or as xlsx.") from error
    except (pa.ArrowException, CalamineError, csv.Error, OSError) as error:
        raise InputError(f"Cannot read {path}: {error}") from error
