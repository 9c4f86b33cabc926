import json
import re
from dataclasses import fields

import pytest
import samples
import yaml

from mixedwood.errors import InputError
from mixedwood.io.settings import Dask, Recordings, Table
from mixedwood.strategies.base.method import METHODS
from mixedwood.study import config
from mixedwood.study.config import Config, read_config
from mixedwood.study.study import Study
from studies import ROOT, SMALL


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    samples.frame().replace({"s0": "01", "s1": "1", "a": "no"}).to_csv("segments.csv", index=False)
    return tmp_path


def study(folder, text):
    rest = {key: value for key, value in SMALL.items() if f"\n{key}:" not in f"\n{text}"}
    (folder / "config.yaml").write_text(yaml.safe_dump(rest) + text)
    return Study(read_config())


@pytest.mark.parametrize(
    "text, message",
    [
        ("forest_size: [5]", "config.yaml: unknown key 'forest_size'. Did you mean 'forest_sizes'?"),
        ("data: {table: segments.csv, labels: x}", "data: unknown key 'labels'. Did you mean 'label'?"),
        ("data: {recording: m.csv}", "data: unknown key 'recording'. Did you mean 'recordings'?"),
        ("data: {table: gone.csv}", "The file gone.csv does not exist."),
        ("data:", "'data' has no value"),
        ("problems: {p: [b, cc]}", "problems.p: unknown class 'cc'. Did you mean 'c'?"),
        ("problems: {p: [b, b]}", "problems.p: 'b' is listed twice."),
        ("problems: {p: [b]}", "problems.p: List should have at least 2 items"),
        ("problems: {../up: [b, c]}", "the name '../up' cannot be part of a path"),
        ("problems: {p: [b, c], P: [b, c]}", "differ only in letter case"),
        ("restrictions: {a/b: {strategy: individual}}", "the name 'a/b' cannot be part of a path"),
        (
            "restrictions: {f: {strategy: fixed, donors: [s22]}}",
            "restrictions.f: unknown donor 's22'. Did you mean 's2'?",
        ),
        ("restrictions: {f: {strategy: fixed}}", "restrictions.f: donors: this key is required."),
        ("restrictions: {f: {strategy: rank}}", "unknown strategy 'rank'. Did you mean 'ranked'?"),
        ("restrictions: {f: {strateg: ranked}}", "Did you mean 'strategy'?"),
        (
            "restrictions: {f: {strategy: individual, max_donors: 2}}",
            "for the strategy 'individual'. It goes with 'ranked'",
        ),
        (
            "restrictions: {f: {strategy: ranked, max_alpha: 1.5}}",
            "max_alpha: it should be less than or equal to 1; got '1.5'.",
        ),
        ("restrictions: {f: {strategy: ranked, max_alpha: nan}}", "max_alpha"),
        ("restrictions: {f: {strategy: ranked}, f: {strategy: global}}", "the key 'f' is given twice"),
        ("forest_sizes: [1k]", "forest_sizes: it should be a valid integer"),
        ("forest_sizes: [2000000]", "less than or equal to 1000000"),
        ("seeds: 0", "seeds: it should be greater than or equal to 1"),
        (f"seeds: 10000\nforest_sizes: {list(range(1, 12))}", "220,000 cells; the limit is 200,000"),
        ("hold_out: blocks", "hold_out: unknown hold_out 'blocks'. Did you mean 'block'?"),
        ("baseline: F3", "baseline: unknown restriction 'F3'"),
        ("hold_out: subject", "own cases are needed by 'F2', 'individual', and hold_out 'subject' leaves none. The"),
        ("calibration: [1, -1]", "calibration: it should be greater than or equal to 0"),
        ("importance: true\nfigures: {importance: {}}", "'importance' is taken by one of mixedwood's own"),
        ("figures: {f: {restrictions: [F3]}}", "figures.f: unknown restriction 'F3'"),
        ("results: '{x}'", "cannot be part of a path"),
        ("selection: {s: {n_rounds: 5}}", "selection.s: n_features_to_select (22) cannot exceed n_rounds (5)"),
        ("selection: {s: {table: segments.csv, label: state, group: subject}}", "boosting needs two classes"),
        ("seeds: [1", "config.yaml is not valid YAML"),
    ],
)
def test_a_mistake_gets_one_clear_line(folder, text, message):
    with pytest.raises(InputError, match=re.escape(message)) as caught:
        study(folder, text)
    assert "\n" not in str(caught.value)


def test_names_stay_as_written(folder):
    found = study(folder, "problems: {1.10: [no, b]}\nrestrictions: {007: {strategy: fixed, donors: [01]}}")
    assert found.problems == {"1.10": ["no", "b"]} and found.config.restrictions["007"].donors == ("01",)


def test_the_papers_grid():
    paper = Study(read_config([ROOT / "studies/paper.yaml"]))
    assert len(paper.cells) == 4 * 8 * 50 * 6
    assert sum(paper.cost(cell).seconds for cell in paper.cells[:300]) < sum(
        paper.cost(cell).seconds for cell in paper.cells[2100:2400]
    )


def test_every_key_is_documented():
    page = (ROOT / "docs/config.md").read_text() + (ROOT / "docs/data.md").read_text()
    sections = [config.Config, Table, Recordings, config.Selection, config.Figure, Dask]
    keys = {key for section in sections for key in section.model_fields} | set(METHODS)
    keys |= {field.name for strategy in METHODS.values() for field in fields(strategy)}
    assert {key for key in keys if f"`{key}`" not in page} == set()


def test_the_schema_for_editors_is_current():
    """`make schema` writes it."""
    assert json.loads((ROOT / "workflow/schemas/config.schema.json").read_text()) == Config.model_json_schema()
