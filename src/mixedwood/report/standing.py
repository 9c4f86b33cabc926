"""How one problem's methods stand against each other, with every forest size weighed."""

from collections.abc import Mapping
from itertools import combinations
from typing import NamedTuple

import pandas as pd

from mixedwood.evaluation.statistics import (
    FEWEST_SUBJECTS,
    Comparison,
    at_largest_size,
    compare,
    error_across_subjects,
)
from mixedwood.strategies.base.method import Method


class Score(NamedTuple):
    error: float
    lower: float  # of the 95% interval across subjects
    upper: float


class Standing:
    """A method is judged at the largest forest size, unless it is shown to do better with fewer trees.

    Parameters
    ----------
    errors : DataFrame
        The problem's `contributions`.
    cases : Series
        Each subject's number of cases.
    chance : float
        The error of a constant guess.

    Attributes
    ----------
    growth : dict
        By method and smaller size, the change in error from that size to the largest.
    sizes, scores : dict
        By method, where it is judged, and its error there.
    ranking : list of str
        The lowest error first.
    tests : dict
        By method and rival.
    """

    def __init__(
        self, errors: pd.DataFrame, cases: pd.Series, chance: float, methods: Mapping[str, Method], baseline: str
    ) -> None:
        self.largest, table = at_largest_size(errors)
        self.cases, self.chance = cases[errors.index], chance
        self.methods = {name: method for name, method in methods.items() if name in table}
        # A partial report may lack the baseline.
        self.baseline = baseline if baseline in self.methods else next(iter(self.methods))
        self.by_size = {
            name: pd.DataFrame(errors[name]).sort_index(axis=1).loc[:, : self.largest] for name in self.methods
        }

        self.growth = self._test_growth()
        self.sizes = {name: self._size_for(name) for name in self.methods}
        self.scores = {name: self.score(name, size) for name, size in self.sizes.items()}
        self.ranking = sorted(self.methods, key=lambda name: (round(self.scores[name].error, 12), name != baseline))
        self.tests = self._test_pairs()

    def _test_growth(self) -> dict[tuple[str, int], Comparison]:
        changes = {}
        for name, by_size in self.by_size.items():
            for size in self.smaller_sizes(name):
                changes[name, size] = by_size[self.largest] - by_size[size]
        return compare(changes)

    def _size_for(self, name: str) -> int:
        better = [size for size in self.smaller_sizes(name) if self.growth[name, size].shows_loss]
        return max(better, key=lambda size: self.growth[name, size].difference, default=self.largest)

    def _test_pairs(self) -> dict[tuple[str, str], Comparison]:
        """Where a size was picked, those that it was picked from join the family, so that the pick is corrected for."""
        differences = {}
        for name, rival in combinations(self.methods, 2):
            for one, other in [(name, rival), (rival, name)]:
                for size in self.by_size[one] if self.worsens(one) else [self.largest]:
                    sizes = {one: size, other: self.sizes[other]}
                    key = name, sizes[name], rival, sizes[rival]
                    differences[key] = self.by_size[name][sizes[name]] - self.by_size[rival][sizes[rival]]
        family, tests = compare(differences), {}
        for name, rival in combinations(self.methods, 2):
            tests[name, rival] = family[name, self.sizes[name], rival, self.sizes[rival]]
            tests[rival, name] = tests[name, rival].reversed()
        return tests

    def smaller_sizes(self, name: str) -> list[int]:
        return [int(size) for size in self.by_size[name].columns[:-1]] if self.methods[name].uses_trees else []

    def score(self, name: str, size: int) -> Score:
        errors = self.by_size[name][size] * self.cases.mean()
        return Score(*error_across_subjects(errors.to_numpy(), self.cases.to_numpy()))

    def subject_errors(self, name: str) -> pd.Series:
        """As shares of each subject's cases."""
        return self.by_size[name][self.sizes[name]] * self.cases.mean() / self.cases

    def worsens(self, name: str) -> bool:
        """Whether it is shown to get worse with more trees."""
        return self.sizes[name] < self.largest

    def beats(self, name: str, rival: str) -> bool:
        return name != rival and self.tests[name, rival].shows_gain

    def beats_chance(self, name: str) -> bool:
        return self.scores[name].upper < self.chance

    @property
    def can_test(self) -> bool:
        return len(self.cases) >= FEWEST_SUBJECTS

    @property
    def own_forest(self) -> str | None:
        """The restriction whose forests borrow nothing, if there is one."""
        return next((name for name in [self.baseline, *self.methods] if self.methods[name].is_baseline), None)
