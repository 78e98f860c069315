"""The reports as Chromium lays them out."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.report.data import KINDS

pytestmark = [
    pytest.mark.xdist_group("report"),
    pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium"),
]

# In CSS pixels. Paper is A4, less the margins.
WIDTHS = {"phone": 390, "desk": 1280, "paper": 680}
MEASURE = """() => ({
    width: document.documentElement.scrollWidth,
    overflowing: [...document.querySelectorAll(".scroll, td, dd, li")]
        .filter(box => box.scrollWidth > box.clientWidth + 1).map(box => box.outerHTML.slice(0, 200)),
    imageWidths: [...document.images].map(image => image.naturalWidth && image.width),
    deadLinks: [...document.links].map(link => link.hash).filter(hash => !document.querySelector(hash)),
    scripts: document.scripts.length,
})"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-quic"])


@pytest.mark.parametrize("kind", KINDS)
def test_a_report_fits_a_phone_a_desk_and_paper(reports, browser, kind):
    page, requested = browser.new_page(), []
    page.on("request", lambda request: requested.append(request.url))
    address = (reports[kind].folder / "report.html").as_uri()
    page.goto(address)
    page.evaluate("document.querySelectorAll('details').forEach(box => box.open = true)")
    for medium, width in WIDTHS.items():
        page.emulate_media(media="print" if medium == "paper" else "screen")
        page.set_viewport_size({"width": width, "height": 800})
        found = page.evaluate(MEASURE)
        assert min(found.pop("imageWidths")) > 300, medium
        assert found == {"width": width, "overflowing": [], "deadLinks": [], "scripts": 0}, medium
    assert [url for url in requested if not url.startswith("data:")] == [address]
    assert 3 <= page.pdf(format="A4").count(b"/Type /Page\n") <= 11
    page.close()
