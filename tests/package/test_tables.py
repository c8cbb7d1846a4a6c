"""Tables show a user's text as it was given."""

import pgtutor
from pgtutor.metrics.evaluation import Evaluation
from pgtutor.show.tables import Table


def test_labels_are_not_read_as_numbers():
    table = Table({"1.0": {"a": 0.5, "b": "1e3"}, "1e3": {"a": 12000}}, "A note.", digits=3)
    lines = [line.split() for line in repr(table).splitlines()]
    assert lines == [["a", "b"], ["1.0", "0.500", "1e3"], ["1e3", "12,000", "-"], ["A", "note."]]


def test_html_is_escaped_and_has_its_labels_on_the_left():
    html = Table({"<i>": {"<u>": "<b>"}}, "<s>")._repr_html_()
    assert all(f"&lt;{tag}&gt;" in html and f"<{tag}>" not in html for tag in "iubs")
    assert '<tr><th style="text-align:left">&lt;i&gt;' in html


def test_an_evaluation_keeps_its_systems_name_and_marks_missing_values(small_data):
    report = pgtutor.evaluate(small_data, "lead3").report | {"system": "1e3"}
    report["novel_ngrams"] = dict.fromkeys(report["novel_ngrams"])
    lines = [line.split() for line in repr(Evaluation(report, [])).splitlines()]
    assert lines[3][:2] == ["1e3", f"{report['rouge1']:.2f}"]
    assert ["novel", "%", *"-----"] in lines
