"""Figures are saved as PDF, SVG or PNG, and charts take any number of series."""

from xml.etree import ElementTree

import pytest

from pgtutor import UserError
from pgtutor.show import charts

PRICES = r"from $5 to $\oddcommand"  # Matplotlib's own style would take this for a bad formula.


@pytest.fixture(scope="module")
def picture():
    return charts.bars({"Prices": {PRICES: 2.5}})


def test_a_figure_is_saved_in_the_format_that_its_name_ends_in(picture, tmp_path):
    for name in ("a.PDF", "a.svg", "a.png"):
        picture.save(str(tmp_path / name))
    pdf = (tmp_path / "a.PDF").read_bytes()
    assert pdf.startswith(b"%PDF") and b"/Type3" not in pdf
    assert ElementTree.parse(tmp_path / "a.svg").getroot().tag.endswith("svg")
    assert PRICES in (tmp_path / "a.svg").read_text(encoding="utf-8")
    assert (tmp_path / "a.png").read_bytes() == picture.png
    with pytest.raises(UserError, match="end its name in .pdf, .svg or .png"):
        picture.save(tmp_path / "a.docx")


def test_an_edited_figure_is_not_replaced(picture, tmp_path):
    path = tmp_path / "a.svg"
    picture.save(path)
    picture.save(path)
    path.write_text("with my labels")
    with pytest.raises(UserError, match="a.svg exists"):
        picture.save(path)
    assert path.read_text() == "with my labels"


def test_no_two_of_nine_series_look_alike():
    names = [f"model {number}" for number in range(9)]
    bars = charts.bars({"T": {name: {"score": 1} for name in names}})
    histogram = charts.histogram("T", dict.fromkeys(names, [1, 2]), "tokens")
    lines = charts.lines({"T": dict.fromkeys(names, ([1, 2], [1, 2]))}, "step")
    for chart in (bars, histogram):
        patches = chart._figure.axes[0].patches
        assert len({(p.get_facecolor(), p.get_hatch(), p.get_linestyle()) for p in patches}) == 9
    assert len({(line.get_color(), line.get_marker()) for line in lines._figure.axes[0].lines}) == 9
