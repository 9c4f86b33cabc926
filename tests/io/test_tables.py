import re
import unicodedata

import numpy as np
import pytest
import samples

from mixedwood.data.validation import validate
from mixedwood.errors import InputError
from mixedwood.io.settings import Table
from mixedwood.io.tables.reading import read_table
from mixedwood.report.text.data_summary import describe_data
from mixedwood.study.config import Config
from mixedwood.study.study import Study

TABLE = samples.frame().replace({"s0": "01", "s1": "1", "s2": "Dvořák", "a": "NA", "b": "None"})
TABLE["f0"] = (TABLE["f0"] * 1000).round(-1)
CLEAN = TABLE.to_csv(index=False)
HEADER, FIRST, *REST = CLEAN.splitlines(keepends=True)
CLASSES = ["NA", "None", "c"]


def read(tmp_path, content, classes=CLASSES, name="table.csv", **options):
    path = tmp_path / name
    if callable(content):
        content(path)
    else:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(Table(table=path, **options), classes)


def assert_is_the_table(found):
    assert np.array_equal(found.features, TABLE.iloc[:, 3:].to_numpy())
    assert [name.lower() for name in found.feature_names] == list(TABLE)[3:]
    assert np.column_stack([found.subjects, found.labels, found.blocks]).tolist() == TABLE.iloc[:, :3].values.tolist()


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(CLEAN, id="clean"),
        pytest.param(TABLE.to_csv(index=False, sep=";", decimal=","), id="semicolons"),
        pytest.param(TABLE.to_csv(index=False, decimal=","), id="quoted decimal commas"),
        pytest.param(TABLE.to_csv(index=False, sep="\t"), id="tabs"),
        pytest.param("\ufeff" + CLEAN.replace("\n", "\r\n"), id="Windows"),
        pytest.param(CLEAN.replace("\n", "\r"), id="old Mac"),
        pytest.param("\n" + HEADER + "\n,,,,,,,\n  \n" + FIRST + "".join(REST) + "\n\n", id="empty rows"),
        pytest.param("EEG, by state\nstate,,,,,,,\n\n" + CLEAN, id="title"),
        pytest.param(HEADER.upper().replace(",", " , ") + CLEAN[len(HEADER) :].replace(",c,", ", C ,"), id="case"),
        pytest.param(CLEAN.replace(",c,", ",c.,", 1).replace(",c,", ",\uff43,", 1), id="period, full width"),
        pytest.param(unicodedata.normalize("NFD", CLEAN), id="decomposed accents"),
        pytest.param(TABLE.assign(f0=TABLE["f0"].map("{:.3E}".format)).to_csv(index=False), id="exponents"),
        pytest.param(TABLE.to_csv(), id="pandas index"),
        pytest.param(TABLE.to_csv(index_label="Unnamed: 0"), id="index saved twice"),
        pytest.param(TABLE.to_csv(index_label="X"), id="index through R"),
        pytest.param(TABLE.to_csv(index_label=False), id="R's write.table"),
        pytest.param(CLEAN.replace("\n", ",\n"), id="trailing commas"),
    ],
)
def test_a_table_as_people_save_it_is_the_clean_one(tmp_path, content):
    assert_is_the_table(read(tmp_path, content))


def test_workbooks_and_parquet_are_the_same_table(tmp_path):
    typed = TABLE.astype({"block": int})
    assert_is_the_table(read(tmp_path, lambda path: typed.to_excel(path, startrow=2, startcol=1), name="t.xlsx"))
    assert_is_the_table(
        read(tmp_path, lambda path: typed.astype({"state": "category"}).to_parquet(path, index=True), name="t.parquet")
    )


def with_cell(column, value, row=4):
    table = TABLE.astype(object)
    table.loc[row, column] = value
    return table.to_csv(index=False)


