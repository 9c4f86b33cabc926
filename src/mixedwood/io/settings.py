"""The keys under a config's `data`. docs/config.md describes each."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from mixedwood.data.validation import Count, Distinct, Positive, Section, UserPath
from mixedwood.errors import InputError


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


class Recordings(Columns):
    recordings: UserPath
    folder: UserPath | None = None
    channels: Annotated[list[str], Field(min_length=1), Distinct] = ["T3", "O1"]
    rate: Positive = 125
    segment_seconds: Positive = 3
    order: Count = 20
    frequencies: Annotated[list[Annotated[float, Field(ge=0)]], Field(min_length=1), Distinct] = list(range(31))
    blocks: Count = 4
    states: dict[str, str] = {}

    @property
    def source(self) -> Path:
        return self.recordings

    @property
    def samples(self) -> int:
        return round(self.rate * self.segment_seconds)

    @model_validator(mode="after")
    def _can_be_estimated(self) -> Self:
        if 2 * max(self.frequencies) > self.rate:
            raise InputError(f"a rate of {self.rate:g} shows frequencies up to {self.rate / 2:g} Hz only.")
        if self.samples < 2 * self.order:
            raise InputError(f"a segment of {self.samples} samples is too short for order {self.order}.")
        return self


class SelectionTable(Section):
    """The keys of a `selection` that say where its data is."""

    table: UserPath | None = None
    label: str = "label"
    group: str | None = None
    ignore: list[str] = []
