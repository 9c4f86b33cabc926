"""No command writes over what it reads."""

from collections.abc import Iterable
from pathlib import Path

from mixedwood.errors import InputError
from mixedwood.io.files import is_one_of


def refuse_to_overwrite(output: Path, inputs: Iterable[Path]) -> None:
    if is_one_of(output, inputs):
        raise InputError(f"{output} is an input. Write to another file.")
