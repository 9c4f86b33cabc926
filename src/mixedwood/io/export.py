"""Tables as CSV, Markdown and LaTeX, with names from the data kept as text."""

import math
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
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
    "±": r"$\pm$",
    "−": "$-$",
    "–": r"\textendash{}",
    "≤": r"$\leq$",
    "α": r"$\alpha$",
    "µ": r"$\mu$",
}
LONGEST_WORD = 16  # letters; LaTeX may break a longer one anywhere, since it cannot hyphenate a name
MOST_ROWS = 24  # lines of a LaTeX table, which cannot run on to another page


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


def _one_line(text: object) -> str:
    return " ".join(str(text).split())


def _rows(table: pd.DataFrame, escape: Callable[[str], str], separator: str) -> list[str]:
    return [separator.join(escape(cell) for cell in row) for row in [table.columns, *table.to_numpy()]]


def markdown(table: pd.DataFrame, title: str) -> str:
    def escape(text: str) -> str:
        return re.sub(r"([\\`*_<>\[\]|&$~])", r"\\\1", _one_line(text))

    header, *rows = _rows(table, escape, " | ")
    rule = " | ".join(["---", *["---:"] * (table.shape[1] - 1)])
    lines = [f"| {row} |\n" for row in [header, rule, *rows]]
    return f"{escape(title)}\n\n" + "".join(lines)


def latex_text(text: str) -> str:
    words = []
    for word in _one_line(text).split(" "):
        is_long = any(len(part) > LONGEST_WORD for part in word.split("-"))
        between_letters = r"\hspace{0pt plus 0.2pt}" if is_long else ""
        words.append(between_letters.join(LATEX.get(letter, letter) for letter in word))
    # Two hyphens would make a dash.
    return re.sub("-(?=-)", "-{}", " ".join(words))


def latex_letters(source: str) -> str:
    """Lines to put before this LaTeX. pdfLaTeX stops at a letter that it does not know, so they give it a code."""
    # This is the command that \DeclareUnicodeCharacter would define, but that works only in a preamble.
    lines = [
        rf"\expandafter\providecommand\csname u8:\detokenize{{{letter}}}\endcsname{{{{\tiny[{ord(letter):04X}]}}}}"
        for letter in sorted(set(source))
        if not letter.isascii()
    ]
    advice = "% pdfLaTeX prints a code for a letter that it lacks. To see it, use XeLaTeX with a font that has it."
    return "\n".join([advice, *lines, ""]) if lines else ""


def latex(table: pd.DataFrame, title: str) -> str:
    """Tables that need no LaTeX package. The first column wraps, and four others fit beside it on A4."""
    width = max(len(str(name)) for name in [table.columns[0], *table.iloc[:, 0]])
    wraps = width > LONGEST_WORD
    columns = (r"p{0.25\textwidth}" if wraps else "l") + "r" * (table.shape[1] - 1)
    rows_a_table = max(1, MOST_ROWS // math.ceil(width / LONGEST_WORD))
    header, *rows = (rf"{row} \tabularnewline" for row in _rows(table, latex_text, " & "))
    if wraps:
        rows = [rf"\raggedright {row}" for row in rows]
    lines = []
    for first in range(0, len(rows), rows_a_table):
        caption = latex_text(f"{title} Continued." if first else title)
        lines += [r"\begin{table*}[tp]", r"\centering\small", rf"\caption{{{caption}}}", r"\smallskip"]
        lines += [rf"\begin{{tabular}}{{{columns}}}", r"\hline", header, r"\hline", *rows[first : first + rows_a_table]]
        lines += [r"\hline", r"\end{tabular}", r"\end{table*}", ""]
    return "\n".join(lines)
