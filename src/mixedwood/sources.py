"""Get a study's segments from wherever its config says they are."""

import numpy as np

from mixedwood.config import Config, Recordings, Selection
from mixedwood.errors import InputError, listing
from mixedwood.recordings import read_recordings, recording_jobs
from mixedwood.segments import Segments
from mixedwood.simulate import simulate_cohort, simulate_selection

# pyarrow is slow to import, so the module that uses it is imported where needed.


def read_forest_data(config: Config) -> Segments:
    if config.data is None:
        return simulate_cohort()
    if isinstance(config.data, Recordings):
        return read_recordings(recording_jobs(config.data, config.results), config.named_classes)
    from mixedwood.table import read_table

    return read_table(config.data, config.named_classes)


def read_selection_data(name: str, selection: Selection) -> Segments:
    """Its `subjects` are the groups, if it has any."""
    if selection.table is None:
        return simulate_selection()
    from mixedwood.table import read_selection_table

    segments = read_selection_table(selection.table, selection)
    if len(segments.classes) != 2:
        raise InputError(
            f"selection.{name}: boosting needs two classes, and {selection.table} has {listing(segments.classes)}."
        )
    units = segments.subjects if len(segments.subjects) else np.arange(len(segments.labels))
    for label in (label for label in segments.classes if len(set(units[segments.labels == label])) < 2):
        what = "group" if selection.group else "case"
        raise InputError(f"selection.{name}: the class {label!r} is in only one {what}, so it cannot be held out.")
    return segments
