"""Names from the data in a figure: fonts for scripts that Matplotlib's own lacks, and shortening them to fit."""

import math
import textwrap
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

from mixedwood.study.study import Study

OWN_FONT = "DejaVu Sans"
LETTERS = 50  # that fit across a panel
TICK_LETTERS = 10


@cache
def _own_letters() -> frozenset[int]:
    return frozenset(FT2Font(font_manager.findfont(OWN_FONT)).get_charmap())


@cache
def _installed_fonts() -> dict[str, frozenset[int]]:
    """By file, the letters of each. Matplotlib's own list would miss a font that was installed after it was made."""
    fonts = {}
    for path in sorted(font_manager.findSystemFonts()):
        with suppress(RuntimeError, OSError):  # FreeType cannot read every font
            font = FT2Font(path)
            # A font of last resort has a box for every letter.
            if font.scalable and "lastresort" not in font.family_name.replace(" ", "").lower():
                fonts[path] = frozenset(font.get_charmap())
    return fonts


@cache
def _family_of(path: str) -> str:
    font_manager.fontManager.addfont(path)
    return FT2Font(path).family_name


@cache
def _family_for(letter: str) -> str | None:
    if letter.isspace() or ord(letter) in _own_letters():
        return OWN_FONT
    return next((_family_of(path) for path, letters in _installed_fonts().items() if ord(letter) in letters), None)


def letters_of(study: Study) -> list[str]:
    """The letters of every name that a figure may show."""
    names = [*study.problems, *study.config.restrictions, *study.selections, *study.parts]
    if study.config.data:
        segments = study.segments
        names += [study.config.data.source.name, *segments.classes, *set(segments.subjects), *segments.feature_names]
    return sorted(set("".join(names)))


def families_for(letters: Iterable[str]) -> list[str]:
    """Matplotlib takes each letter from the first of these that has it."""
    return list(dict.fromkeys([OWN_FONT, *filter(None, map(_family_for, letters))]))


def without_font(letters: Iterable[str]) -> list[str]:
    return [letter for letter in letters if not _family_for(letter)]


def drawable(text: str) -> str:
    """A letter that no installed font has is written as its code, since boxes would make all such names alike."""
    return "".join(letter if _family_for(letter) else f"[{ord(letter):04X}]" for letter in text)


def room(text: str, letters: int = LETTERS) -> int:
    """How many of its letters fit in the place of so many Latin ones."""
    is_wide = any(unicodedata.east_asian_width(letter) in ("W", "F") for letter in text)
    return letters * 3 // 5 if is_wide else letters


def shortened(name: str, letters: int) -> str:
    """Cut the middle out of a long name, since names that begin alike often differ at the end."""
    name = drawable(" ".join(name.split()))
    most = room(name, letters)
    return name if len(name) <= most else f"{name[: (most - 1) // 2]}…{name[-(most // 2) :]}"


def wrapped(text: str, letters: int = LETTERS) -> str:
    """Wrap the text into two lines at most."""
    text = shortened(text, 2 * letters - 10)
    return textwrap.fill(text, room(text, letters), max_lines=2, placeholder="…")


def tick_margin(names: Iterable[str]) -> float:
    """The room that `name_ticks` need, with the axis's label."""
    return 0.38 + 0.065 * min(TICK_LETTERS, max(len(drawable(name)) * LETTERS / room(name) for name in names))


def name_ticks(set_ticks: Callable[..., Any], names: Sequence[str], most: int, **style: Any) -> None:
    """Names at 0, 1, 2 and so on, or at every few of those places if there are over `most`."""
    step = math.ceil(len(names) / most)
    set_ticks(range(0, len(names), step), [shortened(name, TICK_LETTERS) for name in names[::step]], **style)
