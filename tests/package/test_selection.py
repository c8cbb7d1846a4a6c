"""The selector, the sentences that it chooses, oversampled rows and the splice penalty."""

import math
from collections import Counter

import pytest
import torch
from helpers import TINY, ragged_batch, ragged_examples, small_model, write_rows

import pgtutor
from pgtutor import UserError, resources
from pgtutor.batches import padded
from pgtutor.config import Config, DecodingConfig, TrainingConfig
from pgtutor.corpora import Newswire, open_corpus
from pgtutor.corpora.cache import build_vocabulary
from pgtutor.extensions.penalties import Penalties
from pgtutor.extensions.selector import best_sentences, taken_words, word_chances, word_features
from pgtutor.mechanisms import PLAIN
from pgtutor.metrics.overlap import novelty
from pgtutor.show.viewer import summary_html
from pgtutor.text import END, START, Vocabulary, split_sentences
from pgtutor.trainer import compute_loss
from pgtutor.training import presets
from pgtutor.training.data import TrainingData
from pgtutor.training.phases import phases_of

STOP = 4
REPORT = next(Newswire().stories("test")).article


@pytest.fixture(scope="module")
def selecting(tmp_path_factory, small_data, finished_run):
    folder = tmp_path_factory.mktemp("selecting")
    return pgtutor.train(folder, small_data, init=finished_run, selector=True, steps=40)


def penalties(**settings):
    return Penalties(DecodingConfig(**settings), Vocabulary({".": 1}, 1))


def test_features_count_words_pairs_and_triples():
    source = padded([[5, 6, 7, 5, 6, 9], [5] * 8])
    counts, firsts = (word_features(source)[0, :6, start::2].T for start in (2, 3))
    assert counts.exp().round().tolist() == [[2, 2, 1, 2, 2, 1], [2, 1, 1, 2, 1, 1], [1] * 6]
    assert firsts.tolist() == [[1, 1, 1, 0, 0, 1], [1, 1, 1, 0, 1, 1], [1] * 6]


def test_a_word_is_taken_only_as_part_of_a_pair():
    source, targets = padded([[5, 6, 7, 8, 9], [6, 7]]), padded([[8, 6, 7, 5, 9], [9, 7]])
    assert taken_words(source, targets).int().tolist() == [[0, 1, 1, 0, 0], [0] * 5]


@pytest.mark.parametrize("heads", [1, 2])
def test_chances_depend_neither_on_the_batch_nor_on_the_path(heads):
    tuned, plain = (
        small_model(selector=True, heads=heads),
        small_model(PLAIN, selector=True, heads=heads),
    )
    together = word_chances(tuned, ragged_batch().source)
    assert together.std() > 0.05
    for row, one in zip(together, ragged_examples(), strict=True):
        alone = word_chances(plain, padded([one.source]))[0]
        torch.testing.assert_close(row[: len(alone)], alone, atol=1e-3, rtol=0)


def test_the_selection_loss_is_added_with_its_weight_and_reaches_the_encoder():
    model, config = small_model(selector=True), TrainingConfig(selection_weight=3.0)
    parts = compute_loss(model, ragged_batch(), config)
    expected = parts["nll"] + parts["coverage"] + 3 * parts["selection"]
    torch.testing.assert_close(parts["loss"], expected)
    parts["selection"].backward()
    assert model.left_to_right.weight_hh_l0.grad.any() and model.v.grad is None


def test_the_best_sentences_come_whole_in_order_and_without_repeats():
    worths = {"a b c d .": 0.5, "e f g h .": 0.1, "i j k l .": 0.9, "i j k m .": 0.8, "n .": 0.6}
    tokens = " ".join(worths).split()
    chances = [worth for text, worth in worths.items() for _ in text.split()]

    def chosen(wanted):
        return " ".join(tokens[i] for i in best_sentences(tokens, chances, wanted))

    assert chosen(1) == chosen(5) == "i j k l ."
    assert chosen(6) == "a b c d . i j k l ."
    assert chosen(999) == "a b c d . e f g h . i j k l . n ."


def test_a_selector_is_added_to_a_model_and_learns(selecting, small_data, tmp_path):
    losses = [line["selection"] for line in selecting.history]
    assert losses[-1] < 0.9 * losses[0] and selecting.config.decoding.select == 50
    further = pgtutor.train(tmp_path / "a", small_data, init=selecting.folder.path, steps=1)
    assert further.history[0]["selection"] < 0.9 * losses[0]
    with pytest.raises(UserError, match="it has selector=True"):
        pgtutor.train(tmp_path / "b", small_data, init=selecting.folder.path, selector=False)


def test_the_decoder_sees_only_the_selected_sentences(selecting):
    summary, whole = (selecting.summarize(REPORT, select=n) for n in (15, 0))
    assert summary.source == whole.source and whole.shown == list(range(len(whole.source)))
    assert 15 <= len(summary.shown) < len(summary.source)
    shown = split_sentences([summary.source[i] for i in summary.shown])
    assert all(sentence in split_sentences(summary.source) for sentence in shown)
    assert summary.attention[..., summary.shown].sum(axis=-1) == pytest.approx(1, abs=1e-4)
    assert summary.log_probs != whole.log_probs
    assert "grey" in summary_html(summary) and "grey" not in summary_html(whole)
    assert selecting.draft(["Short.", REPORT], select=15)[1].tokens == summary.tokens


