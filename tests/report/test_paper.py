"""What goes into a paper: tables and a paragraph that LaTeX compiles, and figures of a journal's width."""

import json
import re
import shutil
import subprocess
import warnings
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import samples
from matplotlib.text import Text
from raw_files import noise_raw, save_fif

from mixedwood.data.validation import validate
from mixedwood.evaluation.analyses import ANALYSES
from mixedwood.features.sets import FEATURE_SETS
from mixedwood.io.export import latex, markdown
from mixedwood.io.settings import Recordings
from mixedwood.report.figures import drawing
from mixedwood.report.figures import labels as fonts
from mixedwood.report.figures import panels as figures
from mixedwood.report.text.descriptions import describe_method
from mixedwood.report.text.methods_paragraph import MethodsParagraph, bibtex, reference_text
from mixedwood.report.writing import write_results
from mixedwood.strategies.base.method import METHODS
from mixedwood.study.config import Config, Selection, overlay
from mixedwood.study.study import Study
from studies import SMALL

PAPER = r"""\documentclass[a4paper,%s]{article}
\begin{document}
\sloppy\input{methods}\par\fussy\input{summary}
\clearpage\bibliographystyle{plain}\bibliography{references}
\end{document}
"""


@pytest.fixture
def compile_paper(program, tmp_path):
    """Gives LaTeX's log, and the text of the PDF."""

    def run(name, *arguments):
        command = [program(name, "MIXEDWOOD_NEEDS_LATEX"), *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
        assert done.returncode == 0, done.stdout[-2000:]
        return done.stdout

    def compile_paper(results, options):
        for file in [*results.glob("paper/*"), results / "tables/summary.tex"]:
            shutil.copy(file, tmp_path)
        (tmp_path / "paper.tex").write_text(PAPER % options)
        pdflatex = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "paper"]
        run(*pdflatex)
        assert "didn't find" not in run("bibtex", "paper")
        run(*pdflatex)
        return run(*pdflatex), " ".join(run("pdftotext", "-layout", "paper.pdf", "-").split())

    return compile_paper


@pytest.mark.slow
@pytest.mark.parametrize("options", ["10pt", "12pt", "twocolumn"])
def test_twelve_methods_at_eight_sizes_fit_a4_and_every_citation_is_found(finished, compile_paper, options):
    results = finished(3, 12)
    log, text = compile_paper(results, options)
    assert not re.findall("Overfull|too large|undefined", log)
    row = pd.read_csv(results / "tables/summary.csv").query("restriction == 'F9'").iloc[-1]
    error, lower, upper, se = 100 * row[["mean_error", "subject_lower", "subject_upper", "se"]]
    assert f"F9 {error:.1f} {lower:.1f} to {upper:.1f}" in text and f"{error:.1f} ± {2 * se:.1f}" in text
    assert "Random forests" in text and "Klaschka" in text


@pytest.mark.slow
def test_awkward_names_compile_and_fit(awkward, compile_paper):
    log, text = compile_paper(awkward, "10pt")
    assert not re.findall("Overfull|too large|undefined", log)
    assert "onerror=alert(1)" in text and "50% [awake] #1" in text and "[7761]" in text
    assert "睡眠" in (awkward / "tables/summary.tex").read_text(encoding="utf-8")


@pytest.mark.slow
def test_a_table_too_long_for_a_page_is_continued(finished, compile_paper, tmp_path):
    results = shutil.copytree(finished(3, 2), tmp_path / "results")
    table = pd.DataFrame({"Method": [f"m{number}" for number in range(90)], "Error": "10.0"})
    (results / "tables/summary.tex").write_text(latex(table, "Long."))
    log, text = compile_paper(results, "12pt")
    assert "too large" not in log and re.findall(r"(m\d+) 10.0", text) == table["Method"].tolist()


def test_pasted_tables_keep_names_as_text():
    table = pd.DataFrame({"a_b": ["x|y"], "F": ["1 ± 2"]})
    assert markdown(table, "*t*").splitlines() == [r"\*t\*", "", r"| a\_b | F |", "| --- | ---: |", r"| x\|y | 1 ± 2 |"]
    text = latex(table, r"50% \input{x} a--b")
    assert r"\caption{50\% \textbackslash{}input\{x\} a-{}-b}" in text
    assert r"a\_b & F \tabularnewline" in text and r"x$|$y & 1 $\pm$ 2" in text


