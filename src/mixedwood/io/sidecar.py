"""A JSON file beside a table of segments, which says how its features were made from the recordings."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from mixedwood.errors import InputError
from mixedwood.io.files import write_text

KEY = "mixedwood_extraction"
# Channels and frequencies are in the features' names. These settings change a feature under the same name.
DECISIVE = ["rate", "segment_seconds", "order"]


def sidecar_of(table: Path) -> Path:
    return table.with_suffix(".json")


def write_sidecar(table: Path, extraction: dict[str, Any]) -> None:
    write_text(sidecar_of(table), json.dumps({KEY: extraction}, indent=1))


def read_sidecar(table: Path) -> dict[str, Any]:
    """Empty if there is none, or if the file of that name is about something else."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        return dict(json.loads(sidecar_of(table).read_bytes())[KEY])
    return {}


def check_same_extraction(of_model: dict[str, Any], table: Path) -> None:
    of_table = read_sidecar(table)
    for key in DECISIVE:
        if key in of_model and key in of_table and of_model[key] != of_table[key]:
            raise InputError(
                f"The model's features were made with {key} {of_model[key]:g}, but those of {table} with "
                f"{key} {of_table[key]:g}, as {sidecar_of(table)} says. Make both with the same settings."
            )
