"""Decoding several batches at once."""

import threading

import pytest
import torch

import pgtutor
from pgtutor.corpora import Newswire
from pgtutor.decoding import search
from pgtutor.decoding.streams import even_batches, in_streams
from pgtutor.support.devices import using_threads


@pytest.mark.parametrize(
    ("count", "streams", "sizes"), [(4, 2, [4]), (5, 1, [2, 3]), (9, 2, [2, 2, 2, 3])]
)
def test_batches_are_even(count, streams, sizes):
    batches = even_batches(list(range(count)), 4, streams)
    assert list(map(len, batches)) == sizes and sum(batches, []) == list(range(count))


def test_streams_write_what_one_thread_does_and_rerank_in_the_callers(monkeypatch):
    monkeypatch.setattr(search, "FAST_BATCH", 16)
    model, searching, reranking = pgtutor.load("newswire-base"), set(), set()
    articles = [story.article for story in Newswire(1, 19).stories("test")]
    alone, beam_search = model.summarize_many(articles), search.batched_beam_search

    def watched(*arguments):
        searching.add((threading.get_ident(), torch.get_num_threads()))
        return beam_search(*arguments)

    monkeypatch.setattr(search, "batched_beam_search", watched)
    model.rerank = lambda _, finished: reranking.add(threading.get_ident()) or finished[0]
    with using_threads(2):
        assert model.summarize_many(articles) == alone
        assert torch.get_num_threads() == 2
    assert [threads for _, threads in searching] == [1, 1]
    assert reranking == {threading.get_ident()}


def test_an_error_in_a_stream_reaches_the_caller():
    with using_threads(2):
        with pytest.raises(ZeroDivisionError):
            list(in_streams(divmod, [(1, 1), (1, 0), (1, 1)], 2))
        assert torch.get_num_threads() == 2
