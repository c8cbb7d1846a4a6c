"""The measures that set two things side by side: evaluations, heads, and meanings."""

import json

import numpy as np
import pytest
import torch
from helpers import VOCABULARY, write_rows
from scipy import stats

import pgtutor
from pgtutor.corpora import Newswire
from pgtutor.metrics.divergence import head_divergence
from pgtutor.metrics.significance import Difference, column
from pgtutor.metrics.switch import switch_measures
from pgtutor_cli import main


def test_compare(small_data, tmp_path, capsys):
    halves = [
        {"summary": "\n".join(s.summary.splitlines()[:-1])}
        for s in Newswire(200, 20).stories("test")
    ]
    lead = pgtutor.evaluate(small_data, "lead3", out=tmp_path / "a")
    other = pgtutor.evaluate(
        small_data, predictions=write_rows(tmp_path / "p.jsonl", halves), out=tmp_path / "b"
    )
    assert main(["compare", str(tmp_path / "a"), str(tmp_path / "b"), "--json"]) == 0
    measures = json.loads(capsys.readouterr().out)["measures"]
    found = measures["rouge2"]
    assert found["difference"] == pytest.approx(other["rouge2"] - lead["rouge2"])
    assert 0 < found["interval"][0] < found["difference"] < found["interval"][1]
    assert (
        found["p"] == stats.wilcoxon(*(column(e.articles, "rouge2") for e in (other, lead))).pvalue
    )
    assert found["significant"] and "p_gen" not in measures
    assert "significant" in str(pgtutor.compare(lead, other))
    assert "significant" not in str(pgtutor.compare(lead, lead))


def test_compare_refuses_other_articles_and_missing_folders(small_data, tmp_path, capsys):
    pgtutor.evaluate(small_data, "lead3", out=tmp_path / "a")
    pgtutor.evaluate(small_data, "lead3", split="validation", out=tmp_path / "b")
    for other, cause in [("b", "different articles"), ("c", "Cannot read")]:
        assert main(["compare", str(tmp_path / "a"), str(tmp_path / other)]) == 2
        assert cause in capsys.readouterr().err


def test_the_interval_is_paired_and_99_percent_wide():
    random = np.random.default_rng(1)
    first, change = 50 * random.normal(size=400), random.normal(size=400)
    low, high = Difference.of(first, first + change).interval
    assert high - low == pytest.approx(2 * 2.576 * change.std() / 20, rel=0.06)


def test_head_divergence():
    attention = torch.randn(2, 3, 4, 5).softmax(dim=-1)
    found = head_divergence(attention, torch.arange(4) < torch.tensor([[4], [2]]))
    for b, steps in enumerate([4, 2]):
        for j, k in np.ndindex(3, 3):
            expected = np.mean(
                [stats.entropy(attention[b, j, t], attention[b, k, t]) for t in range(steps)]
            )
            assert found[b, j, k] == pytest.approx(expected, abs=1e-5)


def test_p_gen_by_kind_of_word():
    found = switch_measures(
        ["w1", "zed", "<unk>", ".", "1,200"], [0.8, 0.0, 0.2, 0.5, 0.3], VOCABULARY
    )
    assert found["p_gen_by_kind"] == {
        "punctuation": 0.5,
        "common": 0.8,
        "other": None,
        "number": 0.3,
        "unknown": 0.1,
    }
    assert found["unk"] == 20