@pytest.mark.slow
def test_the_methods_paragraph_follows_the_config_and_the_data(finished):
    few, many = (
        " ".join((finished(*shape) / "paper/methods.tex").read_text().split()) for shape in [(3, 12), (200, 2)]
    )
    assert "90 labelled segments (cases) from 3 subjects, with 5 features" in few and "Each block" in few
    assert "5, 10, 20, 50, 100, 200, 500 and 1,000 unpruned trees" in few and "over 2 seeds" in few and "worst" in few
    assert "cannot show a difference" in few and "ledoit2004" in few
    assert "from 200 subjects" in many and not re.search("seeds|cannot show|ledoit|F9", many)


RECORDINGS = {
    "recordings": "manifest.csv",
    "window": [-0.2, 2],
    "features": ["burg", "band_power", "covariance", "waveform"],
}
TOLD_CONFIG = {
    "data": RECORDINGS,
    "forest_sizes": [5, 10],
    "seeds": 1,
    "restrictions": {name: {"strategy": name} for name in ("individual", "ranked", "csp", "xdawn", "hierarchical")},
    "selection": {"table": {"protocols": ["nested"]}},
}
# Another value for each key that can change a study's numbers.
OTHER_VALUES = {
    "data": {
        "channels": ["O1"], "rate": 100, "window": [0, 1], "states": {"x": "left", "y": "right"}, "scale": 2,
        "reference": ["Cz"], "band_pass": [1, 40], "notch": 50, "reject": 500, "features": ["auto"], "order": 12,
        "frequencies": [3, 9], "bands": [[8, 13]], "across_bands": False, "baseline": [-0.1, 0], "bin_seconds": 0.1,
        "blocks": 3, "exclude": "q",
    },
    "selection.table": {
        "protocols": ["nested", "forward"], "seeds": 2, "max_folds": 50, "n_features_to_select": 5, "n_rounds": 30,
        "n_repeats": 7, "subsample": 0.5, "scoring": "count",
    },
    "restrictions.ranked": {
        "max_donors": 1, "max_alpha": 0.5, "alpha_step": 0.25, "base": 0.5, "donor_order": "worst_first",
    },
    "restrictions.csp": {"bands": [[8, 30]], "components": 2},
    "restrictions.xdawn": {"band": [1, 10], "components": 2},
    "restrictions.hierarchical": {"select": 3, "features": ["burg"], "adapt": True},
    "": {
        "hold_out": "later", "metric": "auc", "forest_sizes": [5], "seeds": [7], "baseline": "csp", "calibration": [1],
        "permutations": 30, "importance": True, "problems": {"a": ["x", "y"], "b": ["y", "x"]},
    },
}  # fmt: skip
# These say where the data is and how to decode it, or who does the work. `segment_seconds` gives way to `window`.
UNTOLD = """recordings folder bids task moabb subjects options subject label block ignore bad_channels unit encoding
sampling_rate trigger columns stream arrays epoch_seconds segment_seconds table group data datasets restrictions
selection figures pack threads dask results"""


