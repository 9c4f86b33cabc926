"""Fonts for names in scripts that Matplotlib's own font lacks."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

from mixedwood.study.study import Study

OWN_FONT = "DejaVu Sans"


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
    """Those of every name that a figure may show."""
    names = [*study.problems, *study.config.restrictions, *study.selections]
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
