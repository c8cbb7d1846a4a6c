import build_site
import pytest

pytestmark = pytest.mark.slow


def test_the_site_draws_its_formulas_and_figures_with_no_outside_request(browser, tmp_path):
    assert build_site.build(tmp_path) == 0
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "notebooks" / "05_coverage.html").as_uri())
    formulas = page.locator('math[display="block"]').all()
    assert len(formulas) >= 3 and all(f.bounding_box()["height"] > 12 for f in formulas)
    assert "∑" in formulas[0].text_content() and "$" not in page.inner_text("article p >> nth=8")
    figures = page.locator(".cell_output img").evaluate_all(
        "all => all.map(i => [i.naturalWidth, i.alt])"
    )
    assert len(figures) >= 4 and all(width > 300 and " " in alt for width, alt in figures)

    page.goto((tmp_path / "search.html").as_uri() + "?q=trigram")
    page.wait_for_selector('#search-results a[href*="04_beam_search"]')
    assert all(url.startswith(tmp_path.as_uri()) for url in requests)
