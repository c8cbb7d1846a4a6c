import shutil

import pytest

from pgtutor import resources
from pgtutor.cli import main

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.mark.parametrize("scripts", [True, False])
def test_the_viewer(browser, tmp_path, capsys, scripts):
    path = tmp_path / "summary.html"
    assert (
        main(["summarize", str(resources.ARTICLES / "ferry-rescue.txt"), "--html", str(path)]) == 0
    )
    page, requests = browser.new_context(java_script_enabled=scripts).new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    assert requests == [path.as_uri()]
    assert page.inner_text(".pgtutor-summary").split() == capsys.readouterr().out.split()

    resting = page.inner_html(".pgtutor-source")
    page.hover("[data-attention] >> nth=2")
    assert ("0, 158, 115" in page.inner_html(".pgtutor-source")) == scripts
    assert "0, 158, 115" not in resting
