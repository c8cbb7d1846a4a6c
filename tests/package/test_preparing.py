"""Preparing a corpus: in several processes, after an interruption, and from a stand-in Hub."""

import json
import os
import subprocess
import sys
from collections import Counter
from contextlib import suppress

import psutil
import pytest
import stand_in_hub
from helpers import TINY, as_flags, run_command, wait_until, write_stories

import pgtutor
from pgtutor import UserError, api, resources
from pgtutor.batches import Example
from pgtutor.corpora import Newswire, Story, cache, chunks, open_corpus
from pgtutor.support.devices import using_threads
from pgtutor.support.workers import in_workers
from pgtutor.text import Vocabulary, article_tokens, summary_tokens

# It has no `if __name__ == "__main__"`, as few learners' scripts have.
SCRIPT = """
import sys, torch
from pgtutor.corpora import cache, open_corpus
print("started")
torch.set_num_threads(2)
cache.CHUNK_ROWS = 50
cache.build_vocabulary(open_corpus(sys.argv[1]), 300)
"""


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch, tmp_path):
    monkeypatch.setattr(cache, "CHUNK_ROWS", 50)
    monkeypatch.setenv("PGTUTOR_CACHE", str(tmp_path / "cache"))


def prepared(corpus):
    vocabulary = cache.build_vocabulary(corpus, 300)
    split = cache.encode_split(corpus, "train", vocabulary, 60, 20)
    rows = [(row.source.tolist(), row.target.tolist()) for row in split.take(range(len(split)))]
    return vocabulary.counts, rows, cache.content_digest(corpus, "train")


def test_workers_prepare_what_one_process_does(monkeypatch, tmp_path):
    with using_threads(2):
        shared = prepared(Newswire(420, 1))
    monkeypatch.setenv("PGTUTOR_CACHE", str(tmp_path / "other"))
    monkeypatch.setattr(cache, "CHUNK_ROWS", 1000)
    assert prepared(Newswire(420, 1)) == shared


@pytest.mark.parametrize("most_kept", [0, 10**6])
def test_chunks_hold_what_the_core_would_count_and_encode(tmp_path, monkeypatch, most_kept):
    monkeypatch.setattr(chunks, "MOST_KEPT", most_kept)
    texts = [path.read_text(encoding="utf-8") for path in sorted(resources.ARTICLES.glob("*.txt"))]
    texts += [" ".join(text.split()) for text in texts] + ["- In the U.S. The end", "a \u200b b"]
    for some in (texts, texts[::-2]):  # The second chunk meets words that the first has numbered.
        stories = [Story("", text, text[-90:], alternatives=(texts[0][:70],)) for text in some]
        (tmp_path / "chunk.npz").write_bytes(chunks.tokenize_chunk(stories, []))
        chunk, counts, expected = chunks.Chunk(tmp_path / "chunk.npz"), Counter(), []
        vocabulary = Vocabulary.commonest(chunk.counts(), 200)
        for story in stories:
            source, targets = article_tokens(story.article), map(summary_tokens, story.references)
            counts.update(source)
            for target in targets:
                counts.update(target)
                expected.append(Example.encode(source, target, vocabulary, 150, 18))
        assert list(chunk.counts().items()) == list(counts.items())
        found = chunk.examples(vocabulary, 150, 18)
        assert [Example(source.tolist(), target.tolist()) for source, target in found] == expected


def test_workers_score_what_one_process_does(small_data, monkeypatch):
    monkeypatch.setattr(api, "SCORED_A_TASK", 3)
    one, two = (pgtutor.evaluate(small_data, "lead3", threads=threads) for threads in (1, 2))
    assert one == two


def test_workers_are_other_processes_and_do_without_torch():
    def look():
        import pgtutor.corpora.chunks
        import pgtutor.metrics.evaluation  # noqa: F401

        return os.getpid(), "torch" in sys.modules

    found = list(in_workers(look, [()] * 6, 2))
    assert len(found) == 6 and all(pid != os.getpid() and not torch for pid, torch in found)


def test_a_worker_that_is_killed_is_reported():
    with pytest.raises(UserError, match="A worker process was stopped"):
        list(in_workers(os._exit, [(1,)] * 6, 2))


def test_training_reads_its_data_once(tmp_path):
    class Counted(Newswire):
        def stories(self, split):
            read.append(split)
            return super().stories(split)

    read = []
    pgtutor.train(tmp_path / "run", Counted(120, 10), preset="toy", **TINY)
    assert read.count("train") == 1


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_a_killed_preparation_picks_up_and_leaves_no_worker(tmp_path, monkeypatch):
    path = write_stories(tmp_path / "a.jsonl", Newswire(8000, 1).stories("train"))
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, "-u", tmp_path / "script.py", path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        wait_until(lambda: len(list(tmp_path.glob("cache/*.partial/*.npz"))) > 3, process)
        family = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        assert process.stdout.read().split() == ["started"]
    assert len(family) >= 2
    assert not any(map(is_running, psutil.wait_procs(family, timeout=5)[1]))

    kept = {file.name: file.stat().st_mtime_ns for file in tmp_path.glob("cache/*.partial/*.npz")}
    resumed = prepared(open_corpus(path))
    made = {file.name: file.stat().st_mtime_ns for file in tmp_path.glob("cache/*/*.npz")}
    assert kept.items() < made.items() and not list(tmp_path.glob("cache/*.partial"))
    for damaged in ("ids.bin", "000001.npz"):
        os.truncate(next(tmp_path.glob(f"cache/*/{damaged}")), 100)
    assert prepared(open_corpus(path)) == resumed


def test_training_and_evaluating_from_a_stand_in_hub(tmp_path):
    sizes = {"train": 150, "validation": 12, "test": 10}
    stand_in_hub.make(tmp_path / "hub", list(Newswire(40, 1).stories("train")), sizes)
    train = "train", "--data", "cnn_dailymail", "--out", tmp_path / "run", "--preset", "toy"
    with stand_in_hub.serving(tmp_path / "hub") as (hub, environment):
        hub.failing = "train-00002"
        broken = run_command(*train, *as_flags(TINY), env=environment)
        assert broken.returncode == 2 and "Traceback" not in broken.stderr
        assert "Files that have arrived are kept" in broken.stderr

        hub.failing = None
        trained = run_command(*train, *as_flags(TINY), env=environment)
        assert trained.returncode == 0, trained.stderr
        assert "Skipped 1 train rows" in trained.stderr
        evaluate = "evaluate", "--data", "cnn_dailymail", "--model", tmp_path / "run", "--json"
        scored = run_command(*evaluate, env=environment)
    assert json.loads(scored.stdout)["n"] == 9
    files = [name for name in hub.sent if name.endswith(".parquet")]
    assert len(files) == len(set(files)) == 5
