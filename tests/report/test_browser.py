"""The report as a browser shows it: on a desk, on a phone and on paper."""

import re
import subprocess

import pytest
from playwright.sync_api import sync_playwright

from mixedwood.report.figures.panels import COLUMN, SMALLEST_TEXT

pytestmark = pytest.mark.slow

SHAPES = pytest.mark.parametrize("shape", [(3, 12), (200, 2), "awkward", "thinned"], ids=str)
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
    return request.getfixturevalue(shape) if isinstance(shape, str) else finished(*shape)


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
    page.locator("#numbers").scroll_into_view_if_needed()
    assert page.locator("nav").bounding_box()["y"] == 0 and page.locator("nav").bounding_box()["height"] < 60
    targets = page.eval_on_selector_all("nav a", "all => all.map(one => document.querySelectorAll(one.hash).length)")
    assert set(targets) == {1}
    assert "nan" not in re.findall(r"\w+", page.inner_text("body").lower())


@SHAPES
def test_on_paper_everything_is_there_and_titles_stay_with_their_figures(page, results, program, tmp_path):
    show(page, results, PRINTED_WIDTH)
    page.evaluate(UNFOLD)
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
    # These are in sections that are folded at first.
    assert all(words in text for words in ("Winner tied", "Cohen's d is", "True class", "features: '"))


def test_the_page_says_what_became_of_the_recordings(page, thinned):
    show(page, thinned, 1200)
    text = page.inner_text("#data + p")
    told = [
        "cut from 8 recordings",
        "A block was one recording, and each subject had 2",
        "not re-referenced or filtered",
    ]
    told += ["more than 500 µV were left out (27 of them)", "1 subject had no usable segment: lost"]
    assert [words for words in told if words not in text or words not in page.inner_text("#paragraph")] == []
    assert "from 3 subjects" in page.inner_text("#opening")


def test_folded_a_page_of_twelve_methods_is_short(page, finished, program, tmp_path):
    show(page, finished(3, 12), 1200)
    page.pdf(path=tmp_path / "report.pdf", format="A4")
    about = subprocess.run(
        [program("pdfinfo", "MIXEDWOOD_NEEDS_BROWSER"), tmp_path / "report.pdf"], capture_output=True
    )
    assert int(re.search(rb"Pages: +(\d+)", about.stdout)[1]) <= 6 and len(page.inner_text("body").split()) < 2300


def test_names_stay_text_and_the_page_asks_for_no_other_file(page, awkward):
    requests, faults = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: faults.append(message.text))
    show(page, awkward, 1200)
    page.evaluate(UNFOLD)
    assert {url for url in requests if not url.startswith("data:")} == {page.url} and not faults
    markup = "<img src=x onerror=alert(1)><b>$\\frac{$"
    # As a subject in seven tables, and as a class in two problems' confusions under five methods.
    assert page.get_by_role("rowheader", name=markup, exact=True).count() == 7 + 2 * 5
    assert page.locator("img, script").count() == 0


def test_the_page_alone_shows_its_figures_and_gives_their_pdfs_and_the_files_for_a_paper(page, finished, tmp_path):
    results = finished(3, 12)
    (tmp_path / "report.html").write_bytes((results / "report.html").read_bytes())
    show(page, tmp_path, 1200)
    page.evaluate(UNFOLD)
    expected = [*results.glob("figures/*.pdf"), *results.glob("paper/*"), *results.glob("tables/*")]
    assert page.locator("a.download").count() == len(expected) == 21
    for file in expected:
        with page.expect_download() as download:
            page.locator(f'a[download="{file.name}"]').dispatch_event("click")
        assert download.value.path().read_bytes() == file.read_bytes()
        page.wait_for_timeout(110)  # Chromium allows ten downloads a second
    assert ": a table" not in page.inner_text("#downloads")
    # An empty panel would shrink to about a kilobyte.
    assert all(len(panel.screenshot()) > 8000 for panel in page.locator(".panel").all())
