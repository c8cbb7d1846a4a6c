"""The default summariser, which copies an article's key sentences."""

import json
from pathlib import Path

import pytest
import torch

import pgtutor
from pgtutor import UserError, resources
from pgtutor.extensions.key_sentences.antecedents import needs_of
from pgtutor.text import article_tokens, split_sentences
from pgtutor.text.written import written_sentences

ARTICLES = Path(__file__).parents[1] / "articles"
SAMPLES = {name: resources.sample_article(name) for name in resources.sample_names()}
FERRY = SAMPLES["ferry-rescue"]


@pytest.fixture(scope="module")
def model():
    return pgtutor.load()


def missed(model, articles, events):
    def flat(text):
        return " ".join(article_tokens(text))

    summaries = zip(articles, model.summarize_many(list(articles.values())), strict=True)
    return [
        name for name, text in summaries if not any(flat(e) in flat(text) for e in events[name])
    ]


def test_every_sample_has_its_main_event(model):
    events = {name: [" ".join(text.split()[:8])] for name, text in SAMPLES.items()}
    events |= {"runaway-tortoise": ["was reunited with"], "walking-study": ["27% less likely"]}
    assert missed(model, SAMPLES, events) == []


@pytest.mark.parametrize("folder", ["development", "unseen"])
def test_other_articles_have_their_main_event(model, folder):
    events = json.loads((ARTICLES / folder / "main-events.json").read_bytes())
    articles = {name: (ARTICLES / folder / f"{name}.txt").read_text("utf-8") for name in events}
    assert len(missed(model, articles, events)) <= 1


@pytest.mark.parametrize("lengths", [{}, {"max_length": 60}, {"min_length": 130}], ids=str)
def test_sentences_are_whole_and_in_the_articles_order(model, lengths):
    drafts = model.draft(list(SAMPLES.values()), **lengths)
    for article, draft in zip(SAMPLES.values(), drafts, strict=True):
        sentences = iter(split_sentences(article_tokens(article)))
        assert all(sentence in sentences for sentence in split_sentences(draft.tokens))
        longest = lengths.get("max_length", 2 * model.decoding(**lengths).max_length)
        assert 20 < len(draft.tokens) <= longest
        assert draft.tokens == model.summarize(article, **lengths).tokens


@pytest.mark.parametrize(
    ("name", "longest", "ending", "note"),
    [
        ("mayoral-election", 25, "early Wednesday.", "so it did not fit"),
        ("ferry-rescue", 3, "on Tuesday night.", "No whole sentence fits in 3 tokens"),
    ],
)
def test_a_limit_that_the_main_event_exceeds_gets_a_note(model, name, longest, ending, note):
    summary = model.summarize(SAMPLES[name], max_length=longest)
    assert summary.text.endswith(ending) and "\n" not in summary.text and note in summary.note


@pytest.mark.parametrize(
    ("sentence", "needs"),
    [
        ("Rain fell all night.", []),
        ("He refused to comment.", [{1}]),
        ("But nobody was hurt.", [{1}]),
        ("The fourth, a farmer, drowned.", [{1}]),
        ("A judge called that argument unreal.", [{1}]),
        ("On the strength of that, a fund was set up.", [{1}]),
        ("Half were sent home.", [{1}]),
        ("Later Mr Quill resigned.", [{1}, {0}]),
        ("Police questioned Quill on Friday.", [{0}]),
        ("Police questioned Ben Orr, and he confessed.", []),
        ("The 54-year-old resigned.", [{0}]),
        ("The painting was sold.", [{0}]),
    ],
)
def test_a_sentence_needs_what_it_refers_to(sentence, needs):
    text = f"A painting owned by Ada Quill is lost. Three people died in a storm. {sentence}"
    assert needs_of([each.words for each in written_sentences(text)])[-1] == needs


def test_a_text_without_full_stops_goes_to_the_decoder(model):
    summary = model.summarize(FERRY.replace(".", "").replace("\n", " ") * 2, max_length=12)
    assert summary.method == "decoder" and len(summary.tokens) == 12


def test_the_decoders_settings_and_ones_own_mechanisms_bring_the_decoder_back(model):
    afternoon = pgtutor.load("afternoon")
    assert model.summarize(FERRY).tokens != afternoon.summarize(FERRY).tokens
    assert model.summarize(FERRY, beam=2).tokens == afternoon.summarize(FERRY, beam=2).tokens
    own = model.using(switch_logits=lambda context, *_: torch.full(context.shape[:2], 50.0))
    assert all(token in model.vocabulary for token in own.summarize(FERRY).tokens)


def test_the_selected_sentences_are_those_that_the_decoder_is_shown():
    afternoon = pgtutor.load("afternoon")
    decoded = afternoon.summarize(FERRY)
    copied = afternoon.summarize(FERRY, method="selected-sentences")
    assert copied.tokens == [decoded.source[position] for position in decoded.shown]
    with pytest.raises(UserError, match="needs a model that has a selector"):
        pgtutor.load("coverage").summarize(FERRY, method="key-sentences")
