"""Segments as files that a job opens quickly. They last for one run, which alone writes and reads them."""

import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np

from mixedwood.data.segments import Segments
from mixedwood.errors import InputError
from mixedwood.io.files import atomic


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
