"""The error for anything that the user can put right."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Its message names the cause, and commands show it without a traceback."""


@contextmanager
def plain_errors() -> Iterator[None]:
    """End the program on an InputError, with its message alone."""
    try:
        yield
    except InputError as error:
        print(f"mixedwood: {error}", file=sys.stderr)
        sys.exit(1)


@contextmanager
def naming(place: str) -> Iterator[None]:
    """Say in which part of the config an InputError arose."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error


def listing(names: Iterable[object], most: int = 12) -> str:
    shown = [repr(str(name)) for name in names]
    rest = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def check_known(what: str, names: Iterable[object], known: Iterable[str], place: str = "") -> None:
    known = list(known)
    for name in names:
        if name not in known:
            raise InputError(f"{place}{place and ': '}unknown {what} {name!r}. {suggest(str(name), known)}")


def suggest(name: str, known: Iterable[str]) -> str:
    """The closest known name as a question, or else all of them."""
    folded = {str(other).casefold(): str(other) for other in known}
    if not folded:
        return "None is taken here."
    close = get_close_matches(name.casefold(), folded, n=1)
    return f"Did you mean {folded[close[0]]!r}?" if close else f"Choose from {listing(folded.values(), 20)}."
