"""The options of feature selection, and what cross-validating it costs with them."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal

import numpy as np
from annotated_types import Ge, Gt, Le

from mixedwood.data.segments import Segments
from mixedwood.data.words import counted
from mixedwood.errors import InputError
from mixedwood.parallel.costs import Effort

Protocol = Literal["all_features", "nested", "paper", "forward", "backward", "mutation"]

RESULT, OPTIMISTIC = "nested", "paper"  # the protocol to report, and the one that only measures selection bias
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


SCORINGS = {
    "linear": "by how early a feature was picked",
    "count": "by how often a feature was picked",
    "weight": "by the weights of the stumps that used a feature",
}


def describe_boosting(options: Boosting) -> str:
    """Rosa's selection with these options, for the methods paragraph."""
    size = "all but one case of each class"
    if options.subsample is not None:
        size = (
            f"{options.subsample} cases"
            if isinstance(options.subsample, int)
            else f"{options.subsample:.0%} of the cases"
        )
    return (
        f"{counted(options.n_repeats, 'subsample')} of {size} were boosted for {counted(options.n_rounds, 'round')}, "
        f"and up to {counted(options.n_features_to_select, 'feature')} were kept, scored {SCORINGS[options.scoring]}"
    )


def fold_counts(segments: Segments, max_folds: int) -> tuple[int, int]:
    """The folds that are run, and those that there could be: one for each group, or else for each pair of cases."""
    groups, pairs = len(set(segments.subjects)), math.prod(np.unique(segments.labels, return_counts=True)[1].tolist())
    return (groups, groups) if groups else (min(pairs, max_folds), pairs)


# Raise this with any change to the numbers of selection: studies then redo those cells, and no others.
VERSION = 1


def _eight_fits_seconds(cases: float, features: float, rounds: int) -> float:
    return 3e-5 + 1.5e-9 * rounds * cases * (0.6 * features + 25)


def rosa_seconds(cases: float, features: int, options: Boosting) -> float:
    return math.ceil(options.n_repeats / 8) * _eight_fits_seconds(cases, features, options.n_rounds)


def selection_effort(segments: Segments, protocol: str, options: Boosting, max_folds: int) -> Effort:
    cases, features = segments.features.shape
    folds, _ = fold_counts(segments, max_folds)
    kept = min(options.n_features_to_select, features)

    eight_fits = partial(_eight_fits_seconds, cases, rounds=options.n_rounds)
    rosa = rosa_seconds(cases, features, options)
    selecting = {
        "all_features": eight_fits(features),
        "paper": rosa / folds,
        "nested": rosa,
        "forward": features * kept * eight_fits(kept / 2),
        "backward": 0.7 / folds + 0.01 + 1e-7 * cases * features + 0.002 * (options.n_rounds - kept),
        "mutation": 50 * kept * eight_fits(kept),
    }[protocol]
    final_fits = kept * eight_fits(kept / 2) / 2
    memory = 100 * cases * features + 16 * folds * features + 16 * options.n_repeats * cases
    if protocol == "backward":
        memory += 140_000_000  # it loads scikit-learn
    return Effort(seconds=folds * (selecting + final_fits), bytes=memory)
