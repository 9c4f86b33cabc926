"""Find a wanted channel among a file's labels."""

import re
from pathlib import Path

from mixedwood.errors import InputError, listing

# The 10-10 system renamed four electrodes of the 10-20 system.
OLD_NAMES = {"t7": "t3", "t8": "t4", "p7": "t5", "p8": "t6"}


def _electrode(label: str) -> str:
    name = re.sub(r"^eeg[\s_-]*|[\s.]+$", "", label.strip().casefold())
    name = re.sub(r"\s*[-:_]\s*(ref|le|avg|av|car|[am][12])$", "", name)
    return OLD_NAMES.get(name, name)


def find_channel(path: Path, wanted: str, labels: list[str]) -> int:
    """The channel with exactly this label, or else the one that names the same electrode."""
    found = [at for at, label in enumerate(labels) if label.casefold() == wanted.casefold()]
    if not found:
        found = [at for at, label in enumerate(labels) if _electrode(label) == _electrode(wanted)]
    if len(found) != 1:
        fault = f"could be any of {listing(labels[at] for at in found)}" if found else "is missing"
        raise InputError(f"{path}: the channel {wanted!r} {fault}. The file has {listing(labels, most=300)}.")
    return found[0]
