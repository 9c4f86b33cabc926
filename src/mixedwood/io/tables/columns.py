"""A table's named columns, as text or as numbers."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from mixedwood.data.segments import check_limits
from mixedwood.data.spelling import MINUS_SIGNS, fold, tidy
from mixedwood.errors import InputError, suggest

# What pandas and readr call a column that had no name.
UNNAMED = re.compile(r"|unnamed: \d+(\.\d+)?|__index_level_\d+__|\.\.\.\d+")
NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
NUMBER_WITH_COMMA = r"^[-+\d.eE]*,[-+\d.,eE]*$"
NUMBER_WITH_POINT = r"^[-+\d,]*\.\d"
THOUSANDS = r"^[+-]?[1-9]\d{0,2},\d{3}$"
COLUMNS_AT_ONCE = 32
IGNORE_ADVICE = "If the column is not a feature, list it under `ignore`."
# By the mark that groups thousands: a number that can be read in only one way, and any number that has that mark.
SURELY_GROUPED = {",": r"^[+-]?[1-9]\d{0,2}(,\d{3})+\.\d+$", ".": r"^[+-]?[1-9]\d{0,2}(\.\d{3})+,\d+$"}
GROUPED = {",": r"^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$", ".": r"^[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?$"}


def _is_number(column: pa.Array) -> bool:
    return pa.types.is_floating(column.type) or pa.types.is_integer(column.type)


def _as_text(column: pa.Array) -> pa.Array:
    return pc.utf8_trim_whitespace(column.cast(pa.string()).fill_null(""))


def _is_blank(column: pa.Array) -> pa.Array:
    return column.is_null(nan_is_null=True) if _is_number(column) else pc.equal(column, "")


def _any_matches(column: pa.Array, pattern: str) -> bool:
    return pc.any(pc.match_substring_regex(column, pattern)).as_py()


def _all_match(column: pa.Array, pattern: str) -> bool:
    return pc.all(pc.match_substring_regex(column, pattern)).as_py()


def _has_comma(column: pa.Array) -> bool:
    """Much quicker than any pattern."""
    return pc.any(pc.match_substring(column, ",")).as_py()


def _with_plain_minus(column: pa.Array) -> pa.Array:
    if pc.all(pc.string_is_ascii(column)).as_py():
        return column
    return pc.replace_substring_regex(column, f"[{MINUS_SIGNS}]", "-")


def _without_grouping(columns: dict[str, pa.Array]) -> dict[str, pa.Array]:
    """A number with both marks, such as 1,009.81, shows which of them groups the thousands in its table."""
    with_commas = [column for column in columns.values() if _has_comma(column)]
    for mark, pattern in SURELY_GROUPED.items():
        if any(_any_matches(column, pattern) for column in with_commas):
            plain = {}
            for name, column in columns.items():
                is_grouped = pc.match_substring_regex(column, GROUPED[mark])
                plain[name] = pc.if_else(is_grouped, pc.replace_substring(column, mark, ""), column)
            return plain
    return columns


class Sheet:
    """The named columns of a table, less its empty rows. Rows are numbered as in a spreadsheet."""

    def __init__(self, path: Path, names: list[str], table: pa.Table, rows: np.ndarray, semicolons: bool = False):
        self.path = path
        self.semicolons = semicolons
        columns = [column if _is_number(column) else _as_text(column) for column in table.columns]
        blank = np.array([_is_blank(column).to_numpy() for column in columns])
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

    def refuse(self, name: str, faulty: Iterable[bool], cause: str) -> None:
        """Raise for the first faulty row, if any. `cause` may show the row's value as {}."""
        positions = np.flatnonzero(np.asarray(faulty))
        if len(positions):
            value = self.columns[self.find(name)][positions[0]].as_py()
            raise self.fault(name, positions[0], cause.format(repr(value)))

    def text(self, name: str, required: bool = True) -> np.ndarray:
        column = self.columns[self.find(name)]
        if required:
            self.refuse(name, _is_blank(column), "the value is missing.")
        words = pc.dictionary_encode(_as_text(column)).combine_chunks()
        distinct = np.array([tidy(word) for word in words.dictionary.to_pylist()])
        return distinct[np.asarray(words.indices)]

    def fill(self, name: str, absent: np.ndarray, value: str) -> None:
        """Put this value in the column's `absent` rows."""
        name = self.find(name)
        self.columns[name] = pc.if_else(absent, value, _as_text(self.columns[name]))

    def numbers(self, names: Sequence[str], advice: str = IGNORE_ADVICE) -> np.ndarray:
        """(rows, names), all finite."""
        check_limits(self.path, features=len(names), values=len(names) * len(self.rows))
        columns = {name: self.columns[self.find(name)] for name in names}
        text_columns = {name: _with_plain_minus(column) for name, column in columns.items() if not _is_number(column)}
        text_columns = _without_grouping(text_columns)
        columns |= text_columns
        commas = self._has_decimal_commas(text_columns)
        values = np.empty((len(self.rows), len(names)))
        # A few columns at a time are turned into rows. One by one would be slow, and all at once would need a copy.
        for first in range(0, len(names), COLUMNS_AT_ONCE):
            some = names[first : first + COLUMNS_AT_ONCE]
            by_column = np.array([self._as_numbers(name, columns[name], commas, advice) for name in some])
            values[:, first : first + len(some)] = by_column.T
        return values

    def _as_numbers(self, name: str, column: pa.Array, has_decimal_commas: bool, advice: str) -> np.ndarray:
        self.refuse(name, _is_blank(column), "the value is missing.")
        if has_decimal_commas and not _is_number(column):
            column = pc.replace_substring(column, ",", ".")
        try:
            values = np.asarray(column.cast(pa.float64(), safe=False))
        except pa.ArrowInvalid:
            self.refuse(name, pc.invert(pc.match_substring_regex(column, NUMBER)), f"{{}} is not a number. {advice}")
            raise
        self.refuse(name, ~np.isfinite(values), "{} is missing or infinite.")
        return values

    def _has_decimal_commas(self, columns: dict[str, pa.Array]) -> bool:
        """Whether commas are decimal marks. Refuses a file in which they could be something else."""
        marked = {}  # the cells that are numbers with a comma, by column
        for name, column in columns.items():
            if _has_comma(column) and _any_matches(column, NUMBER_WITH_COMMA):
                marked[name] = pc.match_substring_regex(column, NUMBER_WITH_COMMA)
        if not marked:
            return False
        first = next(iter(marked))
        if any(_any_matches(column, NUMBER_WITH_POINT) for column in columns.values()):
            self.refuse(first, marked[first], "{} has a comma, but other numbers have a decimal point.")
        with_comma = (columns[name].filter(found) for name, found in marked.items())
        could_be_thousands = all(_all_match(cells, THOUSANDS) for cells in with_comma)
        if could_be_thousands and not self.semicolons:
            self.refuse(first, marked[first], "the comma in {} could mark decimals or thousands. Use a point.")
        return True
