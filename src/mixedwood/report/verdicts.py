"""Each problem's findings, in plain words."""

from typing import Any

import pandas as pd

from mixedwood.evaluation.statistics import LEVEL, NO_GAIN, at_largest_size, enough_trees, estimate
from mixedwood.study.study import Study


def _evidence(test: Any) -> str:
    change = f"{100 * test.difference:+.1f} points"
    if pd.isna(test.p_value):
        return f"{change}, but one subject allows no test"
    excludes_zero = test.lower * test.upper > 0
    doubt = (
        ", which may be chance among so many tests and so few people" if excludes_zero and test.p_value >= LEVEL else ""
    )
    return (
        f"{change}, interval {100 * test.lower:+.1f} to {100 * test.upper:+.1f}; "
        f"better for {test.better} and worse for {test.worse} of the subjects{doubt}"
    )


def _advice(errors: pd.Series, tests: pd.DataFrame, baseline: str, rival: str) -> tuple[str, list[str]]:
    """The restriction to use, and why."""
    if tests.empty:
        return str(errors.idxmin()), [f"There is nothing to compare with {rival}."]
    ranked = tests.sort_values("difference", kind="stable")
    clear = ranked[ranked["p_value"] < LEVEL]
    winners, losers = clear[clear["difference"] < 0], clear[clear["difference"] > 0]
    best = next(ranked.itertuples())
    if len(winners) and winners.index[0] == ranked.index[0]:
        lines = [f"{best.restriction} beats {rival}: {_evidence(best)}."]
    elif len(losers) < len(ranked):
        best = next(ranked.drop(losers.index).itertuples())
        lines = [f"The data cannot tell whether {best.restriction} is better than {rival}: {_evidence(best)}."]
    else:
        lines = []
    others = [name for name in winners["restriction"] if name != best.restriction]
    if others:
        too = " too" if len(others) < len(winners) else ""
        lines.append(f"Clearly better than {rival}{too}: {', '.join(others)}.")
    if len(losers):
        lines.append(f"Clearly worse than {rival}: {', '.join(losers['restriction'])}.")
    return (winners["restriction"].iloc[0] if len(winners) else baseline), lines


def _size_advice(name: str, by_size: pd.DataFrame) -> str:
    sizes = sorted(by_size.columns)
    if len(sizes) == 1:
        return "With one forest size, the data cannot tell how many trees are enough."
    if size := enough_trees(by_size):
        return (
            f"For {name}, {size:,} trees are enough: no larger forest tried gains as much as {100 * NO_GAIN:g} point."
        )
    if estimate((by_size[sizes[-1]] - by_size[sizes[-2]]).to_numpy()).upper < 0:
        return f"{name} still improves from {sizes[-2]:,} to {sizes[-1]:,} trees. Try larger forests."
    return f"The data cannot tell how many trees are enough for {name}. More seeds or larger forests may settle it."


def verdict(study: Study, errors: pd.DataFrame, tests: pd.DataFrame) -> list[str]:
    """A headline, then its grounds. `errors` and `tests` are one problem's contributions and comparisons."""
    baseline = study.baseline
    individual = study.config.restrictions[baseline].is_baseline
    rival = "the individual forests" if individual else baseline
    size, table = at_largest_size(errors)
    overall = table.mean()
    choice, grounds = _advice(overall, tests, baseline, rival)
    if tests.empty:
        headline = "No comparison yet."
    else:
        headline = f"Nothing is shown to beat {rival}." if choice == baseline else f"Use {choice}."
    lowest = f"With {size:,} trees, {overall.idxmin()} had the lowest error, {overall.min():.1%}."
    if baseline in overall and overall.idxmin() != baseline:
        lowest += f" That of {rival} was {overall[baseline]:.1%}."
    if study.splitter.leaves_own_cases and not any(method.is_baseline for method in study.methods.values()):
        grounds.append("To learn whether borrowing helps, add a restriction with the strategy individual.")
    if study.config.restrictions[choice].uses_trees:
        grounds.append(_size_advice(choice, pd.DataFrame(errors[choice])))
    return [headline, lowest, *grounds]
