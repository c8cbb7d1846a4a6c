import csv
import os
from collections import Counter
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import example, write_rows

from pgtutor import UserError, resources
from pgtutor.batches import Batch, Example
from pgtutor.corpora import SPLITS, Newswire, Story, cache, open_corpus
from pgtutor.corpora.batches import BatchOrder
from pgtutor.corpora.cache import build_vocabulary, encode_split
from pgtutor.text import END, PAD, START, UNK, article_tokens, summary_tokens, tokenize

# Raw text in three columns, as the Hub serves it.
ROWS = [
    {
        "article": resources.sample_article(name),
        "highlights": resources.sample_reference(name),
        "id": name,
    }
    for name in resources.sample_names()[:4]
]
STORIES = [Story(row["id"], row["article"], row["highlights"]) for row in ROWS]


def write_csv(path, rows):
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def write_parquet(path, rows):
    pq.write_table(pa.Table.from_pylist(rows), path)


def encoded(corpus, size=300):
    return encode_split(corpus, "train", build_vocabulary(corpus, size), 60, 20)


@pytest.mark.parametrize(
    ("suffix", "write"), [("csv", write_csv), ("jsonl", write_rows), ("parquet", write_parquet)]
)
def test_a_single_file_serves_as_any_split(tmp_path, suffix, write):
    path = tmp_path / f"latest [2].{suffix}"
    write(path, ROWS)
    corpus = open_corpus(path)
    assert list(corpus.stories("test")) == list(corpus.stories("train")) == STORIES
    assert not corpus.has_own("validation")


def test_blank_lines_in_a_csv_are_no_rows(tmp_path):
    (tmp_path / "a.csv").write_text("article,summary\na,b\n  \n\n,\nc,d\n")
    stories = open_corpus(tmp_path / "a.csv").stories("test")
    assert [story.article for story in stories if not story.blank] == ["a", "c"]


