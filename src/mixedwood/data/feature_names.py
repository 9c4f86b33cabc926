"""A feature's name says which channels and bands it comes from, so that this survives being saved as a table.

| Name | Feature |
| --- | --- |
| `O1_10Hz`, `O1_8-12Hz`, `O1_alpha` | Power |
| `O1*Oz_8-12Hz`, `O1*Oz_8-12Hz*16-18Hz` | Covariance, within a band and across two |
| `O1_300ms` | Amplitude |
"""

from typing import NamedTuple

PAIR = "*"


class Feature(NamedTuple):
    channels: tuple[str, ...]
    bands: tuple[str, ...]  # or times

    @classmethod
    def named(cls, name: str) -> "Feature":
        """A name with no underscore is a channel of its own, with no band."""
        channels, underscore, bands = name.rpartition("_")
        if not underscore or not channels or not bands:
            return cls((name,), ())
        return cls(tuple(channels.split(PAIR)), tuple(bands.split(PAIR)))

    @property
    def name(self) -> str:
        return f"{PAIR.join(self.channels)}_{PAIR.join(self.bands)}"