@pytest.mark.parametrize(
    "content, message",
    [
        (with_cell("f2", ""), "table.csv, row 6, column 'f2': the value is missing"),
        ("Title\n\n" + with_cell("f2", "").replace("\n", "\n \n", 1), "row 9, column 'f2'"),
        (with_cell("f2", "NaN"), "row 6, column 'f2': 'NaN' is missing or infinite"),
        (with_cell("f2", "-inf"), "row 6, column 'f2': '-inf' is missing or infinite"),
        (with_cell("f1", "n/a"), "row 6, column 'f1': 'n/a' is not a number"),
        (with_cell("f1", "1,200"), "row 6, column 'f1': '1,200' has a comma, but other numbers have a decimal point"),
        ('subject,state,f\ns,a,"1,200"\ns,b,900', "row 2, column 'f': the comma in '1,200' could mark decimals"),
        (with_cell("subject", " "), "row 6, column 'subject': the value is missing"),
        (with_cell("state", ""), "row 6, column 'state': the value is missing"),
        (CLEAN.replace("f3", "F1"), "columns 5 and 7 of the header are duplicates"),
        (CLEAN.replace("f3", ""), "column 7 has values but no name"),
        (CLEAN.replace("state", "states"), "has no column 'state'. Did you mean 'states'?"),
        (CLEAN[:-20], "row 35: 6 cells under 8 columns"),
        ("", "table.csv is empty"),
        (HEADER + "\n", "table.csv is empty"),
        (CLEAN.encode("cp1250"), "table.csv: its encoding is not UTF-8"),
        (CLEAN.encode("utf-16"), "table.csv: its encoding is not UTF-8"),
        ((CLEAN + FIRST * 999).encode() + FIRST.replace("01", "ř").encode("cp1250"), "its encoding is not UTF-8"),
        ("subject,state\ns,a\n", "has no feature columns"),
    ],
    ids=lambda value: value[-30:] if isinstance(value, str) else "bytes",
)
def test_a_fault_is_named_with_its_place(tmp_path, content, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(tmp_path, content)


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet"])
def test_a_damaged_file_is_named(tmp_path, name):
    with pytest.raises(InputError, match=f"Cannot read .*{name}"):
        read(tmp_path, CLEAN, name=name)


def test_letter_case_separates_classes_only_when_the_config_names_both(tmp_path):
    content = "subject,state,f\ns,rem,1\ns,REM,2\ns,REM,3\ns,w,4\n"
    assert read(tmp_path, content, []).labels.tolist() == ["REM", "REM", "REM", "w"]
    assert read(tmp_path, content, ["rem", "REM"]).labels.tolist() == ["rem", "REM", "REM", "w"]
    with pytest.raises(InputError, match="row 6, column 'state': 'Rem' could be any of 'REM', 'rem'"):
        read(tmp_path, content + "s,Rem,5", ["rem", "REM"])


def test_the_block_column_is_never_a_feature(tmp_path):
    ignored = read(tmp_path, CLEAN, ignore=["Block", "f4"])
    assert ignored.feature_names.tolist() == ["f0", "f1", "f2", "f3"] and not len(ignored.blocks)
    with pytest.raises(InputError, match="has no column 'night'"):
        read(tmp_path, CLEAN, block="night")


def with_counter(name, keys):
    table = TABLE.sort_values(["subject", "state"])
    return table.assign(**{name: table.groupby(keys).cumcount()})


@pytest.mark.parametrize("name", ["index", "X", "level_1", "Row", "idx"])
@pytest.mark.parametrize("keys", [["subject"], ["state"], ["subject", "state"], ["subject", "block"]], ids=str)
def test_a_counter_that_restarts_is_no_feature(tmp_path, name, keys):
    table = with_counter(name, keys)
    found = read(tmp_path, table.to_csv(index=False))
    assert found.digest == read(tmp_path, table.drop(columns=name).to_csv(index=False)).digest
    assert found.notes == (f"The column {name!r} is a row index, and is not used.",)


@pytest.mark.parametrize(
    "table",
    [
        pytest.param(with_counter("index", ["subject"]).sample(frac=1, random_state=0), id="shuffled"),
        pytest.param(with_counter("index", ["subject"]).iloc[::2], id="rows deleted"),
        pytest.param(TABLE.assign(index=np.arange(len(TABLE)) % 7), id="restarts with files"),
    ],
)
def test_a_disturbed_counter_is_no_feature(tmp_path, table):
    assert "index" not in read(tmp_path, table.to_csv(index=False)).feature_names


@pytest.mark.parametrize("highest", [2, 5, 1000])
def test_a_whole_numbered_feature_named_x_is_kept_though_each_row_is_a_block(tmp_path, highest):
    values = np.random.default_rng(0).integers(highest, size=len(TABLE))
    assert "x" in read(tmp_path, TABLE.assign(x=values, block=range(len(TABLE))).to_csv(index=False)).feature_names


def test_the_summary_lists_suspects_and_odd_subjects(tmp_path):
    table = samples.frame(sizes=(12, 12, 12, 7)).assign(flat=1)
    table["state"] = list("abc" * 4 + "c" * 12 + "a" * 12 + "aabaaaa")
    table.loc[[1, 10], "f0":"f4"] = 0.5
    grid = {"forest_sizes": [5], "seeds": 1, "restrictions": {"own": {"strategy": "individual"}}}

    def summary(table):
        table.to_csv(tmp_path / "t.csv")
        config = {"data": {"table": tmp_path / "t.csv"}, "problems": {"ab": ["a", "b"]}, **grid}
        return describe_data(Study(validate(Config, config)))

    text = summary(table)
    assert re.search(r"s0 +4 +4 +4 +3\n", text)
    for expected in [
        "Column 1 has no name",
        "Constant columns: 'flat'",
        "Rows that are copies of another: 1",
        "left out, having none of its classes: 's1'",
        "kept, though without 'b': 's2'",
        "under 10 cases: 's0', 's3'",
        "holding out block 0 of 's3' takes all their 'b'",
    ]:
        assert expected in text
    assert "only count rows: 'epoch'" in summary(table.assign(epoch=table.groupby("subject").cumcount()))


@pytest.mark.parametrize("cells", ['"1,009.5","2,000",3.5', '"1.009,5","2.000","3,5"'])
def test_a_number_with_both_marks_settles_the_thousands(tmp_path, cells):
    (tmp_path / "t.csv").write_text(f"subject,state,f,g,h\ns,a,{cells}\n")
    assert read_table(Table(table=tmp_path / "t.csv")).features.tolist() == [[1009.5, 2000, 3.5]]
