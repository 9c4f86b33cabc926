"""The forms in which a method can read cases: a table of features, covariance matrices, or epochs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np

from mixedwood.data.feature_names import find_matrices
from mixedwood.data.matrices import from_features
from mixedwood.errors import InputError

ViewName = Literal["features", "covariances", "epochs"]
HOW_TO_GET = {
    "covariances": "Set `features: covariance` under `data`, or use the table that such a study saved, with its "
    "columns' names. In Python, X may also be an array of shape (cases, matrices, rows, rows).",
    "epochs": "They are cut from recordings, and a table of features does not hold them.",
}


@dataclass(frozen=True)
class Epochs:
    """The cases' cleaned samples, in µV. Those in files are mapped, so only the cases that are read take memory."""

    parts: tuple[Path | np.ndarray, ...]  # arrays of shape (cases, channels, samples), or their .npy files
    places: np.ndarray  # (cases, 2) each one's part, and its position there
    channels: tuple[str, ...]
    rate: float
    times: np.ndarray  # (samples,) seconds from the marker, or else from the segment's start
    checksum: str = ""  # of all the parts

    def read(self) -> np.ndarray:
        """(cases, channels, samples)"""
        samples = np.empty((len(self.places), len(self.channels), len(self.times)))
        part_of_case, positions = self.places.T
        for number in np.unique(part_of_case):
            part, is_there = self.parts[number], part_of_case == number
            mapped = np.load(part, mmap_mode="r") if isinstance(part, Path) else part
            samples[is_there] = mapped[positions[is_there]]
        return samples


@dataclass(frozen=True)
class Views:
    """Some cases, in every form that their data allows.

    Attributes
    ----------
    features : ndarray of shape (cases, features)
        Finite float64.
    matrix_columns : ndarray of shape (matrices, rows, rows)
        Covariances are kept among the features, as their logarithms, so that every method can use them. These are the
        columns of their entries, and there are none if the cases have no covariances.
    epochs : Epochs, optional
    """

    features: np.ndarray
    matrix_columns: np.ndarray = field(default_factory=lambda: np.empty((0, 0, 0), int))
    epochs: Epochs | None = None

    @classmethod
    def of_table(cls, features: np.ndarray, names: Sequence[str]) -> "Views":
        """A saved table has only its columns' names to say where its covariances are."""
        return cls(features, find_matrices(names))

    @property
    def sizes(self) -> dict[ViewName, int]:
        """For each view that there is, the number of values of one case."""
        sizes: dict[ViewName, int] = {"features": self.features.shape[1]}
        if self.matrix_columns.size:
            sizes["covariances"] = self.matrix_columns.size
        if self.epochs:
            sizes["epochs"] = len(self.epochs.channels) * len(self.epochs.times)
        return sizes

    def require(self, names: Iterable[ViewName]) -> None:
        for name in names:
            if name not in self.sizes:
                raise InputError(f"The method reads {name}, and the data has none. {HOW_TO_GET[name]}")

    def take(self, cases: np.ndarray | slice) -> "Views":
        epochs = self.epochs and replace(self.epochs, places=self.epochs.places[cases])
        return Views(self.features[cases], self.matrix_columns, epochs)

    def read(self, name: ViewName) -> np.ndarray:
        """(cases, features), (cases, matrices, rows, rows) or (cases, channels, samples)"""
        self.require([name])
        if name == "covariances":
            return from_features(self.features, self.matrix_columns)
        return self.epochs.read() if name == "epochs" and self.epochs else self.features
