"""The signs that a search for donors overfits, and their tests across subjects."""

from itertools import combinations

import pandas as pd

from mixedwood.evaluation.standing import Standing
from mixedwood.evaluation.statistics import NO_GAIN, Comparison, compare, estimate


def _test_symptom(symptom: pd.DataFrame) -> dict[tuple[str, str | None], Comparison]:
    """Each search against None, which is no symptom at all, and against each search in which it is larger."""
    mildest_first = symptom.mean().sort_values(kind="stable").index
    differences: dict[tuple[str, str | None], pd.Series] = {(name, None): symptom[name] for name in mildest_first}
    for name, rival in combinations(mildest_first, 2):
        differences[name, rival] = symptom[name] - symptom[rival]
    return compare(differences)


class Symptom:
    """One sign of overfit, from a number for each subject and search."""

    def __init__(self, what: str, values: pd.DataFrame) -> None:
        self.what, self.values, self.tests = what, values, _test_symptom(values)
        self.worst_first = [str(name) for name in values.mean().sort_values(kind="stable").index[::-1]]
        self.shown = [name for name in self.worst_first if self.tests[name, None].shows_loss]

    def eased_by(self, worst: str) -> list[str]:
        """The searches in which it is shown to be smaller."""
        milder = self.worst_first[self.worst_first.index(worst) + 1 :]
        return [name for name in milder if self.tests[name, worst].shows_gain]

    def is_gone_in(self, name: str) -> bool:
        """Failing to show a symptom does not show that it is gone. Its whole interval must be small."""
        return estimate(self.values[name].to_numpy()).upper < NO_GAIN


def extra_optimism(standing: Standing, searches: list[str], optimism: pd.DataFrame) -> Symptom:
    """An own forest can be optimistic too, and that part is no fault of a search. `optimism` is an `Assessment`'s."""
    own = standing.own_forest
    known = optimism[[name for name in searches if name in optimism]]
    return Symptom("extra optimism", known.sub(optimism[own], axis=0) if own in optimism else known.iloc[:, :0])


def rise_in_error(standing: Standing, searches: list[str], size: int) -> Symptom:
    tables = {name: standing.by_size[name] for name in searches if size in standing.by_size[name]}
    rises = pd.DataFrame({name: table[standing.largest] - table[size] for name, table in tables.items()})
    return Symptom(f"rise in error from {size:,} to {standing.largest:,} trees", rises)
