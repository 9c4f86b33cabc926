"""Files as earlier releases wrote them, from simulated data. Never regenerate these: add a folder for a new format."""

from pathlib import Path

import pandas as pd
import pytest
from mixedwood.cells import read_cell

from mixedwood.cli import main

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("name", ["F2", "blend"])
def test_a_format_1_model_predicts_as_it_did(name, tmp_path):
    folder, output = STORED / "1", tmp_path / "predictions.csv"
    main(["predict", f"{folder}/{name}.npz", f"{folder}/simulated.csv", "-o", str(output)])
    pd.testing.assert_frame_equal(pd.read_csv(output), pd.read_csv(folder / f"{name}.csv"))


def test_format_1_cells_open_whole():
    forest, selection = (read_cell(STORED / f"1/{name}.json") for name in ("forest", "selection"))
    cases = pd.DataFrame(forest["cases"]).join(pd.DataFrame(forest["folds"]), on="fold")
    wrong = cases["label"] != cases["predicted"]
    assert wrong.groupby(cases["subject"]).sum().tolist() == forest["subjects"]["errors"]
    assert (wrong.mean(), cases["alpha"].mean()) == pytest.approx([forest["totals"][key] for key in ("error", "alpha")])
    accuracy = pd.DataFrame(selection["cases"]).groupby("label")["credit"].mean().mean()
    assert accuracy == pytest.approx(selection["accuracy_by_size"][-1])
