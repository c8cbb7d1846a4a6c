import json

import pytest
from helpers import write_rows
from hypothesis import given, settings
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer

import pgtutor
from pgtutor import UserError
from pgtutor.corpora import Newswire, Story
from pgtutor.metrics.evaluation import Evaluation, mean_scores, score_story
from pgtutor.metrics.overlap import duplication, novelty
from pgtutor.metrics.rouge import ROUGES, rouge
from pgtutor.text import sentences_of, tokenize

WORDS = st.sampled_from(["runs", "running", "cat", "cats", "n't", "u.s.", ".", "é", *"abcdefg"])
SENTENCES = st.lists(st.lists(WORDS, max_size=12), max_size=4)
TEST = list(Newswire(200, 20).stories("test"))


@settings(max_examples=1000)
@given(SENTENCES, SENTENCES)
def test_rouge_is_exactly_the_librarys(summary, reference):
    texts = ("\n".join(map(" ".join, text)) for text in (reference, summary))
    plain = RougeScorer(ROUGES, use_stemmer=True).score(*texts)
    assert rouge(summary, reference) == {name: 100 * plain[name].fmeasure for name in ROUGES}


@pytest.mark.parametrize("joint", ["\n", " "])
def test_swapped_sentences_keep_full_rouge_l(joint):
    story = Story("1", "Anything.", "The ferry sank.\nNobody was hurt.")
    assert score_story(story, f"Nobody was hurt.{joint}The ferry sank.")["rougeLsum"] == 100


def test_spelling_does_not_change_the_score():
    story = Story("1", "Anything.", "She doesn't (yet) know.")
    assert score_story(story, "she does n't -LRB- yet -RRB- know .")["rouge2"] == 100


def test_novelty():
    shares = novelty(sentences_of("a b c .\na b x ."), tokenize("a b c . e e ."))
    assert shares == pytest.approx({"1": 20, "2": 50, "3": 400 / 6, "4": 80, "sentences": 50})
    assert novelty([["a", "b"]], tokenize("a b c ."))["sentences"] == 100


def test_duplication():
    shares = duplication(sentences_of("a b .\na b .\nc ."))
    assert shares == pytest.approx(
        {"1": 50, "2": 200 / 7, "3": 100 / 6, "4": 0, "sentences": 100 / 3}
    )


def test_means_leave_out_what_could_not_be_measured():
    rows = [
        {"id": "a", "x": 1, "in": {"y": None, "z": None}},
        {"id": "b", "x": 2, "in": {"y": 4, "z": None}},
    ]
    assert mean_scores(rows) == {"x": 1.5, "in": {"y": 4, "z": None}}


def test_lead3_is_the_first_three_sentences():
    row = score_story(Story("1", "Mr. Oak left. He ran! Why? Nobody knows.", "He ran."), None)
    assert row["summary"] == "mr. oak left .\nhe ran !\nwhy ?"
    assert row["lead3"] == {name: row[name] for name in ROUGES}


def test_the_share_taken_from_the_lead():
    story = Story("1", "Mr. Oak left. He ran! Why? Nobody knows who paid.", "He ran.")
    summaries = None, "nobody knows who paid", "oak left . nobody", "why ?"
    assert [score_story(story, text)["from_lead3"] for text in summaries] == [100, 0, 50, None]


@pytest.mark.parametrize("with_ids", [False, True])
@pytest.mark.parametrize("sample", [None, 7])
def test_predictions_meet_their_articles(small_data, tmp_path, with_ids, sample):
    rows = [{"summary": s.summary} | ({"id": s.id} if with_ids else {}) for s in TEST]
    path = write_rows(tmp_path / "p.jsonl", rows[::-1] if with_ids else rows)
    scores = pgtutor.evaluate(small_data, predictions=path, sample=sample)
    assert (scores["n"], scores["rouge2"]) == (sample or 20, 100)
    assert 0 < scores["lead3"]["rouge2"] < 100 and "p_gen" not in scores.report


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"summary": "a"}] * 19, "19 summaries but the split has 20"),
        ([], "0 summaries"),
        ([{"summary": "a", "id": "test-0"}], "no summary for 19 of the 20"),
        ([{"summary": "a", "id": "test-0"}] * 2, "line 2: the id 'test-0' came before"),
        ([{"summary": "a", "id": "x"}], "'x' is not in the split"),
        ([{"summary": "a", "id": "test-0"}, {"summary": "a"}], "line 2: either every line"),
        ([{"text": "a"}], 'line 1 needs a "summary"'),
    ],
)
def test_predictions_that_do_not_fit_are_refused(small_data, tmp_path, rows, message):
    with pytest.raises(UserError, match=message):
        pgtutor.evaluate(small_data, predictions=write_rows(tmp_path / "p.jsonl", rows))


def test_a_blank_article_does_not_shift_the_predictions(tmp_path, capsys):
    rows = [
        {"article": article, "summary": word}
        for article, word in [("x", "a"), (" ", "b"), ("y", "c")]
    ]
    path = write_rows(tmp_path / "rows.jsonl", rows)
    scores = pgtutor.evaluate(path, predictions=path)
    assert (scores["n"], scores["rouge1"]) == (2, 100)
    assert "Skipped 1 rows" in capsys.readouterr().err


def test_a_sample_is_seeded_and_not_a_prefix():
    first, again = (pgtutor.evaluate("newswire", "lead3", sample=50) for _ in range(2))
    assert first == again
    places = [int(row["id"].split("-")[1]) for row in first.articles]
    assert len(set(places)) == 50 and 400 < sum(places) / 50 < 600


def test_a_saved_evaluation_reads_back_and_serves_as_predictions(
    small_data, finished_run, tmp_path
):
    scores = pgtutor.evaluate(small_data, finished_run, out=tmp_path)
    assert Evaluation.read(tmp_path) == scores
    assert json.loads((tmp_path / "evaluation.json").read_bytes())["format_version"] == 1
    again = pgtutor.evaluate(small_data, predictions=tmp_path / "articles.jsonl")
    for name in (*ROUGES, "novel_ngrams", "duplicate_ngrams", "length"):
        assert again[name] == scores[name]
    with pytest.raises(UserError, match="would overwrite the predictions"):
        pgtutor.evaluate(small_data, predictions=tmp_path / "articles.jsonl", out=tmp_path)
