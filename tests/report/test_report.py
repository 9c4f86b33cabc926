"""The report as a browser shows it, and the tables behind it."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import samples
from playwright.sync_api import sync_playwright

from mixedwood import jackknife
from mixedwood.data.validation import validate
from mixedwood.io.export import latex, markdown
from mixedwood.io.segments_file import save_segments
from mixedwood.parallel.workers import serial
from mixedwood.report.writing import write_results
from mixedwood.study.cell_job import CellMaker
from mixedwood.study.config import Config
from mixedwood.study.study import Study
from studies import SMALL

pytestmark = pytest.mark.slow

THREE = SMALL["restrictions"] | {"blend": {"strategy": "blend"}}


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium") and "MIXEDWOOD_NEEDS_BROWSER" not in os.environ:
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium") or "chromium")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(table, keep=slice(None), **changes):
    """A study's jobs, without Snakemake. Gives the report."""
    table.to_csv("segments.csv", index=False)
    study = Study(validate(Config, SMALL | {"restrictions": THREE} | changes))
    save_segments(study.segments, Path("segments.npz"))
    for cell in study.cells[keep]:
        Path("recipe.json").write_text(json.dumps(study.recipes[cell.recipe]))
        output = Path(cell.path(study.results))
        CellMaker(serial).make(Path("segments.npz"), Path("recipe.json"), cell.place, output)
    write_results(study, {cell: Path(cell.path(study.results)) for cell in study.cells[keep]}, study.results)
    return Path("results/report.html").read_text(encoding="utf-8")


def test_on_noise_the_page_declares_no_difference():
    page = run(samples.frame(sizes=[24] * 12, signal=0), forest_sizes=[20, 60], seeds=3)
    assert "Nothing is shown to beat the individual forests" in page and "The data cannot tell whether" in page
    assert " beats " not in page and "Clearly" not in page


def test_where_borrowing_helps_the_page_says_what_to_use():
    page = run(samples.frame(sizes=[12] * 40, features=12, signal=0.6), forest_sizes=[100])
    assert "all: Use blend." in page and "blend beats the individual forests" in page
    assert "With one forest size, the data cannot tell" in page


def test_where_borrowing_hurts_the_page_says_so():
    table = samples.frame(sizes=[30] * 12, classes=2, signal=2, blocks=0)
    table.loc[table["subject"].str[-1].isin(list("02468")), "state"] = table["state"].map({"a": "b", "b": "a"})
    table.iloc[:, 2:] -= table.groupby("subject").transform("mean", numeric_only=True)
    page = run(table, restrictions={"own": {"strategy": "individual"}, "pooled": {"strategy": "global"}})
    assert "Clearly worse than the individual forests: pooled." in page


@pytest.mark.parametrize(
    "sizes, changes, words",
    [
        ([9], {}, "one subject allows no test"),
        ([8, 9], {"restrictions": {"F2": THREE["F2"], "b": THREE["blend"]}}, "add a restriction with the strategy"),
        ([8, 9], {"keep": slice(1, 3)}, "No comparison yet"),
    ],
)
def test_a_thin_study_says_what_it_lacks(sizes, changes, words):
    assert words in run(samples.frame(sizes=sizes), **changes)


def test_the_overfit_measures_are_those_of_the_folds():
    table = samples.frame(sizes=(11, 9, 14, 10))
    page = run(table, seeds=[3])
    row = pd.read_csv("results/tables/overfit.csv").set_index("restriction").loc["F2"]
    data = table.filter(regex=r"^f\d"), table["state"], table["subject"]
    cases = jackknife(*data, blocks=table["block"], n_estimators=20, random_state=3, **THREE["F2"])
    misses = cases.filter(like="votes_").to_numpy() - pd.get_dummies(cases["label"]).to_numpy()
    cell = json.loads(Path("results/cells/all/20/3/F2.json").read_bytes())
    expected = {
        "optimism": cases["error"].mean() - cases["inner_error"].mean(),
        "brier": (misses**2).sum(axis=1).mean(),
        "alpha": cases["alpha"].mean(),
        "donors": cases["donors"].map(len).mean(),
        "tied": np.mean(np.array(cell["folds"]["ties"])[cell["cases"]["fold"]] > 1),
    }
    assert row[list(expected)].to_dict() == pytest.approx(expected) and min(map(abs, expected.values())) > 0
    assert cell["totals"]["confusion"] == pd.crosstab(cases["label"], cases["predicted"]).to_numpy().tolist()
    assert f"F2: balanced accuracy {1 - cases.groupby('label')['error'].mean().mean():.1%}" in page
    lent = cases.explode("donors").groupby(["subject", "donors"]).size()
    assert {(f"s{one}", f"s{other}"): n for one, other, n in zip(*cell["totals"]["lending"], strict=True)} == dict(lent)


@pytest.mark.parametrize("width", [1200, 400])
def test_a_hundred_subjects_with_long_and_hostile_names_fit_the_page(browser, width):
    table, markup = samples.frame(sizes=[6] * 100), "<img src=x onerror=alert(1)><b>$\\frac{$"
    table["subject"] = "a_participant_with_a_very_long_name_" * 3 + table["subject"]
    table.loc[:5, "subject"] = markup
    table["state"] = table["state"].replace({"a": markup, "b": "drowsy" * 20})
    run(table, seeds=1, restrictions=THREE | {"r" * 100: {"strategy": "global"}})
    page, requests, faults = browser.new_page(viewport={"width": width, "height": 800}), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: faults.append(message.text))
    page.goto(address := Path("results/report.html").resolve().as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    assert {url for url in requests if not url.startswith("data:")} == {address} and not faults
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate("[...document.images].map(one => one.naturalWidth > 0)") == [True] * 4
    assert page.get_by_role("rowheader", name=markup, exact=True).count() == 1 + 4
    assert page.locator("svg image").count() == 2 and "nan" not in page.inner_text("body").lower().split()


def test_pasted_tables_keep_names_as_text():
    table = pd.DataFrame({"a_b": ["x|y"], "F": ["1 ± 2"]})
    assert markdown(table, "*t*").splitlines() == [r"\*t\*", "", r"| a\_b | F |", "| --- | --- |", r"| x\|y | 1 ± 2 |"]
    text = latex(table, r"50% \input{x}")
    assert r"\caption{50\% \textbackslash{}input\{x\}}" in text and r"a\_b & F \\" in text and r"1 $\pm$ 2" in text
