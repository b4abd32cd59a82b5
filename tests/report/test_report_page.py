import shutil
import subprocess
from collections import Counter

import pytest
from playwright.sync_api import sync_playwright
from report.invented import HOSTILE

from leakbench.report.style import RC

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")


@pytest.fixture(scope="module")
def browser(report, tmp_path_factory):
    """The page alone in a folder."""
    alone = tmp_path_factory.mktemp("alone") / "report.html"
    shutil.copy(report / "report.html", alone)
    with sync_playwright() as playwright:
        options = ["--disable-gpu", "--disable-quic"]
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=options)
        yield browser, alone.as_uri()


@pytest.fixture
def folded(browser):
    page = browser[0].new_page(offline=True)
    page.goto(browser[1])
    yield page
    page.close()


@pytest.fixture
def page(folded):
    each(folded, "details", "d => d.open = true")
    return folded


def each(page, selector, function):
    return page.eval_on_selector_all(selector, f"all => Promise.all(all.map({function}))")


def test_every_recording_plays_and_stops_the_others(page):
    played = []
    for player in page.locator("audio").all():
        played.append(player.evaluate("a => (a.muted = true, a.play().then(() => a.duration))"))
        assert sum(each(page, "audio", "a => !a.paused")) == 1
    assert played == pytest.approx([1.5, 3, 1.5, 1.5, 1.5, 1.5], abs=0.15)


def test_every_figure_downloads_as_its_pdf(page, report):
    saved = {}
    for figure in page.locator("figure").all():
        with page.expect_download() as download:
            figure.get_by_role("link", name="PDF").click()
        saved[download.value.suggested_filename] = download.value.path().read_bytes()
    assert saved == {file.name: file.read_bytes() for file in report.glob("figures/*.pdf")}


def test_alt_texts_say_more_than_the_title(page):
    texts = each(
        page, "figure", "f => [f.querySelector('h3').textContent, f.querySelector('img').alt]"
    )
    assert all(len(alt) > 2 * len(title) for title, alt in texts)


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not on PATH")
def test_a_printed_page_holds_every_table_cell_and_the_configuration(folded, tmp_path):
    folded.pdf(
        path=tmp_path / "page.pdf", format="A4", margin=dict.fromkeys(["left", "right"], "15mm")
    )
    text = subprocess.check_output(["pdftotext", "-raw", tmp_path / "page.pdf", "-"], text=True)
    numbers = " ".join(folded.locator("td.number").all_text_contents()).split()
    assert len(numbers) > 1000 and not Counter(numbers) - Counter(text.split())
    for words in set(folded.locator("tbody th, td, pre").all_text_contents()):
        assert not words.isascii() or "".join(words.split()) in "".join(text.split())


def test_on_paper_nothing_is_folded_or_wider_than_the_sheet(folded):
    folded.set_viewport_size({"width": 680, "height": 960})  # A4 with margins of 15 mm
    folded.emulate_media(media="print")
    inside = "e => e.checkVisibility() && e.getBoundingClientRect().right <= 680.5"
    assert all(each(folded, "td, th, pre, img", inside))


def test_on_a_phone_labels_stay_in_view_and_legends_legible(page):
    page.set_viewport_size({"width": 390, "height": 800})
    each(page, ".scroll", "box => box.scrollLeft = 9999")
    assert min(each(page, "tbody th", "label => label.getBoundingClientRect().left")) >= 0
    per_inch = each(page, "figure img", "i => i.width / i.style.getPropertyValue('--inches')")
    assert min(per_inch) * RC["legend.fontsize"] / 72 > 9.5


def test_the_page_is_dark_in_the_dark_but_not_on_paper(page):
    colour = "getComputedStyle(document.body).backgroundColor"
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(colour) == "rgb(23, 23, 23)"
    page.emulate_media(media="print")
    assert page.evaluate(colour) == "rgb(255, 255, 255)"


def test_the_first_screen_gives_a_verdict_with_its_bars(folded):
    folded.set_viewport_size({"width": 1366, "height": 768})
    first = folded.locator(".verdict").first
    assert "as if unprotected" in first.inner_text()
    assert max(bar.bounding_box()["y"] for bar in first.locator(".track").all()) < 768


def test_every_image_decodes(page):
    widths = each(page, "img", "image => image.decode().then(() => image.naturalWidth)")
    assert len(widths) > 6 and min(widths) > 100


@pytest.mark.parametrize("width", [320, 390, 1366])
def test_the_page_does_not_scroll_sideways(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_nothing_but_the_scores_lies_outside_the_file(page):
    targets = each(page, "[src], [href]", "e => e.getAttribute('src') ?? e.getAttribute('href')")
    assert all(target.startswith(("data:", "#", "scores/")) for target in targets)
    assert "scores/scores-test-0.csv.gz" in targets
    assert all(page.locator(target).count() == 1 for target in targets if target[0] == "#")
    assert "url(" not in page.locator("style").text_content()


def test_markup_in_names_and_transcripts_stays_text(page):
    assert page.locator("h1").text_content().endswith(HOSTILE)
    assert page.locator(".verdict h3").nth(1).text_content().startswith(HOSTILE)
    assert page.locator("q").last.text_content() == "<script>alert(1)</script>"
    assert page.locator("main script, [onerror]").count() == 0


def test_verdicts_come_first_and_provenance_last(page):
    headings = page.locator("h2").all_text_contents()
    assert (headings[0], headings[-1]) == ("Verdicts", "Provenance")
    assert headings[1] == "Listen"
    assert headings.index("Templates: attacks and costs") < headings.index(
        "Attacks beyond that paper"
    )
