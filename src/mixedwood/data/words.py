"""Counts, lists and frequencies as a sentence gives them."""

from collections.abc import Iterable, Sequence
from itertools import pairwise


def counted(count: int, noun: str) -> str:
    plural = "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{'' if count == 1 else plural}"


def in_words(items: Iterable[object], most: int = 20, last: str = "and") -> str:
    """List the items as a sentence would: a, b and c."""
    names = [str(item) for item in items]
    if len(names) > most:
        names = [*names[:most], f"{len(names) - most} more"]
    return f"{', '.join(names[:-1])} {last} {names[-1]}" if len(names) > 1 else "".join(names)


def hertz(frequencies: Sequence[float]) -> str:
    steps = {round(after - before, 9) for before, after in pairwise(frequencies)}
    if len(frequencies) > 5 and len(steps) == 1:
        return f"{frequencies[0]:g} to {frequencies[-1]:g} Hz in steps of {abs(steps.pop()):g}"
    return f"{in_words((f'{one:g}' for one in frequencies), len(frequencies))} Hz"


def bands_in_words(bands: Sequence[Sequence[float]]) -> str:
    return f"{in_words((f'{low:g}–{high:g}' for low, high in bands), len(bands))} Hz"
