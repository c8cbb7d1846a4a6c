"""A summary fits its article, whichever model writes it."""

import json
from pathlib import Path

import pytest

import pgtutor
from pgtutor import resources
from pgtutor.text import article_tokens
from pgtutor.text.written import written_sentences
from pgtutor_cli import main

INPUTS = Path(__file__).parents[1] / "inputs"
SAMPLES = [resources.sample_article(name) for name in resources.sample_names()]
MODELS = [None, "afternoon", "pointer-generator", "pointer", "no-pointer"]


@pytest.mark.parametrize("name", MODELS)
def test_a_short_text_comes_back_as_it_is(name, warnings):
    model, one = pgtutor.load(name), (INPUTS / "one.txt").read_text("utf-8")
    texts = [one, "“Zorblax”  won—at 2½ to 1", "!"]
    assert [model.summarize(text).text for text in texts] == model.summarize_many(texts) == texts
    assert "too short to summarise" in warnings()


@pytest.mark.parametrize("name", MODELS)
def test_a_summary_is_never_longer_than_its_article(name):
    texts = ["\n\n".join(text.split("\n\n")[:count]) for text in SAMPLES for count in (1, 2)]
    drafts = pgtutor.load(name).draft(texts, block_trigrams=False) if name else None
    for text, draft in zip(texts, drafts or pgtutor.load().draft(texts), strict=True):
        assert 0 < len(draft.tokens) == len(draft.p_gen) <= len(article_tokens(text))


@pytest.mark.parametrize("name", MODELS)
def test_three_sentences_or_fewer_come_back_as_they_are(name):
    two = (INPUTS / "pasted" / "two_sentences.txt").read_text("utf-8").strip()
    texts = [two, f"{two} {SAMPLES[2].split('. ')[0]}."]
    assert pgtutor.load(name).summarize_many(texts) == texts


def test_a_model_that_writes_headlines_does_shorten_one_sentence():
    model = pgtutor.load("coverage").with_decoding(min_length=5, max_length=20)
    assert len(model.summarize(SAMPLES[2].split("\n\n")[0]).tokens) <= 20


def test_only_a_minimum_that_the_user_gives_holds_for_a_short_article():
    model = pgtutor.load("coverage")
    assert model.config.decoding.min_length == 50
    texts = [" ".join(each.text for each in written_sentences(text)[:4]) for text in SAMPLES]
    texts = [text for text in texts if 50 < len(article_tokens(text)) < 150]

    def lengths(model, **settings):
        return [len(draft.tokens) for draft in model.draft(texts, **settings)]

    assert lengths(model) == lengths(model, min_length=0) and min(lengths(model)) < 50
    assert min(lengths(model, min_length=50)) >= 50
    assert min(lengths(model.with_decoding(min_length=50))) >= 50
    assert set(lengths(model, min_length=45, max_length=45)) == {45}


@pytest.mark.parametrize("model", [[], ["--model", "afternoon"], ["--model", "coverage"]], ids=str)
@pytest.mark.parametrize(
    ("file", "flag", "length"),
    [
        (INPUTS / "story.txt", "--max-length", 20),
        (resources.ARTICLES / "film-prize.txt", "--min-length", 130),
    ],
)
def test_the_command_ends_on_a_whole_sentence(capsys, model, file, flag, length):
    assert main(["summarize", str(file), flag, str(length), "--json", *model]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["summary"].rstrip("\"'").endswith(".")
    assert length / 3 < len(result["tokens"]) == len(result["p_gen"]) <= length


def test_a_decoder_says_when_not_one_sentence_fits():
    summary = pgtutor.load("coverage").summarize(SAMPLES[2], max_length=4, whole_sentences=True)
    assert len(summary.tokens) == 4 and "stops in mid-sentence" in summary.note
