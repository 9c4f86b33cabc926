"""The options of feature selection, shared by the config, the cell jobs and `AdaBoostSelector`."""

from dataclasses import dataclass
from typing import Annotated, Literal

from annotated_types import Ge, Gt, Le

from mixedwood.errors import InputError

Protocol = Literal["all_features", "nested", "paper", "forward", "backward", "mutation"]

DESCRIPTIONS: dict[str, str] = {
    "all_features": "plain AdaBoost",
    "nested": "selection inside each fold",
    "paper": "optimistic: selection saw the held-out cases",
    "forward": "forward selection inside each fold",
    "backward": "backward elimination inside each fold",
    "mutation": "random mutation inside each fold",
}


@dataclass(frozen=True, kw_only=True)
class Boosting:
    n_features_to_select: Annotated[int, Ge(1)] = 22
    n_rounds: Annotated[int, Ge(1), Le(10_000)] = 24
    n_repeats: Annotated[int, Ge(1), Le(100_000)] = 100
    subsample: Annotated[int, Ge(2)] | Annotated[float, Gt(0), Le(1)] | None = None
    scoring: Literal["linear", "count", "weight"] = "linear"

    def __post_init__(self) -> None:
        if self.n_features_to_select > self.n_rounds:
            raise InputError(
                f"n_features_to_select ({self.n_features_to_select}) cannot exceed n_rounds ({self.n_rounds}), "
                "since a round picks one feature."
            )


# Raise this with any change to the numbers of selection: studies then redo those cells, and no others.
VERSION = 1
