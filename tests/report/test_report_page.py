import shutil

import pytest
from playwright.sync_api import sync_playwright
from report.invented import HOSTILE

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")


@pytest.fixture(scope="module")
def page(report, tmp_path_factory):
    """The page alone in a folder, offline, with every table and player unfolded."""
    alone = tmp_path_factory.mktemp("alone") / "report.html"
    shutil.copy(report / "report.html", alone)
    with sync_playwright() as playwright:
        options = ["--disable-gpu", "--disable-quic"]
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=options)
        page = browser.new_page(offline=True)
        page.goto(alone.as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
        yield page


def each(page, selector, function):
    return page.eval_on_selector_all(selector, f"all => Promise.all(all.map({function}))")


def test_every_recording_loads_and_plays(page):
    played = each(page, "audio", "a => (a.muted = true, a.play().then(() => a.duration))")
    assert played == pytest.approx([1.5, 3, 1.5, 1.5, 1.5, 1.5], abs=0.15)


def test_every_image_decodes(page):
    widths = each(page, "img", "image => image.decode().then(() => image.naturalWidth)")
    assert len(widths) > 6 and min(widths) > 100


@pytest.mark.parametrize("width", [320, 390, 1366])
def test_the_page_does_not_scroll_sideways(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_nothing_is_referenced_outside_the_file(page):
    targets = each(page, "[src], [href]", "e => e.getAttribute('src') ?? e.getAttribute('href')")
    assert all(target.startswith(("data:", "#")) for target in targets)
    assert all(page.locator(target).count() == 1 for target in targets if target[0] == "#")
    assert "url(" not in page.locator("style").text_content()


def test_markup_in_names_and_transcripts_stays_text(page):
    assert page.locator("h1").text_content().endswith(HOSTILE)
    assert page.locator(".verdict h3").last.text_content().startswith(HOSTILE)
    assert page.locator("q").last.text_content() == "<script>alert(1)</script>"
    assert page.locator("script, [onerror]").count() == 0


def test_verdicts_come_first_and_provenance_last(page):
    headings = page.locator("h2").all_text_contents()
    assert (headings[0], headings[-1]) == ("Verdicts", "Provenance")
