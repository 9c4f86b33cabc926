"""From the forests' cell files to tables."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mixedwood.study.cells import ForestCell
from mixedwood.study.study import Study

SETTING = ["problem", "restriction", "forest_size"]
MEASURES = ["error", "inner_error", "optimism", "brier", "alpha", "donors", "tied"]
Setting = tuple[str, str, int]


def _software(content: dict[str, Any]) -> str:
    return ", ".join(f"{name} {version}" for name, version in content["versions"].items())


def _places(study: Study) -> dict[tuple[str, str, int, int | None], ForestCell]:
    """The cell behind each problem, restriction, forest size and seed. A method that draws nothing has no seed."""
    places = {}
    for place in study.grid:
        seed = int(place.seed) if study.config.restrictions[place.restriction].uses_seed else None
        places[place.problem, place.restriction, int(place.forest_size), seed] = study.cell_for(place)
    return places


class CellTotals:
    """What the tables need from these cells. One with no trees stands at every size."""

    def __init__(self, study: Study, cells: Mapping[ForestCell, Path]) -> None:
        self.confusion: dict[Setting, np.ndarray] = {}  # (true, predicted) cases, summed over seeds
        self.lending: dict[Setting, list[np.ndarray]] = defaultdict(list)  # each seed's recipients, donors and cases
        software = {}
        subjects: dict[str, list] = {"name": [], "cases": [], "errors": []}
        places, measures, subject_counts = [], [], []
        for place, cell in _places(study).items():
            if cell not in cells:
                continue
            content = study.read(cell, cells[cell], skip=("folds", "cases"))
            totals, software[cell] = content["totals"], _software(content)
            for name, column in subjects.items():
                column += content["subjects"][name]
            subject_counts.append(len(content["subjects"]["name"]))
            places.append(place)
            measures.append([totals[name] for name in MEASURES])
            setting = place[:3]
            self.confusion[setting] = self.confusion.get(setting, 0) + np.array(totals["confusion"])
            self.lending[setting].append(np.array(totals["lending"], np.int32))

        self.versions = Counter(software.values())
        table = pd.DataFrame(places, columns=[*SETTING, "seed"]).astype({"seed": "Int64"})
        self.measures = table.join(pd.DataFrame(measures, columns=MEASURES, dtype=float))
        self.subjects = table.loc[table.index.repeat(subject_counts)].reset_index(drop=True)
        self.subjects = self.subjects.assign(**subjects).rename(columns={"name": "subject"})

    def mean(self, measure: str) -> pd.DataFrame:
        """The mean and its SE over seeds, for each setting. One seed, or none, gives no SE."""
        table = self.measures.groupby(SETTING, sort=False).agg(
            seeds=("seed", "count"), mean=(measure, "mean"), se=(measure, "sem")
        )
        table["seeds"] = table["seeds"].astype("Int64").where(table["seeds"] > 0)
        return table.reset_index()

    def summary(self) -> pd.DataFrame:
        table = self.mean("error").rename(columns={"mean": "mean_error"})
        return table.assign(lower=table["mean_error"] - 2 * table["se"], upper=table["mean_error"] + 2 * table["se"])

    def overfit(self) -> pd.DataFrame:
        return self.measures.groupby(SETTING, sort=False)[MEASURES].mean().reset_index()
