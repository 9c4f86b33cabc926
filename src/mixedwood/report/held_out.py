"""Every held-out case's prediction, at the one forest size where methods are compared."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mixedwood.study.cells import ForestCell
from mixedwood.study.study import Study


class HeldOut(NamedTuple):
    """One method's, with the cases in the cohort's order."""

    predicted: np.ndarray  # (seeds, cases)
    votes: np.ndarray  # (seeds, cases, classes)
    inner_errors: np.ndarray  # (seeds, cases): what each case's model showed in training, or NaN


def _inner_errors(content: dict[str, Any]) -> np.ndarray:
    errors, cases = (np.array(content["folds"][column], float) for column in ("inner_errors", "inner_cases"))
    return (errors / np.where(cases > 0, cases, np.nan))[content["cases"]["fold"]]


def read_held_out(
    study: Study, cells: Mapping[ForestCell, Path], problem: str, size: int
) -> Iterator[tuple[str, HeldOut]]:
    """By restriction, one at a time, since they can be large."""
    for name in study.methods:
        wanted = dict.fromkeys(study.cell_for(ForestCell(problem, size, seed, name)) for seed in study.config.seeds)
        seeds = []
        for content in (study.read(cell, cells[cell]) for cell in wanted if cell in cells):
            cases = content["cases"]
            seeds.append((np.array(cases["predicted"]), np.array(cases["votes"]), _inner_errors(content)))
        if seeds:
            yield name, HeldOut(*map(np.array, zip(*seeds, strict=True)))
