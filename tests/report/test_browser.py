"""The report as a browser shows it: on a desk, on a phone and on paper."""

import re
import subprocess

import pytest
from playwright.sync_api import sync_playwright

from mixedwood.report.figures.panels import COLUMN, SMALLEST_TEXT

pytestmark = pytest.mark.slow

SHAPES = pytest.mark.parametrize("shape", [(3, 2), (3, 12), (200, 2), (200, 12), "awkward"], ids=str)
PRINTED_WIDTH = 680  # pixels: A4 less its margins
UNFOLD = "document.querySelectorAll('details').forEach(one => one.open = true)"
CUT_OFF = "all => all.filter(one => one.scrollWidth > one.clientWidth + 1 || one.scrollHeight > one.clientHeight + 1)"
# After scrolling each table to its right end: is its last row's label still in sight, with numbers beside it?
KEEPS_ITS_LABELS = """all => all.map(box => {
    box.scrollLeft = box.scrollWidth;
    const frame = box.getBoundingClientRect();
    const label = box.querySelector('tbody tr:last-child th').getBoundingClientRect();
    return label.left >= frame.left - 1 && label.width < 0.6 * innerWidth;
})"""


@pytest.fixture(scope="module")
def browser(program):
    chromium = program("chromium", "MIXEDWOOD_NEEDS_BROWSER")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])


@pytest.fixture
def results(shape, finished, request):
    return request.getfixturevalue(shape) if shape == "awkward" else finished(*shape)


@pytest.fixture
def page(browser):
    with browser.new_page() as page:
        yield page


def show(page, results, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.goto((results / "report.html").as_uri())


@SHAPES
@pytest.mark.parametrize("width", [1200, 390])
def test_on_a_screen_nothing_is_cut_off_or_too_small(page, results, width):
    show(page, results, width)
    page.evaluate(UNFOLD)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert not page.eval_on_selector_all("pre", CUT_OFF) and page.locator("pre").count() >= 2
    labels = page.eval_on_selector_all(".scroll", KEEPS_ITS_LABELS)
    assert len(labels) > 5 and all(labels)
    widths = page.eval_on_selector_all(".panel, .legend", "all => all.map(one => one.getBoundingClientRect().width)")
    assert len(widths) > 5 and min(widths) / COLUMN * SMALLEST_TEXT / 72 >= 10
    assert "nan" not in re.findall(r"\w+", page.inner_text("body").lower())


@SHAPES
def test_on_paper_everything_is_there_and_titles_stay_with_their_figures(page, results, program, tmp_path):
    show(page, results, PRINTED_WIDTH)
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") <= PRINTED_WIDTH
    assert not page.eval_on_selector_all(".scroll, pre", CUT_OFF)

    # Figures are pictures, so each gets a word at the foot of its first panel, which takes up no room.
    page.evaluate("""document.querySelectorAll('figure').forEach((figure, number) => {
        const mark = text => `<span style="position: absolute; left: 0; bottom: 0">${text}${number}x</span>`;
        for (const [part, text] of [['figcaption', 'TITLE'], ['.panels', 'PANEL']]) {
            figure.querySelector(part).style.position = 'relative';
            figure.querySelector(part).insertAdjacentHTML('beforeend', mark(text));
        }
    })""")
    page.pdf(path=tmp_path / "report.pdf", format="A4")
    command = [program("pdftotext", "MIXEDWOOD_NEEDS_BROWSER"), "-raw", tmp_path / "report.pdf", "-"]
    text = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    titles = [re.findall(r"TITLE(\d+)x", sheet) for sheet in text.split("\f")]
    assert titles == [re.findall(r"PANEL(\d+)x", sheet) for sheet in text.split("\f")]
    assert sum(map(len, titles)) == page.locator("figure").count() > 3
    headings = page.locator("h2, summary").all_inner_texts()
    assert not any(sheet.strip().endswith(tuple(headings)) for sheet in text.split("\f"))
    # These are in sections that are folded on a screen.
    assert all(words in text for words in ("Winner tied", "Cohen's d is", "True class", "features: 'f0'"))


def test_names_stay_text_and_the_page_asks_for_no_other_file(page, awkward):
    requests, faults = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: faults.append(message.text))
    show(page, awkward, 1200)
    page.evaluate(UNFOLD)
    assert {url for url in requests if not url.startswith("data:")} == {page.url} and not faults
    markup = "<img src=x onerror=alert(1)><b>$\\frac{$"
    # As a subject in four tables, and as a class in two problems' confusions under five methods.
    assert page.get_by_role("rowheader", name=markup, exact=True).count() == 4 + 2 * 5
    assert page.locator("img, script").count() == 0


def test_the_page_alone_shows_its_figures_and_gives_their_pdfs_and_the_files_for_a_paper(page, finished, tmp_path):
    results = finished(3, 12)
    (tmp_path / "report.html").write_bytes((results / "report.html").read_bytes())
    show(page, tmp_path, 1200)
    expected = [*results.glob("figures/*.pdf"), *results.glob("paper/*"), *results.glob("tables/summary.[mt]*")]
    assert page.locator("a.download").count() == len(expected) == 10
    for file in expected:
        with page.expect_download() as download:
            page.get_by_role("link", name=file.name, exact=True).click()
        assert download.value.path().read_bytes() == file.read_bytes()
    # An empty panel would shrink to about a kilobyte.
    assert all(len(panel.screenshot()) > 8000 for panel in page.locator(".panel").all())
