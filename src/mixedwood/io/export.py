"""Tables as CSV, Markdown and LaTeX, with names from the data kept as text."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from mixedwood.io.files import write_text

SIGNED_NUMBER = re.compile(r"[+-](\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?")
LATEX = {symbol: f"\\{symbol}" for symbol in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "±": r"$\pm$",
}


def _as_text(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front. A number, such as -1, is none."""
    if isinstance(value, str) and value.startswith(tuple("=+-@")) and not SIGNED_NUMBER.fullmatch(value):
        return f"'{value}"
    return value


def write_csv(path: Path, table: pd.DataFrame, notice: str = "", delimiter: str = ",") -> None:
    table = table.assign(notice=notice) if notice else table
    texts = table.select_dtypes(["object", "string"])
    distinct = {text for name in texts for text in texts[name].dropna().unique()}
    formulas = {text: _as_text(text) for text in distinct if _as_text(text) != text}
    if formulas:
        table = table.replace(formulas)
    write_text(path, table.rename(columns=_as_text).to_csv(index=False, sep=delimiter))


def _rows(table: pd.DataFrame, escape: Callable[[str], str], separator: str) -> list[str]:
    return [separator.join(escape(str(cell)) for cell in row) for row in [table.columns, *table.to_numpy()]]


def markdown(table: pd.DataFrame, title: str) -> str:
    def escape(text: str) -> str:
        return re.sub(r"([\\`*_<>\[\]|&])", r"\\\1", text)

    header, *rows = _rows(table, escape, " | ")
    rule = " | ".join(["---"] * table.shape[1])
    lines = [f"| {row} |\n" for row in [header, rule, *rows]]
    return f"{escape(title)}\n\n" + "".join(lines)


def latex(table: pd.DataFrame, title: str) -> str:
    """A table that compiles without any LaTeX package."""

    def escape(text: str) -> str:
        return text.translate(str.maketrans(LATEX))

    header, *rows = (rf"{row} \\" for row in _rows(table, escape, " & "))
    columns = "l" + "r" * (table.shape[1] - 1)
    body = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}"]
    return "\n".join([r"\begin{table}", r"\centering", rf"\caption{{{escape(title)}}}", *body, r"\end{table}", ""])
