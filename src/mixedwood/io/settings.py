"""The keys under a config's `data` and `dask`. docs/data.md and docs/config.md describe each."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    FiniteFloat,
    PlainSerializer,
    WrapValidator,
    model_validator,
)

from mixedwood.data.spelling import microvolts_per
from mixedwood.data.validation import Count, Distinct, Positive, Section, UserPath
from mixedwood.errors import InputError

ALL, AVERAGE = "all", "average"  # in place of a list of channels


class Columns(Section):
    subject: str = "subject"
    label: str = "state"
    block: str = "block"
    ignore: list[str] = []


class Table(Columns):
    table: UserPath

    @property
    def source(self) -> Path:
        return self.table


def _as_list(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def _names_or(word: str) -> WrapValidator:
    """Takes this word, or else one name or a list of them."""

    def check(value: object, check_names: Callable[[object], object]) -> object:
        return word if value == word else check_names(_as_list(value))

    return WrapValidator(check, json_schema_input_type=str | list[str])


def _check_rises(pair: list[float]) -> list[float]:
    if pair[0] >= pair[1]:
        raise InputError(f"in [{pair[0]:g}, {pair[1]:g}], the first number should be below the second.")
    return pair


def _check_encoding(name: str) -> str:
    try:
        "text".encode(name)
    except LookupError:
        raise InputError(f"{name!r} is no encoding that Python knows. Western Windows has cp1252.") from None
    return name


def _check_unit(unit: str) -> str:
    if microvolts_per(unit) is None:
        raise InputError(f"{unit!r} is none of V, mV, uV and nV.")
    return unit


OneOrMore = BeforeValidator(_as_list, json_schema_input_type=str | float | list[str] | list[float])
Hertz = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Band = Annotated[list[Hertz], Field(min_length=2, max_length=2), AfterValidator(_check_rises)]
Period = Annotated[list[FiniteFloat], Field(min_length=2, max_length=2), AfterValidator(_check_rises)]
Names = Annotated[list[str], Field(min_length=1), Distinct]
AS_GIVEN = PlainSerializer(lambda value: value)


Axis = Literal["trials", "channels", "samples"]


class ArrayKeys(Section):
    """Where a .mat or .npz file keeps what. Dots lead into structs and cells, as in `data.0.X`."""

    samples: str
    labels: str | None = None
    onsets: str | None = None
    blocks: str | None = None
    channels: str | Names | None = None
    rate: str | None = None
    start: FiniteFloat = 0
    axes: Annotated[list[Axis], Distinct] | None = None


class FileOptions(Section):
    """What a recording's file may be unable to say for itself."""

    unit: Annotated[str, AfterValidator(_check_unit)] | None = None
    encoding: Annotated[str, AfterValidator(_check_encoding)] = "utf-8"
    sampling_rate: Positive | None = None
    trigger: str | None = None
    scale: Positive | None = None
    columns: Names | None = None
    stream: str | None = None
    arrays: ArrayKeys | None = None


class Extraction(FileOptions):
    """From one recording to its segments' features. docs/features.md describes the keys of each feature set."""

    channels: Annotated[Names, _names_or(ALL), AS_GIVEN] = ["T3", "O1"]
    rate: Positive = 125
    segment_seconds: Positive = 3
    window: Period | None = None
    states: dict[str, str] = {}

    reference: Annotated[Names, _names_or(AVERAGE), AS_GIVEN] | None = None
    band_pass: Band | None = None
    notch: Annotated[list[Positive], OneOrMore] | None = None
    reject: Positive | None = None

    features: Annotated[Names, OneOrMore] = ["burg"]
    order: Count = 20
    frequencies: Annotated[list[Hertz], Field(min_length=1), Distinct] = list(range(31))
    bands: Annotated[list[Band], Field(min_length=1)] = [[1, 4], [4, 8], [8, 13], [13, 30]]
    across_bands: bool | None = None
    baseline: Period | None = None
    bin_seconds: Positive = 0.04

    @property
    def samples(self) -> int:
        return round(self.rate * self.segment_seconds)

    @property
    def all_channels(self) -> list[str]:
        """The channels with features, and then any others that the reference needs. `all` must be settled first."""
        return list(dict.fromkeys([*self.channels, *(self.reference or [])]))

    @model_validator(mode="after")
    def _has_one_length(self) -> Self:
        if self.window:
            length = round(self.window[1] - self.window[0], 9)
            if "segment_seconds" in self.model_fields_set and self.segment_seconds != length:
                raise InputError(f"`window` makes segments of {length:g} s, so leave `segment_seconds` out.")
            self.segment_seconds = length
        if self.samples < 2:
            raise InputError(f"a segment of {self.segment_seconds:g} s has under two samples at {self.rate:g} Hz.")
        if len({tuple(band) for band in self.bands}) < len(self.bands):
            raise InputError("one of the `bands` is listed twice.")
        return self


class Recordings(Columns, Extraction):
    recordings: UserPath | None = None
    folder: UserPath | None = None
    bids: UserPath | None = None
    moabb: str | None = None
    subjects: Annotated[list[int], Field(min_length=1), Distinct] | None = None
    options: dict[str, Any] | None = None
    task: Annotated[Names, OneOrMore] | None = None
    exclude: Annotated[list[str], OneOrMore] = []
    bad_channels: list[str] = []
    blocks: Count = 4
    epoch_seconds: Positive | None = None

    @property
    def source(self) -> Path:
        return self.recordings or self.bids or Path(str(self.moabb))

    @model_validator(mode="before")
    @classmethod
    def _defaults_for_moabb(cls, content: Any) -> Any:
        """The usual defaults are the paper's, and suit none of MOABB's data sets."""
        is_moabb = isinstance(content, dict) and "moabb" in content
        return {"channels": ALL, "features": "auto"} | content if is_moabb else content

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        sources = [key for key in ("recordings", "bids", "moabb") if getattr(self, key) is not None]
        if len(sources) != 1:
            raise InputError("give one of `table`, `recordings`, `bids` and `moabb`.")
        for key, source in {"folder": "recordings", "task": "bids", "subjects": "moabb", "options": "moabb"}.items():
            if getattr(self, key) and source not in sources:
                raise InputError(f"`{key}` goes with `{source}`, not with `{sources[0]}`.")
        if self.moabb and self.block not in ("block", "session", "run"):
            raise InputError("with `moabb`, a `block` is a session or a run.")
        return self


class SelectionTable(Section):
    """The keys of a `selection` that say where its data is."""

    table: UserPath | None = None
    label: str = "label"
    group: str | None = None
    ignore: list[str] = []


class Dask(Section):
    cluster: Literal["local", "slurm"]
    workers: Count = 2
    timeout: Positive = 3600
    partition: str | None = None
    account: str | None = None
    interface: str | None = None
