"""From the forests' cell files to tables."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from mixedwood.study.cells import ForestCell
from mixedwood.study.study import Study

SETTING = ["problem", "restriction", "forest_size"]
MEASURES = ["error", "inner_error", "optimism", "brier", "alpha", "donors", "tied"]
Setting = tuple[str, str, int]


def caption(study: Study) -> str:
    """What every page and figure must say about its numbers."""
    source = "Simulated data" if study.config.data is None else f"Data: {study.config.data.source.name}"
    return f"{source}. One {study.hold_out} held out at a time."


class Gathered:
    """What the tables need from these cells, each of which is read once."""

    def __init__(self, study: Study, cells: Mapping[ForestCell, Path]) -> None:
        self.confusion: dict[Setting, np.ndarray] = {}  # (true, predicted) cases, summed over seeds
        self.lending: dict[Setting, list[np.ndarray]] = defaultdict(list)  # each seed's recipients, donors and cases
        self.versions: Counter[str] = Counter()
        subjects: dict[str, list] = {"name": [], "cases": [], "errors": []}
        measures, sizes = [], []
        for cell, path in cells.items():
            content = study.read(cell, path, skip=("folds", "cases"))
            totals, setting = content["totals"], (cell.problem, cell.restriction, int(cell.forest_size))
            for name, column in subjects.items():
                column += content["subjects"][name]
            sizes.append(len(content["subjects"]["name"]))
            measures.append([totals[name] for name in MEASURES])
            self.confusion[setting] = self.confusion.get(setting, 0) + np.array(totals["confusion"])
            self.lending[setting].append(np.array(totals["lending"], np.int32))
            self.versions[", ".join(map(" ".join, content["versions"].items()))] += 1
        places = pd.DataFrame(list(cells))[[*SETTING, "seed"]]
        self.subjects = places.loc[places.index.repeat(sizes)].assign(**subjects).rename(columns={"name": "subject"})
        self.subjects.index = pd.RangeIndex(sum(sizes))
        self.measures = places.join(pd.DataFrame(measures, columns=MEASURES, dtype=float))

    def mean(self, measure: str) -> pd.DataFrame:
        """The mean and its SE over seeds, for each setting. One seed gives no SE."""
        return (
            self.measures.groupby(SETTING, sort=False)[measure].agg(seeds="size", mean="mean", se="sem").reset_index()
        )

    def summary(self) -> pd.DataFrame:
        table = self.mean("error").rename(columns={"mean": "mean_error"})
        return table.assign(lower=table["mean_error"] - 2 * table["se"], upper=table["mean_error"] + 2 * table["se"])

    def overfit(self) -> pd.DataFrame:
        return self.measures.groupby(SETTING, sort=False)[MEASURES].mean().reset_index()


def readable(summary: pd.DataFrame) -> pd.DataFrame:
    """A row for each problem and forest size, and a column for each restriction."""
    margins = summary["se"].map(lambda se: "" if pd.isna(se) else f" ± {2 * se:.3f}")
    cells = summary.assign(text=summary["mean_error"].map("{:.3f}".format) + margins)
    wide = cells.pivot_table("text", ["problem", "forest_size"], "restriction", "first", "", sort=False)
    return wide.reset_index(allow_duplicates=True)
