"""How much work a computation is."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Effort:
    """Time on one core and memory at the peak, as straight lines in the forest size."""

    seconds: float = 0
    bytes: float = 0
    seconds_per_tree: float = 0
    bytes_per_tree: float = 0

    def __add__(self, other: "Effort") -> "Effort":
        return Effort(
            self.seconds + other.seconds,
            self.bytes + other.bytes,
            self.seconds_per_tree + other.seconds_per_tree,
            self.bytes_per_tree + other.bytes_per_tree,
        )
