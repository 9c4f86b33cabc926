"""Names from the data, made to fit in a figure."""

import math
import textwrap
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from mixedwood.report.fonts import drawable

LETTERS = 50  # that fit across a panel
TICK_LETTERS = 10


def room(text: str, letters: int = LETTERS) -> int:
    """How many of its letters fit in the place of so many Latin ones."""
    is_wide = any(unicodedata.east_asian_width(letter) in ("W", "F") for letter in text)
    return letters * 3 // 5 if is_wide else letters


def shortened(name: str, letters: int) -> str:
    """Its middle goes, since names that begin alike often differ at the end."""
    name = drawable(" ".join(name.split()))
    most = room(name, letters)
    return name if len(name) <= most else f"{name[: (most - 1) // 2]}…{name[-(most // 2) :]}"


def wrapped(text: str, letters: int = LETTERS) -> str:
    """In two lines at most."""
    text = shortened(text, 2 * letters - 10)
    return textwrap.fill(text, room(text, letters), max_lines=2, placeholder="…")


def tick_margin(names: Iterable[str]) -> float:
    """The room that `name_ticks` need, with the axis's label."""
    return 0.38 + 0.065 * min(TICK_LETTERS, max(len(drawable(name)) * LETTERS / room(name) for name in names))


def name_ticks(set_ticks: Callable[..., Any], names: Sequence[str], most: int, **style: Any) -> None:
    """Names at 0, 1, 2 and so on, or at every few of those places if there are over `most`."""
    step = math.ceil(len(names) / most)
    set_ticks(range(0, len(names), step), [shortened(name, TICK_LETTERS) for name in names[::step]], **style)