@pytest.mark.slow
def test_every_setting_is_in_the_methods_paragraph(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, subject in enumerate("pqr"):
        cues = [(1 + 2.5 * at, 0, "xy"[at % 2]) for at in range(32)]
        save_fif(noise_raw(("T3", "O1", "Cz"), 85, rate=128, seed=seed, notes=cues), f"{subject}_raw.fif")
    Path("manifest.csv").write_text("file\n{subject}_raw.fif")

    def paragraph(changes):
        return MethodsParagraph(Study(validate(Config, overlay(TOLD_CONFIG, changes)))).text()

    usual = paragraph({})
    told = [
        "cut from 3 recordings", "recorded at 128 Hz and downsampled to 125 Hz", "not re-referenced or filtered",
        "Hann windows of 2 s", "less the mean from -0.2 to 0 s", "one of 4 equal stretches", "features were logged",
        "taken to overfit if", "A forest size was enough if", "unbroken runs of one label",
        "all 2,375 folds", "4–8, 8–12",
    ]  # fmt: skip
    assert [words for words in told if words not in usual] == []
    for place, values in OTHER_VALUES.items():
        for key, value in values.items():
            changes = reduce(lambda inner, name: {name: inner}, filter(None, place.split(".")[::-1]), {key: value})
            assert paragraph(changes) != usual, changes
    keys = {key for section in (Config, Recordings, Selection) for key in section.model_fields}
    assert keys - {key for values in OTHER_VALUES.values() for key in values} == set(UNTOLD.split())
    on_views = paragraph({"restrictions": {"all": {"strategy": "ensemble"}}}).split("The method all was")[1]
    assert (
        "mapped to the tangent space" in on_views
        and "matched filters" in on_views
        and "forest" not in on_views.split("[")[0]
    )


def test_everything_that_is_built_in_explains_itself_and_cites_what_the_bibliography_has():
    methods = [one for one in METHODS.values() if one.__module__.startswith("mixedwood") and one.name != "custom"]
    for one in [*methods, *FEATURE_SETS.values(), *ANALYSES.values()]:
        assert vars(one)["explanation"]
        for key in one.references:
            assert f"{{{key}," in bibtex([key]) and re.search(r"\(\d{4}\)\. \w", reference_text(key))
    assert describe_method(METHODS["ranked"]()).searches and not describe_method(METHODS["blend"]()).searches


def test_twelve_lines_differ_without_their_colours():
    styles = [figures.line_style(number) for number in range(12)]
    assert len({(style["marker"], style["markerfacecolor"]) for style in styles}) == 12
    assert len({(style["marker"], style["linestyle"]) for style in styles}) == 12


@pytest.fixture
def drawn(monkeypatch):
    """Every figure that is finished, with the picture that it gave."""
    finish, all_drawn = figures.finish, []

    def keep(figure):
        picture = finish(figure)
        all_drawn.append((figure, picture))
        return picture

    monkeypatch.setattr(drawing, "finish", keep)
    return all_drawn


def drawn_texts(figure, monkeypatch):
    """Some ticks exist but are never drawn."""
    texts, draw = [], Text.draw
    with monkeypatch.context() as patch:
        patch.setattr(Text, "draw", lambda text, renderer: texts.append(text) or draw(text, renderer))
        figure.draw_without_rendering()
    return [text for text in texts if text.get_text() and text.get_visible()]


@pytest.mark.slow
def test_figures_are_a_column_or_two_wide_in_percent_and_show_the_tables_numbers_with_their_text_in_its_panel(
    run, drawn, monkeypatch
):
    table = samples.frame(sizes=[12] * 25)
    table["subject"] = "a_participant_with_a_long_name_" + table["subject"]
    table["state"] = table["state"].replace({"a": "drowsy and falling asleep at the wheel"})
    table.columns = [*table.columns[:3], "O1_5Hz", "O1_10Hz", "Cz_5Hz", "Fz_5Hz", "T3_10Hz"]
    problems = {"first": ["drowsy and falling asleep at the wheel", "b"], "second": ["b", "c"]}
    restrictions = {"individual": {"strategy": "individual"}, "a_long_name_" * 8: {"strategy": "all_others"}}
    run(table, problems=problems, restrictions=restrictions, seeds=1, calibration=[1, 2], importance=True)
    assert len(drawn) == 9
    for figure, picture in drawn:
        assert re.search(rb"/MediaBox \[ 0 0 (\d+) ", picture.files["pdf"])[1] == b"504"
        boxes = [box for _, box in picture.panels] + [picture.legend] * bool(picture.legend)
        for text in drawn_texts(figure, monkeypatch):
            assert text.get_fontsize() >= figures.SMALLEST_TEXT
            left, bottom, right, top = text.get_window_extent().extents / figure.dpi
            top, bottom = picture.whole.height - top, picture.whole.height - bottom
            assert any(
                box.left <= left and right <= box.left + box.width and box.top <= top and bottom <= box.top + box.height
                for box in ([picture.whole] if text in figure.texts else boxes)
            ), text
    cell = json.loads(Path(f"results/cells/first/20/1/{'a_long_name_' * 8}.json").read_bytes())
    recipients, donors, cases = cell["totals"]["lending"]
    donor_map, scale = drawn[6][0].axes[:2]
    shares = donor_map.images[0].get_array()[recipients, donors]
    assert shares.tolist() == pytest.approx(
        (100 * np.array(cases) / np.take(cell["subjects"]["cases"], recipients)).tolist()
    )
    assert donor_map.get_ylabel() == "Recipient" and scale.get_ylim() == (0, 100)
    chance = pd.read_csv("results/tables/chance.csv").query("problem == 'first'")
    _, chance_line, *points = drawn[5][0].axes[0].lines
    assert max(chance_line.get_ydata()) == pytest.approx(100 * chance["chance"][0])
    pairs = chance.pivot_table("error", "subject", "restriction")[list(restrictions)]
    plotted = np.vstack([line.get_xydata() for line in points])
    assert np.array_equal(np.unique(plotted.round(6), axis=0), np.unique((100 * pairs).round(6), axis=0))
    errors = pd.read_csv("results/tables/summary.csv")["mean_error"]
    summary = pd.read_csv("results/tables/summary.csv").query("problem == 'first'").sort_values("mean_error")
    bars = np.array(drawn[4][0].axes[0].collections[0].get_segments())[:, :, 0]
    assert bars == pytest.approx(100 * summary[["subject_lower", "subject_upper"]].to_numpy())
    panel = drawn[0][0].axes[0]
    assert panel.get_ylabel() == "Error (%)" and panel.lines[0].get_ydata() == pytest.approx([100 * errors[0]])


@pytest.mark.slow
def test_only_the_figures_whose_cells_have_changed_are_drawn_again_and_side_by_side_alike(run, drawn):
    quick = {"n_features_to_select": 2, "n_rounds": 2, "n_repeats": 2, "max_folds": 10, "protocols": ["nested"]}
    keys = {"restrictions": {"lda": {"strategy": "lda"}}, "selection": {"made_up": quick}}
    run(samples.frame(), **keys)
    study = Study(validate(Config, SMALL | keys))
    cells = {cell: Path(cell.path(study.results)) for cell in study.cells}
    first = {file: file.read_bytes() for file in Path("results/figures").iterdir()}
    drawn.clear()
    cells[study.cells[-1]].touch()
    write_results(study, cells, study.results)
    assert len(drawn) == 2
    cells[study.cells[0]].touch()
    write_results(study, cells, study.results, cores=2)
    assert len(drawn) == 2 and {file: file.read_bytes() for file in first} == first


@pytest.mark.slow
def test_names_in_other_scripts_are_drawn_with_a_font_that_has_them(run, program):
    pdftotext, listing = program("pdftotext", "MIXEDWOOD_NEEDS_FONTS"), program("fc-list", "MIXEDWOOD_NEEDS_FONTS")
    if not subprocess.run([listing, ":lang=zh"], capture_output=True).stdout:
        program("a font for Chinese", "MIXEDWOOD_NEEDS_FONTS")
    table = samples.frame(classes=2)
    table["state"], table["subject"] = table["state"].replace({"a": "睡眠", "b": "сон"}), "被试" + table["subject"]
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")
        assert "has no font" not in run(table)
    text = subprocess.run([pdftotext, "results/figures/donor_maps.pdf", "-"], capture_output=True, text=True).stdout
    assert all(name in text for name in ("睡眠", "сон", "被试"))


@pytest.mark.slow
def test_a_letter_that_no_font_has_becomes_its_code_and_the_page_says_why(run, drawn):
    unassigned = "\u0378"
    table = samples.frame(classes=2).replace({"state": {"a": f"x{unassigned}"}})
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")
        assert f"has no font for {unassigned}" in run(table)
    assert drawn[0][0].axes[0].get_title() == "b vs x[0378]" and fonts.drawable("αж") == "αж"
