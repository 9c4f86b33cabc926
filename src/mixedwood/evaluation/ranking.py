"""How one problem's methods rank, with every forest size weighed, and the signs that a search overfits."""

from collections.abc import Collection, Mapping
from itertools import combinations
from typing import NamedTuple

import pandas as pd

from mixedwood.evaluation.metrics import Metric
from mixedwood.evaluation.statistics import (
    FEWEST_SUBJECTS,
    NO_GAIN,
    Comparison,
    at_largest_size,
    compare,
    enough_trees,
    error_across_subjects,
    estimate,
    trend,
)
from mixedwood.strategies.base.method import Method


class Score(NamedTuple):
    error: float
    lower: float  # of the 95% interval across subjects
    upper: float


class Ranking:
    """A method is judged at the largest forest size, unless it is shown to do better with fewer trees.

    Parameters
    ----------
    errors : DataFrame
        (subjects, (restriction, forest size)), scaled so that a column's mean is the overall error.
    weights : Series
        How much each subject counts in that error.
    chance : float
        The error of a constant guess.
    beat_shuffles : collection of str
        The methods that are shown to do better than with shuffled labels, at the largest size.

    Attributes
    ----------
    growth : dict
        By method and smaller size, the change in error from that size to the largest.
    sizes, scores : dict
        By method, where it is judged, and its error there.
    best_first : list of str
        The lowest error first.
    tests : dict
        By method and rival.
    """

    def __init__(
        self,
        errors: pd.DataFrame,
        weights: pd.Series,
        chance: float,
        beat_shuffles: Collection[str],
        methods: Mapping[str, Method],
        baseline: str,
        metric: Metric,
    ) -> None:
        self.largest = at_largest_size(errors.columns.get_level_values("forest_size"))
        self.weights, self.chance, self.beat_shuffles = weights[errors.index], chance, beat_shuffles
        self.metric = metric
        self.methods = {name: method for name, method in methods.items() if (name, self.largest) in errors}
        # A partial report may lack the baseline.
        self.baseline = baseline if baseline in self.methods else next(iter(self.methods))
        self.by_size = {
            name: pd.DataFrame(errors[name]).sort_index(axis=1).loc[:, : self.largest] for name in self.methods
        }

        self.growth = self._test_growth()
        self.sizes = {name: self._size_for(name) for name in self.methods}
        self.scores = {name: self.score(name, size) for name, size in self.sizes.items()}
        self.best_first = sorted(self.methods, key=lambda name: (round(self.scores[name].error, 12), name != baseline))
        self.tests = self._test_pairs()
        self.trends = {
            name: trend(pd.DataFrame(errors[name]))
            for name, method in self.methods.items()
            if method.uses_trees and errors[name].shape[1] > 1
        }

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
        errors = self.by_size[name][size] * self.weights.mean()
        return Score(*error_across_subjects(errors.to_numpy(), self.weights.to_numpy()))

    def worsens(self, name: str) -> bool:
        """Whether it is shown to get worse with more trees."""
        return self.sizes[name] < self.largest

    def beats(self, name: str, rival: str) -> bool:
        """A method that is at chance beats nothing, even where its rival is worse than chance."""
        return name != rival and self.tests[name, rival].shows_gain and self.beats_chance(name)

    def level_with(self, name: str) -> list[str]:
        """The methods that the data cannot tell from this one."""
        rivals = [rival for rival in self.best_first if rival != name]
        return [rival for rival in rivals if not self.beats(name, rival) and not self.tests[name, rival].shows_loss]

    def beats_chance(self, name: str) -> bool:
        """Whether it beats shuffled labels. Among enough subjects, that must not rest on a few of them."""
        _, _, upper = self.scores[name]
        if self.worsens(name):  # the shuffles tell only of its worst size
            return upper < self.chance
        return name in self.beat_shuffles and (upper < self.chance or not self.can_test)

    def enough_trees(self, name: str) -> int | None:
        return enough_trees(self.by_size[name])

    def pairs(self) -> pd.DataFrame:
        """Every pair's test, at the sizes where the two are judged. Those with the baseline come first."""
        names = sorted(self.methods, key=lambda name: name != self.baseline)
        rows = [
            (name, self.sizes[name], rival, *self.tests[name, rival], self.sizes[rival])
            for rival, name in combinations(names, 2)
        ]
        columns = ["restriction", "forest_size", "baseline", *Comparison._fields, "baseline_forest_size"]
        return pd.DataFrame(rows, columns=columns)

    @property
    def can_test(self) -> bool:
        return len(self.weights) >= FEWEST_SUBJECTS

    @property
    def own_forest(self) -> str | None:
        """The restriction whose forests borrow nothing, if there is one."""
        return next((name for name in [self.baseline, *self.methods] if self.methods[name].is_baseline), None)


def _test_sign(sign: pd.DataFrame) -> dict[tuple[str, str | None], Comparison]:
    """Each search against None, which is no sign at all, and against each search in which it is larger."""
    mildest_first = sign.mean().sort_values(kind="stable").index
    differences: dict[tuple[str, str | None], pd.Series] = {(name, None): sign[name] for name in mildest_first}
    for name, rival in combinations(mildest_first, 2):
        differences[name, rival] = sign[name] - sign[rival]
    return compare(differences)


class OverfitSign:
    """One sign of overfit, from a number for each subject and search."""

    def __init__(self, values: pd.DataFrame) -> None:
        self.values, self.tests = values, _test_sign(values)
        self.worst_first = [str(name) for name in values.mean().sort_values(kind="stable").index[::-1]]
        self.shown = [name for name in self.worst_first if self.tests[name, None].shows_loss]

    def eased_by(self, worst: str) -> list[str]:
        """The searches in which it is shown to be smaller."""
        milder = self.worst_first[self.worst_first.index(worst) + 1 :]
        return [name for name in milder if self.tests[name, worst].shows_gain]

    def is_gone_in(self, name: str) -> bool:
        """Failing to show a sign does not show that it is gone. Its whole interval must be small."""
        return estimate(self.values[name].to_numpy()).upper < NO_GAIN


def extra_optimism(ranking: Ranking, searches: list[str], optimism: pd.DataFrame) -> OverfitSign:
    """An own forest can be optimistic too, and that part is no fault of a search. `optimism` is an `Assessment`'s."""
    own = ranking.own_forest
    known = optimism[[name for name in searches if name in optimism]]
    return OverfitSign(known.sub(optimism[own], axis=0) if own in optimism else known.iloc[:, :0])


def rise_in_error(ranking: Ranking, searches: list[str], size: int) -> OverfitSign:
    tables = {name: ranking.by_size[name] for name in searches if size in ranking.by_size[name]}
    rises = pd.DataFrame({name: table[ranking.largest] - table[size] for name, table in tables.items()})
    return OverfitSign(rises)