def test_a_local_copy_of_the_hubs_files(tmp_path, monkeypatch):
    write_parquet(tmp_path / "train-00001-of-00002.parquet", ROWS[2:3])
    write_parquet(tmp_path / "train-00000-of-00002.parquet", ROWS[:2])
    write_parquet(tmp_path / "test-00000-of-00001.parquet", ROWS[3:])
    monkeypatch.setenv("PGTUTOR_CNNDM", str(tmp_path))
    corpus = open_corpus("cnn_dailymail")
    assert list(corpus.stories("train")) == STORIES[:3]
    assert list(corpus.stories("test")) == STORIES[3:]
    with pytest.raises(UserError, match="has no validation split"):
        list(corpus.stories("validation"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", b'{"article": "a", "summary": "b"}\n{"article": ', "line 2 is not valid JSON"),
        ("a.jsonl", b'["a", "b"]', "record 1 must be a JSON object"),
        ("a.jsonl", b'{"body": "a", "summary": "b"}', r"no column named article.*\['body'"),
        ("a.jsonl", b'{"article": 7, "summary": "b"}', "'article' must be text"),
        ("a.jsonl", b'{"summary": "b", "article": "' + b"x" * 1_000_001 + b'"}', "line 1.*1 MB"),
        ("a.csv", b"article,summary\na,b\nc,d,e\n", "row 3 has 3 cells"),
        ("a.csv", b'article,summary\na,b\n"c,d\n', "row 3 is not valid CSV"),
        ("a.parquet", b"not parquet", "not a readable parquet file"),
        ("a.docx", b"", "no data that can be read"),
        ("train.csv", b"article,summary\na,b\n", "has no test split"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_broken_files_are_named_with_row_and_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=message) as error:
        list(open_corpus(tmp_path / name).stories("test"))
    assert name in str(error.value)


def test_the_cache_returns_what_was_encoded():
    corpus = Newswire(30, 1)
    vocabulary, split = build_vocabulary(corpus, 300), encoded(corpus)
    for story, stored in zip(corpus.stories("train"), split.take(range(30)), strict=True):
        tokens = article_tokens(story.article), summary_tokens(story.summary)
        assert Example(list(stored.source), list(stored.target)) == Example.encode(
            *tokens, vocabulary, 60, 20
        )


def test_blank_rows_are_skipped_and_counted(tmp_path, capsys):
    blanks = [{"article": a, "summary": s} for a, s in [("", "x"), (" \n\u200b", "x"), ("x", None)]]
    split = encoded(open_corpus(write_rows(tmp_path / "a.jsonl", blanks + ROWS)))
    assert (len(split), split.skipped) == (4, 3)
    assert "Skipped 3 train rows" in capsys.readouterr().err


def test_a_changed_file_is_encoded_again_and_an_unchanged_one_is_not(tmp_path, monkeypatch):
    path = write_rows(tmp_path / "a.jsonl", [{"article": "red red", "summary": "red"}])
    assert encoded(open_corpus(path)).source_lengths.tolist() == [2]
    stamp = path.stat()
    write_rows(path, [{"article": "r d r d", "summary": "red"}])
    os.utime(path, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))  # same size, same time
    assert encoded(open_corpus(path)).source_lengths.tolist() == [4]
    monkeypatch.setattr(cache, "tokenized", None)
    assert encoded(open_corpus(path)).source_lengths.tolist() == [4]


def test_forgetting_rare_words_keeps_the_common_counts(monkeypatch):
    corpus = Newswire(301, 1)
    tokens = [
        article_tokens(s.article) + summary_tokens(s.summary) for s in corpus.stories("train")
    ]
    counts = Counter(chain(*tokens))
    monkeypatch.setattr(cache, "CHUNK_ROWS", 10)
    monkeypatch.setattr(cache, "MAX_COUNTED_WORDS", 800)
    vocabulary = build_vocabulary(corpus, 20)
    assert len(counts) > 1600
    assert vocabulary.total == counts.total()
    assert vocabulary.counts == {word: counts[word] for word in vocabulary.counts}


def test_a_batch_feeds_the_targets_one_step_late():
    batch = Batch.of([example("w0 zed", "zed w1 other"), example("w2", "w2")])
    assert batch.source.tolist() == [[4, 23], [6, PAD]]
    assert batch.targets.tolist() == [[23, 5, UNK, END], [6, END, PAD, PAD]]
    assert batch.inputs.tolist() == [[START, 23, 5, UNK], [START, 6, PAD, PAD]]


def test_the_order_is_seeded_bucketed_and_resumable():
    lengths = np.random.default_rng(0).integers(1, 400, 1003)
    order = BatchOrder(lengths, 10, [1])
    batches = [order[step].tolist() for step in range(202)]
    assert sorted(chain(*batches[:101])) == sorted(chain(*batches[101:])) == list(range(1003))
    assert batches[:101] != batches[101:]
    assert np.median([np.ptp(lengths[batch]) for batch in batches]) < 15
    assert BatchOrder(lengths, 10, [1])[150].tolist() == batches[150]
    assert BatchOrder(lengths, 10, [2])[150].tolist() != batches[150]


def test_newswire_is_seeded():
    assert (
        Newswire().story("test", 5)
        == Newswire().story("test", 5)
        != Newswire(seed=1).story("test", 5)
    )


def test_newswire_never_uses_a_name_twice_and_both_copies_and_rewords():
    stories = [story for split in SPLITS for story in Newswire(1500, 300).stories(split)]
    reports_with = Counter(word for story in stories for word in set(tokenize(story.article)))
    assert not [word for word, reports in reports_with.items() if 1 < reports < 5]
    for story in stories:
        article, summary = set(tokenize(story.article)), set(tokenize(story.summary))
        assert sum(reports_with[word] == 1 for word in summary & article) >= 4
        assert summary - article


def test_the_sample_articles():
    assert len(resources.sample_names()) == 12
    for name in resources.sample_names():
        assert 300 <= len(resources.sample_article(name).split()) <= 700
        assert len(resources.sample_reference(name).splitlines()) >= 3