def test_a_longer_summary_gets_more_sentences_to_draw_on(selecting):
    rules = selecting.config.decoding
    assert rules.updated(min_length=rules.min_length + 30).select == rules.select + 30
    assert rules.updated(min_length=1).select == rules.select
    assert rules.updated(min_length=99, select=20).select == 20
    assert rules.updated(select=0).updated(min_length=99).select == 0


def test_selecting_needs_a_selector(finished_run):
    with pytest.raises(UserError, match="needs a model that has a selector"):
        pgtutor.load(finished_run).summarize(REPORT, select=20)


@pytest.mark.parametrize(
    ("written", "free"),
    [
        ([], range(12)),
        ([6], [STOP, 7, 9]),
        ([5, 6], [STOP, 7]),
        ([10, 6], [STOP]),
        ([5, STOP], range(12)),
        ([5, STOP, 6], [STOP, 7, 9]),
    ],
)
def test_what_counts_as_a_splice(written, free):
    p_word, source = torch.ones(1, 1, 12), torch.tensor([[5, 6, 7, STOP, 8, 6, 9, STOP]])
    penalties(splice_penalty=2.0)(p_word, torch.tensor([[[START, *written]]]), source)
    assert p_word[0, 0].tolist() == pytest.approx(
        [math.exp(-2 * (w not in free)) for w in range(12)]
    )


@pytest.mark.parametrize(
    ("written", "free"), [([], [END, 5, 8]), ([5], range(12)), ([5, 6, STOP], [END, 5, 8])]
)
def test_what_counts_as_a_start_in_mid_sentence(written, free):
    """The article's last sentence starts with a word that this model cannot write."""
    p_word, source = torch.ones(1, 1, 12), torch.tensor([[5, 6, STOP, 8, 9, STOP, 12, 7, STOP]])
    penalties(start_penalty=2.0)(p_word, torch.tensor([[[START, *written]]]), source)
    assert p_word[0, 0].tolist() == pytest.approx(
        [math.exp(-2 * (w not in free)) for w in range(12)]
    )


def test_the_start_penalty_makes_sentences_start_as_the_articles_do():
    def odd_starts(penalty):
        summary = model.summarize(article, start_penalty=penalty)
        openers = {sentence[0] for sentence in split_sentences(summary.source)}
        return sum(sentence[0] not in openers for sentence in split_sentences(summary.tokens))

    model, article = pgtutor.load("afternoon"), resources.sample_article("ferry-rescue")
    assert odd_starts(0) > odd_starts(20) == 0


@pytest.mark.parametrize("name", ["coverage", "no-pointer"])
def test_the_splice_penalty_keeps_a_model_to_the_articles_wording(name):
    model, article = pgtutor.load(name), resources.sample_article("ferry-rescue")
    free, charged = (model.summarize(article, splice_penalty=x) for x in (0, 8))
    novel = [novelty([summary.tokens], summary.source)["3"] for summary in (free, charged)]
    assert novel[1] < novel[0]


@pytest.fixture
def outlets(tmp_path):
    """The third row is blank, so the rows after it are encoded one place earlier."""
    words = ["one", "two", "", "three", "four"]
    outlets = ["Post", "Herald", "Post", " POST", None]
    rows = [{"text": w, "summary": w, "Outlet": o} for w, o in zip(words, outlets, strict=True)]
    write_rows(tmp_path / "train.jsonl", rows)
    write_rows(tmp_path / "validation.jsonl", [{"text": "one two", "summary": "one"}])
    return open_corpus(tmp_path)


def test_oversampled_rows_come_more_often_in_each_epoch(outlets):
    config = Config().updated(oversample="outlet=post", oversample_times=3, batch_size=8)
    vocabulary = build_vocabulary(outlets, 20)
    data = TrainingData(outlets, vocabulary, config)
    batch = phases_of(config)[0].batch(data, 0, torch.device("cpu"))
    met = Counter(vocabulary.words[word] for word in batch.source[:, 0])
    assert met == {"one": 3, "two": 1, "three": 3, "four": 1}


def test_oversampling_no_row_is_a_mistake_unless_a_preset_asked(
    outlets, tmp_path, monkeypatch, warnings
):
    for oversample, cause in (("outlet", "takes COLUMN=VALUE"), ("paper=post", "No training row")):
        with pytest.raises(UserError, match=cause):
            pgtutor.train(tmp_path / ".run", outlets, preset="toy", oversample=oversample, **TINY)
    monkeypatch.setitem(
        presets.PRESETS, "toy", presets.PRESETS["toy"].updated(oversample="paper=post")
    )
    assert pgtutor.train(tmp_path / ".run", outlets, preset="toy", **TINY).history
    assert "all rows come equally often" in warnings()
