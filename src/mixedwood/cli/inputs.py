"""Checks on what a command reads."""

from collections.abc import Iterable
from pathlib import Path

from mixedwood.data.matrices import further_rows
from mixedwood.data.spelling import fold
from mixedwood.errors import InputError, listing
from mixedwood.estimators.model_file import About
from mixedwood.io.files import is_one_of
from mixedwood.io.sidecar import check_same_extraction
from mixedwood.io.tables.columns import Sheet


def refuse_to_overwrite(output: Path, inputs: Iterable[Path]) -> None:
    if is_one_of(output, inputs):
        raise InputError(f"{output} is an input. Write to another file.")


def check_same_features(about: About, sheet: Sheet) -> None:
    """Refuse a table whose columns have the names of the model's features, but another meaning."""
    check_same_extraction(about.extraction, sheet.path)
    known = {fold(name) for name in [*about.features, *about.ignored]}
    if rows := further_rows(about.features, [name for name in sheet.columns if fold(name) not in known]):
        raise InputError(
            f"The covariances in {sheet.path} also cover {listing(f'{channel} at {band}' for channel, band in rows)}. "
            "Each entry of a matrix's logarithm depends on all its rows, so these are not the model's features, though "
            "the names agree. Make the table with the model's channels and bands, or predict from the recording."
        )
