"""From the cells of feature selection to tables."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from mixedwood.evaluation.bootstrap import accuracies
from mixedwood.selection.options import DESCRIPTIONS
from mixedwood.study.cells import SelectionCell
from mixedwood.study.study import Study

COLUMNS = ["name", "protocol", "mean_accuracy", "se", "gain", "gain_lower", "gain_upper"]
COLUMNS += ["class_1", "recall_1", "class_2", "recall_2", "seeds", "meaning", "simulated"]
Runs = dict[tuple[str, str], list[dict[str, Any]]]  # by name and protocol, a cell for each seed


def read_runs(study: Study, cells: Mapping[SelectionCell, Path]) -> Runs:
    runs = defaultdict(list)
    for cell, path in cells.items():
        runs[cell.name, cell.protocol].append(study.read(cell, path))
    return runs


def summarise_selection(study: Study, runs: Runs) -> pd.DataFrame:
    """A row for each table and protocol: its balanced accuracy and its gain over all features, with a 95% interval."""
    rows = []
    for name in dict.fromkeys(name for name, _ in runs):
        segments = study.selections[name]
        cells = {protocol: some for (table, protocol), some in runs.items() if table == name}
        for protocol, accuracy in accuracies(segments, cells).items():
            classes = {"class_1": segments.classes[0], "class_2": segments.classes[1]}
            about = {"seeds": len(cells[protocol]), "meaning": DESCRIPTIONS[protocol], "simulated": segments.simulated}
            rows.append({"name": name, "protocol": protocol} | accuracy._asdict() | classes | about)
    return pd.DataFrame(rows, columns=COLUMNS)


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
