"""What the report says of studies that are really run, and the tables behind it."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import samples

from mixedwood import jackknife
from mixedwood.evaluation import assessment
from mixedwood.report.tables import problem as problem_results
from studies import SMALL

pytestmark = pytest.mark.slow

F2 = SMALL["restrictions"]["F2"]
MY_METHODS = """
from dataclasses import dataclass
from sklearn.naive_bayes import GaussianNB
from mixedwood.strategies.ranked import Ranked

@dataclass(frozen=True, kw_only=True)
class Quiet(Ranked):
    pass

@dataclass(frozen=True, kw_only=True)
class Told(Ranked):
    title = "my title"
    explanation = "a {search} of <mine>"
    references = ("mine2030",)
"""


def section(page, name):
    """Its text."""
    html = re.search(rf'(?s)id="{name}".*?(?=<h2 id=|</body>)', page)[0]
    return " ".join(re.sub(r"<[^>]*>", "", re.sub("</(t[dh]|p)>", " ", html)).split())


def test_on_noise_the_page_declares_no_difference(run, unrendered):
    page = run(samples.frame(sizes=[24] * 12, signal=0), forest_sizes=[20, 60], seeds=3)
    assert "Rely on none" in page and 'class="advised"' not in page
    assert "It beats" not in page and "also beats" not in page and "Use " not in page and "gets worse" not in page


def test_where_borrowing_helps_the_page_says_what_to_use_with_the_numbers_of_the_tables(run, unrendered):
    page = run(samples.frame(sizes=[12] * 40, features=12, signal=0.6), forest_sizes=[100])
    assert "Use blend." in section(page, "verdicts") and "It beats individual" in page
    assert "With one forest size, the data cannot tell" in page
    row = pd.read_csv("results/tables/summary.csv").set_index("restriction").loc["blend"]
    chance = pd.read_csv("results/tables/chance.csv")["chance"][0]
    error, lower, upper = (f"{100 * row[name]:.1f}" for name in ("mean_error", "subject_lower", "subject_upper"))
    assert (
        f"is {error}% (95% interval across subjects {lower} to {upper}%), which is below chance, {chance:.1%}" in page
    )
    assert f"| blend | {error} | {lower} to {upper} |" in Path("results/tables/summary.md").read_text()
    assert f"blend & {error} & {lower} to {upper} &" in Path("results/tables/summary.tex").read_text()


def test_where_borrowing_hurts_the_page_says_so_and_names_the_people(run, unrendered):
    """s0, s1 and s2 have their classes the other way round, and s11 has noise."""
    table = samples.frame(sizes=[40] * 12, classes=2, features=8, signal=3, blocks=0)
    table.loc[table["subject"].isin(["s0", "s1", "s2"]), "state"] = table["state"].map({"a": "b", "b": "a"})
    table.loc[table["subject"] == "s11", "state"] = list("ab" * 20)
    table.iloc[:, 2:] -= table.groupby("subject").transform("mean", numeric_only=True)
    page = run(table, restrictions={"own": {"strategy": "individual"}, "pooled": {"strategy": "global"}})
    assert "Keep own: nothing clearly beats it." in page
    served, unserved = section(page, "subjects").split("Each subject is tested")[0].split("Cannot be tested")
    assert "11 of 12 subjects" in served and re.findall(r"s\d+", unserved) == ["s11"]
    harmed = section(page, "borrowing")
    rates = pd.read_csv("results/tables/subjects.csv").pivot_table("errors", "subject", "restriction") / 40
    expected = set(rates.index[rates["pooled"] - rates["own"] > 0.0499])
    assert {"s0", "s1", "s2"} <= set(re.findall(r"s\d+", harmed)) == expected and len(expected) < 12
    assert f"pooled harms {len(expected)}." in harmed


def test_where_classes_mean_opposite_things_the_pooled_forest_is_beaten(run, unrendered):
    table = samples.frame(sizes=[30] * 12, classes=2, signal=2, blocks=0)
    table.loc[table["subject"].str[-1].isin(list("02468")), "state"] = table["state"].map({"a": "b", "b": "a"})
    table.iloc[:, 2:] -= table.groupby("subject").transform("mean", numeric_only=True)
    page = run(table, restrictions={"own": {"strategy": "individual"}, "pooled": {"strategy": "global"}})
    assert "It beats pooled." in page and "so the question of overfit does not arise" in page


@pytest.mark.parametrize(
    "sizes, changes, words",
    [
        ([6], {}, "Rely on none: this design cannot be tested against chance"),
        ([90], {}, "the test takes 7 subjects, and this problem has 1"),
        ([8] * 7, {"restrictions": {"F2": F2, "b": {"strategy": "blend"}}}, "Add a restriction with the strategy"),
        ([48, 49], {"keep": slice(1, 2)}, "Only F2 has results"),
        ([8, 9], {"keep": slice(1, 3)}, "set against <b>F2</b>"),
    ],
)
def test_a_thin_study_says_what_it_lacks(run, unrendered, sizes, changes, words):
    page = run(samples.frame(sizes=sizes), **changes)
    assert words in page and "nan" not in re.findall(r"\w+", re.sub(r"<[^>]*>", " ", page).lower())


def test_a_search_that_is_made_to_worsen_is_judged_at_its_best_size_on_the_page_and_in_the_paper(
    run, unrendered, monkeypatch
):
    ranking = assessment.Ranking

    def made_up(errors, *others):
        errors["F2", 5], errors["F2", 20] = 0.02, 0.6
        return ranking(errors, *others)

    monkeypatch.setattr(assessment, "Ranking", made_up)
    page = run(samples.frame(sizes=[12] * 12, signal=0.5), forest_sizes=[5, 20], seeds=1)
    assert "Use F2 with 5 trees (and no more). Its error with 5 trees is 2.0%" in section(page, "verdicts")
    assert "For F2, use 5 trees and no more" in section(page, "errors") and "F2 at 5 trees</th>" in page
    assert "Yes. The largest forests raise the error of F2 by 58.0 points" in section(page, "overfit")
    table = Path("results/tables/summary.md").read_text()
    assert pd.read_csv("results/tables/comparisons.csv").set_index("restriction")["forest_size"]["F2"] == 5
    assert "Those of F2 have 5, the size at which it did best" in table and "| F2 | 2.0 |" in table


def test_the_opening_counts_only_the_classes_that_were_studied(run, unrendered):
    table = samples.frame()
    page = run(table, problems={"two": ["c", "a"]}, seeds=1)
    cases = (table["state"] != "b").sum()
    assert f"{cases} labelled segments (cases) from 4 subjects" in page and "<h1>Telling apart a and c</h1>" in page
    assert "Each block of a subject" in section(page, "opening")


def test_each_term_is_explained_before_it_is_used_and_no_heading_is_code(finished):
    page = (finished(3, 12) / "report.html").read_text(encoding="utf-8")
    body = re.sub(
        r'(?s)<nav>.*?</nav>|<h2 id="paper.*?(?=<h2)|(href|id|download)="[^"]*"', "", page[page.index("<body>") :]
    )
    explained = {
        "α": "α</b> is the weight",
        "Optimism": "Optimism</b> is the held-out error less",
        "Brier score": "Brier score against forest size.</b> The Brier score is",
        "SE over seeds": "SE over seeds</b> in the figures shows",
        "|J|": "|J| is the number of donors",
        "fold": "fold</b> is one round",
    }
    assert [term for term, words in explained.items() if not body[body.index(term) :].startswith(words)] == []
    assert "F2, F9, F3 and F1 are methods here, not electrodes" in page and "shown" not in body.split("base64")[0]
    assert "F9: up to 9 donors, α from 0 to 1 by 0.1." in section(page, "methods")
    headings = re.findall(r'<h\d[^>]*>(.*?)</h|<th scope="col">(.*?)</th>|<summary>(.*?)</summary>', page)
    own_names = {"worst_first", "no_donors", "linear_discriminant_analysis"}
    assert {"".join(parts) for parts in headings if re.search(r"_|\.[a-z]", "".join(parts))} == own_names


def test_a_users_methods_are_described_in_their_own_words_or_plainly(run, unrendered):
    Path("described.py").write_text(MY_METHODS)
    mine = {name: {"strategy": "custom", "factory": f"described:{name}"} for name in ("GaussianNB", "Quiet", "Told")}
    page = run(samples.frame(), restrictions=mine | {"few": {"strategy": "lda", "select": 2}})
    methods = section(page, "methods")
    assert "GaussianNB A classifier that was supplied with the study. GaussianNB: factory: described:Gauss" in methods
    assert "Quiet A search for donors that was supplied with the study. Quiet: up to 9 donors" in methods
    assert "A {search} of &lt;mine&gt;." in methods and "my title" in page and "few: on up to 2 features" in methods
    assert "mine2030" in Path("results/paper/methods.tex").read_text()
    assert re.findall(r"@\w+\{(\w+)", Path("results/paper/references.bib").read_text())[:3] == [
        "ledoit2004",
        "pedregosa2011",
        "rosa",
    ]


def test_selection_leads_with_the_nested_result_and_fences_off_the_optimistic_one(run, unrendered):
    options = {"n_features_to_select": 5, "n_rounds": 6, "n_repeats": 5, "max_folds": 100, "seeds": 1}
    page = run(samples.frame(), selection={"made_up": options | {"protocols": ["paper", "all_features", "nested"]}})
    accuracies = pd.read_csv("results/tables/selection.csv").set_index("protocol")["mean_accuracy"].map("{:.1%}".format)
    result, warning = section(page, "selection").split("Not a result.")
    assert re.search(r"points (lower|higher) than with all", result) and "has data of its own" in result
    assert "100 of the 2,375 possible folds" in section(page, "paragraph")
    assert re.search(r"\d+\.\d%", result)[0] == accuracies["nested"] and accuracies.is_unique
    assert accuracies["paper"] not in result and f"Here it shows {accuracies['paper']}" in warning


def test_the_overfit_measures_are_those_of_the_folds(run, unrendered, monkeypatch):
    tested, find = [], problem_results.Searches.of
    monkeypatch.setattr(problem_results.Searches, "of", lambda *given: tested.append(given[1]) or find(*given))
    table = samples.frame(sizes=(11, 9, 14, 10))
    page = run(table, seeds=[3])
    row = pd.read_csv("results/tables/overfit.csv").set_index("restriction").loc["F2"]
    data = table.filter(regex=r"^f\d"), table["state"], table["subject"]
    cases = jackknife(*data, blocks=table["block"], n_estimators=20, random_state=3, **F2)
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
    gaps = (cases["error"] - cases["inner_error"]).groupby(cases["subject"]).sum()
    assert tested[0]["F2"].to_dict() == pytest.approx((gaps / 11).to_dict())
    assert cell["totals"]["confusion"] == pd.crosstab(cases["label"], cases["predicted"]).to_numpy().tolist()
    balanced = cases.groupby(["subject", "label"])["error"].mean().groupby("subject").mean().mean()
    assert f"<td>{1 - balanced:.1%}</td>" in page
    lent = cases.explode("donors").groupby(["subject", "donors"]).size()
    assert {(f"s{one}", f"s{other}"): n for one, other, n in zip(*cell["totals"]["lending"], strict=True)} == dict(lent)

    donors, confusions = (
        pd.read_csv(f"results/tables/{name}.csv").query("restriction == 'F2'") for name in ("donors", "confusions")
    )
    shares = lent / cases.groupby("subject").size()
    assert donors.set_index(["subject", "donor"])["share"].to_dict() == pytest.approx(shares.to_dict())
    assert confusions["cases"].tolist() == np.ravel(cell["totals"]["confusion"]).tolist()
