import json

import pytest

from pgtutor import resources
from pgtutor_cli import main

pytestmark = pytest.mark.slow


@pytest.fixture
def opened(browser, tmp_path, capsys):
    """Summarises a text with four heads. Gives the page and the printed summary."""

    def open_page(text, scripts=True, **device):
        (article := tmp_path / "article.txt").write_text(text, encoding="utf-8")
        path = tmp_path / "summary.html"
        assert main(["summarize", str(article), "--model", "four-heads", "--html", str(path)]) == 0
        page, requests = browser.new_context(java_script_enabled=scripts, **device).new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        assert requests == [path.as_uri()]
        return page, capsys.readouterr().out

    return open_page


def source_styles(page, name):
    words = page.locator(".pgtutor-source span")
    return words.evaluate_all(f"words => words.map(word => word.style.{name})")


def test_the_viewer_reads_without_scripts(opened):
    page, printed = opened(resources.sample_article("ferry-rescue"), scripts=False)
    assert page.inner_text(".pgtutor-summary").split() == printed.split()
    word = page.locator("[data-attention]").first
    assert "p_gen" in word.get_attribute("title") and word.get_attribute("title").count("|") == 3
    assert "background-color" in word.get_attribute("style")
    assert page.locator("button").count() == 0


def test_pointing_shows_each_heads_attention_and_the_coverage(opened):
    page, _ = opened(resources.sample_article("ferry-rescue"))
    resting, words = source_styles(page, "backgroundColor"), page.locator("[data-attention]")
    words.first.hover()
    assert not any(source_styles(page, "boxShadow"))  # Nothing is covered before the first step.

    words.nth(8).focus()
    assert any(source_styles(page, "boxShadow"))
    heads, seen = json.loads(words.nth(8).get_attribute("data-attention")), []
    for button, head in zip(page.locator("button").all(), heads, strict=True):
        button.press("Enter")
        seen.append(source_styles(page, "backgroundColor"))
        lit = [i for i, colour in enumerate(seen[-1]) if not colour.endswith(", 0)")]
        assert lit == [place for place, _ in head]
    assert len(set(map(tuple, seen))) == 4

    page.mouse.move(1270, 5)
    assert source_styles(page, "backgroundColor") == resting


def test_the_page_explains_itself(opened):
    article = resources.sample_article("walking-study")
    page, printed = opened(article)
    assert page.title() == page.inner_text("h1") == "Summary of article.txt"
    assert page.inner_text(".plain").split() == printed.split()
    text = page.inner_text("main")
    for part in ("four-heads", "may be wrong", "Reading stopped here, 370 tokens", article[-40:]):
        assert part in text
    marked = page.locator(".pgtutor-unsupported").count()
    assert marked == text.count("Check sentence") > 0


def test_the_numbers_are_reached_by_touch_and_by_keyboard_on_a_phone(opened):
    phone = {"has_touch": True, "viewport": {"width": 390, "height": 700}}
    page, _ = opened(resources.sample_article("ferry-rescue"), **phone)
    words = page.locator("[data-attention]")
    words.nth(3).tap()
    assert words.nth(3).get_attribute("title") in page.inner_text(".pgtutor-numbers")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Tab")
    expected = f"{words.nth(5).inner_text()}: {words.nth(5).get_attribute('title')}"
    assert page.inner_text(".pgtutor-numbers") == expected
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_an_articles_markup_stays_text(opened):
    page, _ = opened('The <b>mayor</b> wrote <img src=x> & "more" on Monday. ' * 3)
    assert "<b>mayor</b>" in page.inner_text(".pgtutor-source")
    assert page.locator("b, img").count() == 0
