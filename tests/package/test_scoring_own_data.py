"""Other people's references and predictions get the right score, or a message."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from helpers import INPUTS, TINY, command, write_rows
from rouge_score.rouge_scorer import RougeScorer
from saving import csv_text, written

import pgtutor
from pgtutor import UserError
from pgtutor.corpora import open_corpus
from pgtutor.corpora.cache import build_vocabulary, encode_split
from pgtutor.metrics.rouge import ROUGES
from pgtutor.summarizer import Summarizer
from pgtutor.support import files
from pgtutor.text import article_tokens
from pgtutor_cli import main

THREE = INPUTS / "three.jsonl"
ROWS = list(map(json.loads, THREE.read_text().splitlines()))
REFERENCES = [row["summary"] for row in ROWS]


def rouges(data=THREE, predictions=INPUTS / "pred_space.txt", **options):
    evaluation = pgtutor.evaluate(data, predictions=predictions, **options)
    return [round(evaluation[name], 1) for name in ROUGES]


def test_a_list_is_sentences_or_alternatives_as_the_user_says(warnings):
    data = INPUTS / "multiref.jsonl"
    assert rouges(data, summary_list="alternatives") == [100] * 3
    assert rouges(data, summary_list="sentences")[0] == 57.6 and "list" not in warnings()
    with pytest.raises(UserError, match="give --summary-list alternatives"):
        rouges(data)
    with pytest.raises(UserError, match="sentences or alternatives"):
        rouges(data, summary_list="both")


def test_each_rouge_takes_its_best_alternative(tmp_path):
    references, summary = ["d c b a", "a b x y z w"], "a b c d"
    data = write_rows(tmp_path / "a.jsonl", [{"article": "word " * 20, "summary": references}])
    expected = RougeScorer(ROUGES, use_stemmer=True).score_multi(references, summary)
    found = rouges(data, written(tmp_path / "p.txt", summary), summary_list="alternatives")
    assert found == [round(100 * expected[name].fmeasure, 1) for name in ROUGES]


def test_each_alternative_is_a_training_pair_and_stays_with_its_article(tmp_path):
    corpus = open_corpus(INPUTS / "multiref.jsonl", summary_list="alternatives")
    assert len(encode_split(corpus, "train", build_vocabulary(corpus, 99), 99, 99)) == 9
    data = shutil.copy(INPUTS / "multiref.jsonl", tmp_path / "train.jsonl")
    run = pgtutor.train(tmp_path / "run", data, preset="toy", summary_list="alternatives", **TINY)
    seen = run.folder.read_rows()
    assert (len(seen.train), len(seen.validation)) == (2, 1)
    assert not set(seen.train) & set(seen.validation)


@pytest.mark.parametrize("printed", [json.dumps, repr, lambda x: repr(x).replace("', '", "'\n '")])
def test_a_list_that_was_saved_into_a_csv(tmp_path, printed):
    rows = map(json.loads, (INPUTS / "multiref.jsonl").read_text().splitlines())
    table = csv_text([row | {"summary": printed(row["summary"])} for row in rows])
    assert rouges(written(tmp_path / "a.csv", table), summary_list="alternatives") == [100] * 3


@pytest.mark.parametrize("meaning", [None, "sentences", "alternatives"])
def test_a_list_of_tokens_is_a_text(meaning, warnings):
    backwards = INPUTS / "pred_rev.txt"
    found = rouges(INPUTS / "toklist.jsonl", backwards, summary_list=meaning)
    assert found == rouges(THREE, backwards) and found[2] == 23.0 and not warnings()


@pytest.mark.parametrize("name", ["pred_pegasus.txt", "pred_t.jsonl", "pred_fs.txt"])
def test_other_tools_files(name):
    assert rouges(predictions=INPUTS / name) == [100] * 3


@pytest.mark.parametrize(
    "form",
    ["{} <q> {}", "{} [X_SEP] {}", "</s><s>{} {}</s><pad><pad>", "<pad> {} {}</s>"]
    + ["[CLS] {} [SEP] {} [SEP]", "[unused0] {} [unused2] {} [unused1]", "{}\r{}"],
)
def test_special_tokens_are_not_scored(tmp_path, form):
    text = "".join(form.format(*summary.splitlines()) + "\n" for summary in REFERENCES)
    assert rouges(predictions=written(tmp_path / "p.txt", text)) == [100] * 3


@pytest.mark.parametrize(
    ("form", "mark"),
    [("{} <sep> {}", "<sep>"), ("{}\\n{}", "\\\\n"), ("un@@ do {} {}", "@@"), ("▁a {} {}", "▁")],
)
def test_unknown_marks_and_subwords_are_named(tmp_path, form, mark):
    lines = [form.format(*summary.splitlines()) for summary in REFERENCES]
    with pytest.raises(UserError, match=f"hold {mark}"):
        rouges(predictions=written(tmp_path / "p.txt", "\n".join(lines)))
    rows = [row | {"summary": line} for row, line in zip(ROWS, lines, strict=True)]
    with pytest.raises(UserError, match=f"references of a.jsonl hold {mark}"):
        pgtutor.evaluate(write_rows(tmp_path / "a.jsonl", rows), "lead3")


def test_the_whole_of_fairseqs_log(tmp_path):
    lines = ["2026-01-05 | INFO | loading model"]
    for n in (2, 0, 1):
        best = REFERENCES[n].replace("\n", " ")
        lines += [f"S-{n}\tx", f"H-{n}\t-0.4\t12 7", f"D-{n}\t-0.4\t{best}", f"D-{n}\t-0.9\tworse"]
    assert rouges(predictions=written(tmp_path / "p.txt", "\n".join(lines))) == [100] * 3
    with pytest.raises(UserError, match="fairseq's output, but has gaps"):
        rouges(predictions=written(tmp_path / "p.txt", "\n".join(lines[:-4])))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("p.json", json.dumps(REFERENCES)),
        ("p.txt", json.dumps(REFERENCES, indent=2)),
        ("p.jsonl", "\n".join(map(json.dumps, REFERENCES))),
        ("p.json", json.dumps([{"summary_text": text} for text in REFERENCES])),
        ("p.jsonl", "\n".join(json.dumps({"prediction": text.split()}) for text in REFERENCES)),
    ],
    ids=["list", "indented", "lines", "pipeline", "tokens"],
)
def test_predictions_in_json(tmp_path, name, text):
    assert rouges(predictions=written(tmp_path / name, text)) == [100] * 3


def test_a_file_that_also_has_the_references_is_not_scored_on_those(tmp_path):
    rows = [row | {"prediction": "Something else."} for row in ROWS]
    with pytest.raises(UserError, match="both 'summary' and 'prediction'"):
        rouges(predictions=write_rows(tmp_path / "p.jsonl", rows))


def test_data_sets_with_marks(capsys):
    columns = {"article_column": "article_text", "summary_column": "abstract_text"}
    assert rouges(INPUTS / "arxiv.jsonl", **columns) == rouges(INPUTS / "mn") == [100] * 3
    story = next(open_corpus(INPUTS / "mn").stories("test"))
    assert article_tokens(story.article) == 2 * article_tokens(ROWS[0]["article"])
    assert main(["summarize", str(INPUTS / "mn" / "test.src")]) == 0
    assert not {"newline_char", "|"} & set(article_tokens(capsys.readouterr().out))


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "names",
    [
        ("a.source", "a.target"),
        ("train.article.txt", "train.title.txt"),
        ("src-test.txt", "tgt-test.txt"),
    ],
)
def test_parallel_files_by_either_name_or_their_folder(tmp_path, names, end):
    for name, key in zip(names, ("article", "summary"), strict=True):
        written(tmp_path / name, "".join(row[key].replace("\n", " ") + end for row in ROWS))
    for data in (tmp_path, *(tmp_path / name for name in names)):
        assert rouges(data) == [100] * 3


def test_a_stray_carriage_return_splits_no_line():
    assert rouges(INPUTS / "cr") == [100] * 3


def test_one_column_is_never_both_article_and_summary():
    data = INPUTS / "kagglenews.csv"
    with pytest.raises(UserError, match="no column named article or document.*ctext"):
        rouges(data, summary_column="text")
    with pytest.raises(UserError, match="cannot be both"):
        rouges(data, article_column="text", summary_column="TEXT")
    assert rouges(data, article_column="ctext", summary_column="text") == [100] * 3
    with pytest.raises(UserError, match="far longer than their articles"):
        pgtutor.evaluate(data, "lead3", article_column="text", summary_column="ctext")


def test_rows_that_stand_twice_are_counted_aloud(tmp_path, warnings):
    data = write_rows(tmp_path / "train.jsonl", ROWS + ROWS)
    pgtutor.train(tmp_path / "run", data, preset="toy", **TINY)
    assert "3 training rows of train.jsonl repeat" in warnings()
    assert pgtutor.evaluate(INPUTS / "twice", "lead3")["n"] == 3
    assert "3 of the 6 rows repeat" in warnings()


@pytest.mark.parametrize(
    ("one", "other", "flag"),
    [
        ({}, {"seeded_splits": True}, "give the other --seeded-splits"),
        ({"summary_list": "alternatives"}, {}, "the same --summary-list"),
        ({"sample": 2}, {}, "the same --sample."),
    ],
)
def test_compare_names_the_option_that_differs(one, other, flag):
    first, second = (
        pgtutor.evaluate(INPUTS / "multiref.jsonl", "lead3", **{"summary_list": "sentences"} | o)
        for o in (one, other)
    )
    with pytest.raises(UserError, match=flag):
        pgtutor.compare(first, second)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["summarize", ROWS[0]["article"]], "looks like the article itself"),
        (["summarize", ROWS[0]["article"] * 9], "looks like the article itself"),
        (["summarize", "x" * 300], "too long"),
        (["summarize", THREE, "--model", "x" * 300], "too long"),
        (["evaluate", "--data", "x" * 300], "too long"),
        (["summarize", THREE, "--html", "."], "is a folder"),
        (["train", "--out", "r", "--steps", "9" * 20], "steps should be less than"),
        (["train", "--out", "r", "--steps", "9" * 400], "steps should be less than"),
        (["train", "--out", "r", "--set", "hidden_size=" + "8" * 20], "should be less than"),
        (["train", "--out", "r", "--threads", "9" * 20], "at most"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_slip_gets_a_message(arguments, cause, tmp_path, monkeypatch, capsys):
    if cause == "too long" and (os.name == "nt" or sys.version_info >= (3, 14)):
        cause = "x" * 20  # There, such a path may be reported as missing, by its name.
    monkeypatch.chdir(tmp_path)
    assert main(list(map(str, arguments))) == 2 and cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def denied(*arguments, **options):
    raise PermissionError(13, "Permission denied")


@pytest.mark.parametrize("start", [["summarize"], ["evaluate", "--data"]])
def test_a_folder_that_may_not_be_read(start, monkeypatch, capsys):
    """Simulated, since the tests may run as root."""
    monkeypatch.setattr(os, "scandir", denied)
    monkeypatch.setattr(os, "listdir", denied)
    assert main([*start, str(INPUTS / "cr")]) == 2
    assert "cr: Permission denied" in capsys.readouterr().err


@pytest.mark.parametrize(
    "line", [["evaluate", "--data", THREE, "--out"], ["summarize", THREE, "--html"]]
)
def test_a_read_only_folder_is_noticed_before_decoding(line, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(files.tempfile, "TemporaryFile", denied)
    monkeypatch.setattr(Summarizer, "_search", lambda *_: pytest.fail("it decoded"))
    assert main([*map(str, line), str(tmp_path / "out")]) == 2
    assert "Cannot write to" in capsys.readouterr().err


@pytest.mark.skipif(not os.access("/dev/full", os.W_OK), reason="needs /dev/full")
def test_output_that_cannot_be_written():
    line = command("evaluate", "--data", THREE, "--model", "lead3")
    with open("/dev/full", "w") as full:  # noqa: PTH123
        result = subprocess.run(line, stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.stderr == "pgtutor: error: Cannot write the output: No space left on device.\n"
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()  # as `head` does
        assert (process.stderr.read(), process.wait()) == (b"", 141)
