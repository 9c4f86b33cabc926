"""Get a study's segments from wherever its config says they are."""

import json
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mixedwood.data.copies import find_originals
from mixedwood.data.segments import Segments
from mixedwood.errors import InputError, listing, naming
from mixedwood.features.jobs import extraction_settings, read_recordings, recording_jobs
from mixedwood.io.recordings.moabb_copies import MoabbCopy
from mixedwood.io.settings import Recordings, Table
from mixedwood.io.sidecar import sidecar_of, with_sidecar
from mixedwood.io.tables.counters import refuse_positions
from mixedwood.simulate import simulate_cohort, simulate_selection
from mixedwood.study.cells import segments_of_dataset, segments_of_selection
from mixedwood.study.config import Config, Selection

# pyarrow is slow to import, so the modules that use it are imported where needed.


class Inputs(NamedTuple):
    """A study's data as it was at one moment: tables by their content, and recordings by their checksums."""

    files: list[Path]  # all that is read
    recording_jobs: dict[str, dict[str, dict]]  # by the name of their segments, and then by output
    segments: dict[str, Segments]  # by name

    @property
    def all_recording_jobs(self) -> dict[str, dict]:
        return {output: job for jobs in self.recording_jobs.values() for output, job in jobs.items()}


def naming_dataset(name: str | None) -> AbstractContextManager:
    return nullcontext() if name is None else naming(f"datasets.{name}")


def moabb_copies(config: Config) -> list[MoabbCopy]:
    sources = [part.data for part in config.parts.values()]
    return [MoabbCopy(data, config.results) for data in sources if isinstance(data, Recordings) and data.moabb]


def _jobs_of(part: Config, data: Recordings, results: Path) -> dict[str, dict]:
    if part.follows_time and data.bids:
        from mixedwood.io.recordings.bids import check_sessions_have_an_order

        check_sessions_have_an_order(data)
    return recording_jobs(data, results, with_epochs=any(one.reads_epochs for one in part.restrictions.values()))


def gather_inputs(config: Config, config_files: Sequence[Path] = ()) -> Inputs:
    """Read the tables. Recordings take long, and are left to `all_segments`, so that jobs can read them first."""
    files, jobs, segments = list(config_files), {}, {}
    for dataset, part in config.parts.items():
        name, data = segments_of_dataset(dataset), part.data
        with naming_dataset(dataset):
            if isinstance(data, Recordings):
                jobs[name] = _jobs_of(part, data, config.results)
                files += [data.source, *(Path(file) for job in jobs[name].values() for file in job["files"])]
            elif isinstance(data, Table):
                segments[name] = _read_table(data, part.named_classes)
                files += [data.table, sidecar_of(data.table)]
            else:
                segments[name] = simulate_cohort()
    for method in config.restrictions.values():
        files += method.input_files()
    for name, selection in config.selection.items():
        segments[segments_of_selection(name)] = read_selection_data(name, selection)
        if selection.table:
            files.append(selection.table)
    return Inputs(files, jobs, segments)


def all_segments(config: Config, inputs: Inputs) -> dict[str, Segments]:
    segments = dict(inputs.segments)
    for dataset, part in config.parts.items():
        if (name := segments_of_dataset(dataset)) not in segments:
            jobs = inputs.recording_jobs[name]
            with naming_dataset(dataset):
                read = read_recordings(jobs, part.named_classes)
            segments[name] = replace(read, extraction=json.dumps(extraction_settings(jobs)))
    return segments


def same_people(config: Config, inputs: Inputs) -> list[list[str]]:
    """The data sets in groups. Two are of the same people if they share a source or a file, and a subject's name."""
    groups: list[tuple[list[str], set[tuple[object, str]]]] = []
    for dataset, part in config.datasets.items():
        name = segments_of_dataset(dataset)
        segments, jobs = inputs.segments[name], inputs.recording_jobs.get(name, {}).values()
        marks = {*product([part.data.source.resolve(), segments.digest], set(segments.subjects.tolist()))}
        marks |= {(job["files"].get(job["recording"]["file"]), job["recording"]["subject"]) for job in jobs}
        marks = {mark for mark in marks if mark[0]}  # a recording that is a folder has no checksum of its own
        names = [dataset]
        for group in [group for group in groups if group[1] & marks]:
            groups.remove(group)
            names, marks = group[0] + names, group[1] | marks
        groups.append((names, marks))
    return [names for names, _ in groups]


def _read_table(data: Table, named_classes: set[str]) -> Segments:
    from mixedwood.io.tables.reading import read_table

    return with_sidecar(read_table(data, named_classes), data.table)


def read_selection_data(name: str, selection: Selection) -> Segments:
    """Read and check a selection's table. The segments' `subjects` are its groups, if it has any."""
    if selection.table is None:
        return simulate_selection()
    from mixedwood.io.tables.reading import read_selection_table

    segments = read_selection_table(selection.table, selection)
    if len(segments.classes) != 2:
        raise InputError(
            f"selection.{name}: boosting needs two classes, and {selection.table} has {listing(segments.classes)}."
        )
    with naming(f"selection.{name}"):
        refuse_positions(segments, "List it under `ignore`.")
    units = segments.subjects if len(segments.subjects) else np.arange(len(segments.labels))
    originals = find_originals(segments.features)
    if len(copies := np.flatnonzero(units != units[originals])):
        raise InputError(
            f"selection.{name}: cases {originals[copies[0]] + 1} and {copies[0] + 1} have identical features, so "
            "holding out one would leave the other to learn from. Remove the copies, or give them one `group`."
        )
    for label in segments.classes:
        if len(set(units[segments.labels == label])) < 2:
            what = "group" if selection.group else "case"
            raise InputError(f"selection.{name}: the class {label!r} is in only one {what}, so it cannot be held out.")
    return segments
