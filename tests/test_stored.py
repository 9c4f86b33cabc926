"""Files as earlier releases wrote them, from simulated data. Never regenerate these: add a folder for a new format."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from mixedwood.cli import main
from mixedwood.study.cells import read_cell
from studies import Folder

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("name", ["individual", "global", "all_others", "fixed", "F2", "stepwise", "blend"])
def test_a_format_1_model_predicts_as_it_did(name, tmp_path):
    folder, output = STORED / "1", tmp_path / "predictions.csv"
    main(["predict", f"{folder}/{name}.npz", f"{folder}/simulated.csv", "-o", str(output)])
    assert output.read_text() == (folder / f"{name}.csv").read_text()


@pytest.mark.parametrize("expected", sorted(STORED.glob("2/*_*.csv")), ids=lambda file: file.stem)
def test_a_format_2_model_predicts_as_it_did(expected, tmp_path):
    name, output = expected.stem.removesuffix("_newcomer"), tmp_path / "predictions.csv"
    table, whose = name.split("_")[0], [] if name == expected.stem else ["--subject", "new"]
    main(["predict", f"{STORED}/2/{name}.npz", f"{STORED}/2/{table}.csv", "-o", str(output), *whose])
    pd.testing.assert_frame_equal(pd.read_csv(output), pd.read_csv(expected), rtol=1e-9)


@pytest.mark.parametrize("name", ["forest", "selection"])
def test_format_1_cells_open_whole(name):
    path = STORED / f"1/{name}.json"
    assert read_cell(path) == json.loads(path.read_bytes())


@pytest.mark.slow
def test_a_study_that_the_first_release_finished_is_complete_and_would_get_the_same_numbers(tmp_path):
    study = Folder(STORED / "1/study").copy(tmp_path / "study")
    shutil.copy(STORED / "1/simulated.csv", study.path)
    (study.path / ".snakemake").mkdir()
    (study.path / "snakemake-metadata").rename(study.path / ".snakemake/metadata")

    def numbers():
        cells = study.contents() | study.contents("selection")
        return {name: json.loads(content) | {"versions": None} for name, content in cells.items()}

    cells, tables = numbers(), {file.stem: pd.read_csv(file) for file in study.path.glob("results/tables/*.csv")}
    assert len(cells) == 17 and study.cells_to_run() == 0
    assert "Rule: cell" not in study.snakemake("--forcerun", "results")
    # The tests have gained power since, and their intervals are no longer corrected.
    tables["comparisons"] = tables["comparisons"].drop(columns=["lower", "upper", "p_value"])
    for name, table in tables.items():
        pd.testing.assert_frame_equal(study.table(name)[list(table)], table)
    assert "Nothing to be done" in study.snakemake()

    assert len(study.computed("--forceall")) == 14 and numbers() == cells
