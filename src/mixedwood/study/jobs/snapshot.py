"""A run's own copy of its config and data. Jobs read that, so the user may edit both. Only the run writes to it."""

import pickle
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from mixedwood import __version__
from mixedwood.data.segments import Segments
from mixedwood.errors import InputError
from mixedwood.io.files import atomic, checksum

RUNS = Path(".snakemake/mixedwood/runs")
# A killed run leaves its snapshot behind, and another release must not try to load that.
INPUTS = f"inputs-{__version__}.json"


def runs_folder(results: Path) -> Path:
    """The folder for all runs on this results folder. A copy of the study has another."""
    return RUNS / checksum(str(results.resolve()))


class Snapshot:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.config_file = folder / "config.json"
        self.inputs_file = folder / INPUTS
        self.rules_file = folder / "rules.json"
        self.costs_file = folder / "costs.json"

    def recordings_file(self, lot: int | str) -> Path:
        return self.folder / f"recordings/{lot}.json"

    def pack_file(self, number: int | str) -> Path:
        return self.folder / f"packs/{number}.json"

    def recipe_file(self, recipe: str) -> Path:
        return self.folder / f"recipes/{recipe}.json"

    def segments_file(self, name: str) -> Path:
        return self.folder / f"data/{name}.pickle"

    def others(self) -> list[Path]:
        """The snapshots that killed runs on the same results folder have left."""
        return [folder for folder in self.folder.parent.iterdir() if folder.is_dir() and folder != self.folder]

    def delete_others(self) -> None:
        for folder in self.others():
            shutil.rmtree(folder, ignore_errors=True)


def latest_snapshot(results: Path) -> Snapshot | None:
    """That of the run that is going on, or of one that was killed. A dry run saves no inputs."""
    with suppress(OSError, ValueError):  # there is none, or its run has ended just now
        return Snapshot(max(runs_folder(results).glob(f"*/{INPUTS}"), key=lambda file: file.stat().st_mtime).parent)
    return None


def save_segments(segments: Segments, path: Path) -> None:
    """The features get a file of their own. Epochs have theirs already, and only those files' names are saved."""
    with atomic(path.with_name(f"{path.name}.npy")) as stream:
        np.save(stream, segments.features)
    with atomic(path) as stream:
        pickle.dump(replace(segments, views=replace(segments.views, features=np.empty((0, 0)))), stream)


def load_segments(path: Path) -> Segments:
    """The features are mapped, so that the jobs on one node share them."""
    try:
        segments = pickle.loads(path.read_bytes())
        # The kernel takes only writable arrays. In this mode, a write would change the job's own copy alone.
        features = np.asarray(np.load(path.with_name(f"{path.name}.npy"), mmap_mode="c"))
    except (pickle.UnpicklingError, EOFError, ValueError) as error:
        raise InputError(f"{path} is damaged. Run again.") from error
    return replace(segments, views=replace(segments.views, features=features))
