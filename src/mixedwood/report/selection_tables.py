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
RESULT, OPTIMISTIC = "nested", "paper"  # of the protocols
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
    rng = np.random.default_rng(0)
    is_second_class = segments.labels == segments.classes[1]
    # The unit that is drawn is a group, or a case if there are no groups.
    if len(segments.subjects):
        _, unit_of_case = np.unique(segments.subjects, return_inverse=True)
    else:
        unit_of_case = np.arange(len(segments.labels))
    has_first_class = np.bincount(unit_of_case, weights=~is_second_class) > 0
    has_second_class = np.bincount(unit_of_case, weights=is_second_class) > 0
    strata = [
        has_second_class & ~has_first_class,
        has_first_class & ~has_second_class,
        has_first_class & has_second_class,
    ]

    n_units = len(has_first_class)
    dtype = np.uint8 if n_units > 5000 else int  # to save memory on a large table
    counts = np.ones((1 + RESAMPLES, n_units), dtype)
    for in_stratum in strata:
        members = np.flatnonzero(in_stratum)
        if not len(members):
            continue
        for resample in counts[1:]:
            drawn = rng.integers(len(members), size=len(members))
            resample[members] = np.bincount(drawn, minlength=len(members))
    return counts[:, unit_of_case]


class Recalls(NamedTuple):
    """Each class's recall: on the data as it is, and then on each bootstrap resample."""

    first: np.ndarray  # (1 + resamples,)
    second: np.ndarray

    @classmethod
    def of(cls, cells: list[dict[str, Any]], counts: np.ndarray) -> "Recalls":
        cases = pd.concat(pd.DataFrame(cell["cases"]) for cell in cells)
        mean_credit = cases.groupby(["label", "row"])["credit"].mean()  # over the seeds
        recalls = []
        for label in (0, 1):
            credit = mean_credit.loc[label]
            times_drawn = counts[:, credit.index]
            # Unlike @, einsum does not first copy all the counts as floats.
            total_credit = np.einsum("rc,c->r", times_drawn, credit.to_numpy())
            with np.errstate(invalid="ignore"):  # with very few folds, a resample may miss every held-out case
                recalls.append(total_credit / times_drawn.sum(axis=1))
        return cls(*recalls)

    @property
    def accuracy(self) -> np.ndarray:
        return (self.first + self.second) / 2


def summarise_selection(study: Study, runs: Runs) -> pd.DataFrame:
    """A row for each table and protocol: its balanced accuracy and its gain over all features, with a 95% interval."""
    names = {name for name, _ in runs}
    counts = {name: resample_counts(study.selections[name]) for name in names}
    recalls = {(name, protocol): Recalls.of(cells, counts[name]) for (name, protocol), cells in runs.items()}
    rows = []
    for (name, protocol), recall in recalls.items():
        segments = study.selections[name]
        baseline = recalls.get((name, "all_features"))
        if baseline is None or protocol == "all_features":
            gain = np.full_like(recall.accuracy, np.nan)
        else:
            gain = recall.accuracy - baseline.accuracy
        lower, upper = pd.Series(gain[1:]).quantile([0.025, 0.975])
        rows.append(
            {
                "name": name,
                "protocol": protocol,
                "mean_accuracy": recall.accuracy[0],
                "se": np.nanstd(recall.accuracy[1:], ddof=1),
                "gain": gain[0],
                "gain_lower": lower,
                "gain_upper": upper,
                "class_1": segments.classes[0],
                "recall_1": recall.first[0],
                "class_2": segments.classes[1],
                "recall_2": recall.second[0],
                "seeds": len(runs[name, protocol]),
                "meaning": DESCRIPTIONS[protocol],
                "simulated": segments.simulated,
            }
        )
    return pd.DataFrame(rows)


def kept_features(study: Study, runs: Runs) -> pd.DataFrame:
    """Every feature that was kept, by the share of folds that kept it and then by its mean rank in them."""
    tables = []
    for (name, protocol), cells in runs.items():
        kept = pd.concat(pd.DataFrame(cell["features"]).astype({"column": int, "mean_rank": float}) for cell in cells)
        kept["ranks"] = kept["mean_rank"] * kept["folds"]
        sums = kept.groupby("column").sum(min_count=1)  # min_count keeps the ranks NaN where a protocol has none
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
