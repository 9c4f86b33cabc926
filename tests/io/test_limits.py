"""Each limit of docs/data.md at its edge, in each format."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from raw_files import ONE_FILE, read, write_edf

from mixedwood.data.segments import LIMITS
from mixedwood.errors import InputError
from mixedwood.io.settings import Table
from mixedwood.io.tables.formats import read_sheet
from mixedwood.io.tables.reading import read_table


def write(path, rows=6, features=3, subjects=2, classes=2):
    """With every kind of column that is no feature."""
    count = np.arange(rows)
    columns = {"Unnamed: 0": count, "index": count, "subject": count % subjects, "state": count % classes}
    columns |= {"block": count % 2, "remark": count}
    values = np.random.default_rng(0).random((features, rows))
    columns |= {f"f{at}": column for at, column in enumerate(values)}
    if path.suffix == ".parquet":
        pyarrow.parquet.write_table(pa.table(columns), path)
    elif path.suffix == ".xlsx":
        pd.DataFrame(columns).to_excel(path, index=False)
    else:
        delimiter = "\t" if path.suffix == ".tsv" else ","
        lines = [columns, *zip(*(column.tolist() for column in columns.values()), strict=True)]
        path.write_text("".join(delimiter.join(map(str, line)) + "\n" for line in lines))
    return Table(table=path, ignore=["remark"])


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet"])
@pytest.mark.parametrize("what", LIMITS)
def test_a_table_at_a_limit_is_read_and_one_past_it_is_refused(tmp_path, monkeypatch, suffix, what):
    data = write(tmp_path / f"t.{suffix}")
    sizes = {"rows": 6, "features": 3, "values": 18, "subjects": 2, "classes": 2, "bytes": data.table.stat().st_size}
    monkeypatch.setitem(LIMITS, what, sizes[what])
    assert read_table(data).features.shape == (6, 3)
    monkeypatch.setitem(LIMITS, what, sizes[what] - 1)
    with pytest.raises(InputError, match=f"has {sizes[what]:,} {what}; the limit is"):
        read_table(data)


# A workbook has room for 16,384 columns.
@pytest.mark.parametrize("suffix, most", [("csv", 50_000), ("tsv", 50_000), ("parquet", 50_000), ("xlsx", 16_384 - 6)])
@pytest.mark.slow
def test_the_widest_table_is_read(tmp_path, suffix, most):
    assert read_table(write(tmp_path / f"t.{suffix}", rows=3, features=most)).features.shape == (3, most)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.slow
def test_one_feature_too_many_is_refused_from_the_header_alone(tmp_path, monkeypatch, suffix):
    data = write(tmp_path / f"t.{suffix}", rows=3, features=50_001)
    monkeypatch.delattr("pyarrow.csv.read_csv")
    monkeypatch.delattr("pyarrow.parquet.ParquetFile.read")
    with pytest.raises(InputError, match="has 50,001 features; the limit is 50,000"):
        read_table(data)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.slow
def test_the_longest_table_is_read_with_the_most_subjects_and_classes(tmp_path, suffix):
    data = write(tmp_path / f"t.{suffix}", rows=500_000, features=1, subjects=1000, classes=256)
    assert read_table(data).features.shape == (500_000, 1)


def test_a_table_to_predict_is_limited_by_the_features_that_are_asked_for(tmp_path, monkeypatch):
    monkeypatch.setitem(LIMITS, "features", 2)
    assert read_sheet(write(tmp_path / "t.csv").table, "f0").numbers(["f0", "f1"]).shape == (6, 2)


@pytest.mark.parametrize(
    "what, size", [("rows", 8), ("features", 62), ("values", 496), ("subjects", 1), ("classes", 1)]
)
def test_recordings_have_the_same_limits(tmp_path, monkeypatch, what, size):
    monkeypatch.chdir(tmp_path)
    write_edf()
    monkeypatch.setitem(LIMITS, what, size)
    assert read(ONE_FILE).features.shape == (8, 62)
    monkeypatch.setitem(LIMITS, what, size - 1)
    with pytest.raises(InputError, match=f"The recordings has {size} {what}"):
        read(ONE_FILE)
