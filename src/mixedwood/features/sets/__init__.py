"""One module for each feature set. Every command reads these, so SciPy and Numba are imported where needed."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from mixedwood.data.feature_names import Feature
from mixedwood.data.views import Epochs, Layout, Views
from mixedwood.data.words import bands_in_words, hertz
from mixedwood.errors import check_known
from mixedwood.registry import Registry

if TYPE_CHECKING:  # pydantic is slow to import, and a cell that filters epochs does without
    from mixedwood.io.settings import Extraction

FEATURE_SETS: Registry[type[FeatureSet]] = Registry("mixedwood.features.sets")
_NAMES: dict[str, list[list[str]]] = {}  # by the settings, as JSON
EPOCH_VALUES = 200_000  # are cut out at a time, which keeps them in the CPU's cache


class Curves(NamedTuple):
    """What a figure can show of a feature set."""

    title: str
    x: np.ndarray  # (points,)
    x_label: str
    y: np.ndarray  # (segments, channels, points), or with the last two as one
    y_label: str
    is_power: bool = True  # and so is averaged and drawn on a log scale


class FeatureSet(ABC):
    """A subclass with a `name` is a value of `features`. Nothing may be fitted here: a segment's features are its own.

    Attributes
    ----------
    explanation : str
        For the methods paragraph, after "The features were". Any of its `keys` may stand in braces.
    references : tuple of str
        The BibTeX keys to cite there.
    keys : tuple of str
        Those under `data` that it reads.
    bears_dead_channels : bool
        Whether it can be computed while a few channels are zero throughout. If not, such segments are left out.
    """

    name: ClassVar[str]
    explanation: ClassVar[str] = ""
    references: ClassVar[tuple[str, ...]] = ()
    keys: ClassVar[tuple[str, ...]] = ()
    bears_dead_channels: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        FEATURE_SETS.enter(cls)

    def __init__(self, data: Extraction) -> None:
        self.data = data

    @abstractmethod
    def names(self) -> list[str]:
        """The features' names, as data/feature_names.py spells them."""

    @abstractmethod
    def compute(self, samples: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """(segments, features), from microvolts of shape (channels, samples) that have no gap."""

    @abstractmethod
    def curves(self, features: np.ndarray) -> Curves:
        """What a figure should show, from this set's own columns."""

    def describe(self) -> str:
        """Its `explanation`, with the settings that it runs with."""
        data = self.data
        settings = data.model_dump() | {"frequencies": hertz(data.frequencies), "bands": bands_in_words(data.bands)}
        return self.explanation.format_map(settings) or f"those of the set {self.name}"

    def layout(self) -> Layout:
        """Its columns, counted from its first: one row for each channel, if they divide so."""
        columns, channels = np.arange(len(self.names())), len(self.data.channels)
        return {self.name: columns if len(columns) % channels else columns.reshape(channels, -1)}

    def check(self) -> None:  # noqa: B027
        """Raise an InputError if the settings do not fit together."""

    def highest_frequency(self) -> float:
        return 0

    def margin(self) -> int:
        """The samples on each side of a segment that its filters reach."""
        return 0

    def copies(self) -> int:
        """How many of the samples it holds at once."""
        return 0

    def settle(self, rate: float) -> dict[str, Any]:
        """Settings that follow from the recordings: from their channels, and the `rate` that they allow."""
        return {}

    def for_each_channel(self, bands: Sequence[str]) -> list[str]:
        """The names of features that every channel has in each of these bands, or at each of these times."""
        return [Feature((channel,), (band,)).name for channel in self.data.channels for band in bands]

    def epochs(self, samples: np.ndarray, starts: np.ndarray) -> Iterator[np.ndarray]:
        """Copies of the segments, a few at a time, each lot of shape (segments, channels, samples)."""
        length = self.data.samples
        count = max(EPOCH_VALUES // (len(samples) * length), 1)
        for first in range(0, len(starts), count):
            yield np.stack([samples[:, start : start + length] for start in starts[first : first + count]])


def feature_sets(data: Extraction) -> list[FeatureSet]:
    if not all(name in FEATURE_SETS for name in data.features):  # listing them all takes a look at the disk
        check_known("feature set", data.features, FEATURE_SETS, "features")
    return [FEATURE_SETS[name](data) for name in data.features]


def _names_by_set(data: Extraction) -> list[list[str]]:
    """They take longer to make than one segment's features, so a model in live use must not make them each time."""
    if (key := data.model_dump_json()) not in _NAMES:
        _NAMES[key] = [feature_set.names() for feature_set in feature_sets(data)]
    return _NAMES[key]


def feature_names(data: Extraction) -> list[str]:
    return list(chain.from_iterable(_names_by_set(data)))


def views_of(features: np.ndarray, data: Extraction, epochs: Epochs | None) -> Views:
    """`features` has the columns of each of the sets in turn."""
    first = 0
    layout: Layout = {}
    for feature_set, names in zip(feature_sets(data), _names_by_set(data), strict=True):
        layout |= {name: first + columns for name, columns in feature_set.layout().items()}
        first += len(names)
    return Views(features, layout, epochs)


def band_name(band: list[float]) -> str:
    return f"{band[0]:g}-{band[1]:g}Hz"
