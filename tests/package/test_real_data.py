"""Checks on CNN/DailyMail. Each skips unless PGTUTOR_CNNDM names a copy."""

import json

import pyarrow.parquet as pq
import pytest
from helpers import write_rows
from score_faithfulness import agreement

import pgtutor
from pgtutor import resources
from pgtutor.corpora import open_corpus
from pgtutor.corpora.corpus import FirstRows
from pgtutor.metrics.rouge import ROUGES
from pgtutor.text import tokenize

pytestmark = pytest.mark.slow


def beside(real_data, name):
    if not (real_data.parent / name).exists():
        pytest.skip(f"needs {name} beside PGTUTOR_CNNDM")
    return real_data.parent / name


def test_sees_outputs_get_their_known_scores(real_data, tmp_path):
    rows = pq.read_table(beside(real_data, "published_outputs/see2017_test.parquet")).to_pylist()
    path = write_rows(tmp_path / "see.jsonl", ({"summary": row["pointer_gen_cov"]} for row in rows))
    scores = pgtutor.evaluate(real_data, predictions=path)
    assert [scores[name] for name in ROUGES] == pytest.approx([39.26, 17.23, 36.17], abs=0.05)
    assert list(scores["lead3"].values()) == pytest.approx([40.1, 17.5, 36.4], abs=0.4)


def test_raw_and_treebank_stories_give_the_same_tokens(real_data):
    folder = beside(real_data, "formats/stories_tokenized")
    raw = sorted(folder.glob("same_stories_raw/*.story"))
    assert raw
    for path in raw:
        treebank = folder / "cnn_stories_tokenized" / path.name
        assert tokenize(path.read_text("utf-8")) == tokenize(treebank.read_text("utf-8"))


def test_the_shipped_model_earns_its_recorded_scores(real_data):
    scores = pgtutor.evaluate(real_data, "coverage", sample=2000, block_trigrams=False)
    assert scores["rouge1"] >= 36 and scores["duplicate_ngrams"]["3"] < 6
    recorded = json.loads((resources.RESULTS / "shipped" / "coverage.json").read_bytes())
    assert scores["rouge1"] == pytest.approx(recorded["rouge1"], abs=0.8)  # a sample against all


def test_the_default_passes_lead3_with_whole_sentences_of_the_article(real_data):
    scores = pgtutor.evaluate(real_data, split="validation", sample=500)
    assert all(scores[name] > scores["lead3"][name] for name in ROUGES)
    assert scores["faithfulness"] > 99 and scores["from_lead3"] < 75


def test_faithfulness_agrees_with_the_crowd(real_data):
    found = agreement(beside(real_data, "other_data/qags/cnndm_judgements.jsonl"))
    assert found["pearson"] >= 0.62
    assert found["unmarked"]["judged_true"] > 90 > 60 > found["marked"]["judged_true"]


def test_the_pointer_generator_hardly_repeats_itself_and_passes_the_small_model(real_data):
    sample = {"split": "validation", "sample": 200, "block_trigrams": False}
    ours, small = (
        pgtutor.evaluate(real_data, m, **sample) for m in ("pointer-generator", "coverage")
    )
    assert ours["rouge1"] > small["rouge1"] and ours["duplicate_ngrams"]["3"] < 5


def test_afternoon_passes_lead3_without_being_a_copy_of_it(real_data):
    scores = pgtutor.evaluate(real_data, "afternoon", split="validation", sample=1000)
    assert all(scores[name] > scores["lead3"][name] for name in ROUGES)
    assert scores["length"] <= 75 and scores["from_lead3"] < 65 and scores["unk"] == 0


def test_the_paper_preset_learns_in_twenty_steps(real_data, tmp_path):
    """On fixed articles: batches differ from each other by more than twenty steps can gain."""
    settings = {"steps": 20, "validation_size": 32, "validate_every": 1}
    data = FirstRows(open_corpus(real_data), 25_000)  # enough words to fill its vocabulary
    model = pgtutor.train(tmp_path, data, preset="paper", threads=1, **settings)
    assert model.model.vocab == model.config.model.vocab_size
    losses = [line["validation"]["nll"] for line in model.history]
    assert len(losses) == 20 and max(losses[-5:]) < losses[0] - 0.03
