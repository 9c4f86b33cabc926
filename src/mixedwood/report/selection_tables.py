"""From the cells of feature selection to tables."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mixedwood.data.segments import Segments
from mixedwood.selection.options import DESCRIPTIONS
from mixedwood.study.cells import SelectionCell
from mixedwood.study.study import Study

RESAMPLES = 2000
Runs = dict[tuple[str, str], list[dict[str, Any]]]  # by name and protocol, a cell for each seed


def read_runs(study: Study, cells: Mapping[SelectionCell, Path]) -> Runs:
    runs = defaultdict(list)
    for cell, path in cells.items():
        runs[cell.name, cell.protocol].append(study.read(cell, path))
    return runs


def resample_counts(segments: Segments) -> np.ndarray:
    """(1 + resamples, cases): the data as it is, then how often each bootstrap draws each case.

    Groups are drawn whole, each from among the groups that have the same classes.
    """
    rng, second = np.random.default_rng(0), segments.labels == segments.classes[1]
    units = np.unique(segments.subjects, return_inverse=True)[1] if len(segments.subjects) else np.arange(len(second))
    kinds = (np.bincount(units, second) > 0) + 2 * (np.bincount(units, ~second) > 0)
    counts = np.ones((1 + RESAMPLES, len(kinds)), np.uint8 if len(kinds) > 5000 else int)
    for members in (np.flatnonzero(kinds == kind) for kind in np.unique(kinds)):
        for row in counts[1:]:
            row[members] = np.bincount(rng.integers(len(members), size=len(members)), minlength=len(members))
    return counts[:, units]


class Recalls(NamedTuple):
    first: np.ndarray  # (1 + resamples,)
    second: np.ndarray

    @classmethod
    def of(cls, cells: list[dict[str, Any]], counts: np.ndarray) -> "Recalls":
        cases = pd.concat(pd.DataFrame(cell["cases"]) for cell in cells).groupby(["label", "row"])["credit"].mean()
        drawn = [(counts[:, cases.loc[label].index], cases.loc[label].to_numpy()) for label in (0, 1)]
        with np.errstate(invalid="ignore"):  # with very few folds, a resample may miss every held-out case
            return cls(*(np.einsum("rc,c->r", times, credit) / times.sum(axis=1) for times, credit in drawn))

    @property
    def accuracy(self) -> np.ndarray:
        return (self.first + self.second) / 2


def summarise_selection(study: Study, runs: Runs) -> pd.DataFrame:
    counts = {name: resample_counts(study.selections[name]) for name in {name for name, _ in runs}}
    recalls = {(name, protocol): Recalls.of(cells, counts[name]) for (name, protocol), cells in runs.items()}
    rows = []
    for (name, protocol), one in recalls.items():
        segments, baseline = study.selections[name], recalls.get((name, "all_features"))
        gain = one.accuracy - baseline.accuracy if baseline and protocol != "all_features" else one.accuracy * np.nan
        lower, upper = pd.Series(gain[1:]).quantile([0.025, 0.975])
        rows.append(
            {
                "name": name,
                "protocol": protocol,
                "mean_accuracy": one.accuracy[0],
                "se": np.nanstd(one.accuracy[1:], ddof=1),
            }
            | {"gain": gain[0], "gain_lower": lower, "gain_upper": upper}
            | {"class_1": segments.classes[0], "recall_1": one.first[0]}
            | {"class_2": segments.classes[1], "recall_2": one.second[0]}
            | {"seeds": len(runs[name, protocol]), "meaning": DESCRIPTIONS[protocol], "simulated": segments.simulated}
        )
    return pd.DataFrame(rows)


def kept_features(study: Study, runs: Runs) -> pd.DataFrame:
    """Every feature that was kept, by the share of folds that kept it and then by its mean rank in them."""
    tables = []
    for (name, protocol), cells in runs.items():
        kept = pd.concat(pd.DataFrame(cell["features"]).astype({"column": int, "mean_rank": float}) for cell in cells)
        sums = kept.assign(ranks=kept["mean_rank"] * kept["folds"]).groupby("column").sum(min_count=1)
        table = pd.DataFrame(
            {
                "name": name,
                "protocol": protocol,
                "feature": study.selections[name].feature_names[sums.index],
                "share_of_folds": sums["folds"] / sum(cell["folds"] for cell in cells),
                "mean_rank": sums["ranks"] / sums["folds"],
                "simulated": study.selections[name].simulated,
            }
        )
        tables.append(table.sort_values(["share_of_folds", "mean_rank"], ascending=[False, True], kind="stable"))
    return pd.concat(tables, ignore_index=True).query("protocol != 'all_features'")
