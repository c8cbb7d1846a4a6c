import json

import pytest
from helpers import write_rows

import pgtutor
from pgtutor import resources
from pgtutor.metrics.faithfulness import faithfulness, unsupported_sentences
from pgtutor.text import article_tokens, sentences_of
from pgtutor_cli import main

ARTICLE = "The old ferry was towed to port. All sailings are off until Monday."


@pytest.mark.parametrize(
    ("summary", "score", "unsupported"),
    [
        (ARTICLE, 100, []),
        ("THE OLD FERRY, was towed", 100, []),
        ("The ferry was towed.", 75, []),  # cut from one sentence: 1 of its 2 trigrams
        ("The ferry was towed until Monday.", 12.5, [0]),  # a splice: 1 of 4
        ("Towed was the ferry.", 0, [0]),
        ("All sailings are off. A boat sank.", 50, [1]),
        ("Monday.", 100, []),
        ("Tuesday.", 0, [0]),
        ("...", None, []),
        ("", None, []),
    ],
)
def test_scores_worked_by_hand(summary, score, unsupported):
    sentences, article = sentences_of(summary), article_tokens(ARTICLE)
    assert faithfulness(sentences, article) == score
    assert unsupported_sentences(sentences, article) == unsupported


def test_evaluate_gives_it_for_each_article_and_as_a_mean(tmp_path):
    rows = [{"article": f"{ARTICLE} Item {n}.", "summary": "A ferry broke down."} for n in range(3)]
    data = write_rows(tmp_path / "rows.jsonl", rows)
    summaries = ({"summary": text} for text in ("The ferry was towed.", "Tuesday.", ""))
    scores = pgtutor.evaluate(data, predictions=write_rows(tmp_path / "own.jsonl", summaries))
    assert [row["faithfulness"] for row in scores.articles] == [75, 0, None]
    assert scores["faithfulness"] == 37.5 and "faithfulness 37.5" in repr(scores)
    compared = pgtutor.compare(scores, pgtutor.evaluate(data, "lead3"))
    assert compared.measures["faithfulness"].difference == 62.5


def test_summarize_marks_a_false_splice_outside_the_summarys_text(capsys, warnings):
    ferry = str(resources.ARTICLES / "ferry-rescue.txt")
    command = ["summarize", ferry, "--model", "word-prior-loss", "--min-length", "35"]
    command += ["--unk", "--no-block-trigrams"]
    splice = "The ferry was towed to Kilvarrock on the route until Monday."
    assert main(command) == 0
    assert capsys.readouterr().out.splitlines()[2] == splice
    assert warnings().count("Check sentence") == 1 and splice in warnings()
    assert main([*command, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["unsupported"] == [2]
