"""Text as people paste it keeps its sentences, its spelling and its values."""

import textwrap

import pytest
from helpers import INPUTS
from hypothesis import given
from hypothesis import strategies as st

import pgtutor
from pgtutor import resources
from pgtutor.corpora.columns import Columns
from pgtutor.text import article_tokens, detokenize, sentences_of, split_sentences, tokenize

BODY = "The council voted on Tuesday to close the bridge for eight months, after cracks were found."


def sentences(text):
    return detokenize(article_tokens(text), text).splitlines()


def summary_of(name):
    return pgtutor.load().summarize((INPUTS / name).read_text(encoding="utf-8")).text


@pytest.mark.parametrize(
    "word",
    ["2½", "¾", "1⅓", "1⁄16", "10⁶", "10⁻³", "m²", "CO₂", "5ºC", "③", ".5", "-4.2m"]
    + ["−0.3", "-.25", "2019–20", "help@example.org", "https://example.org/Jobs?x=1&y=2"],
)
def test_a_word_is_one_token_and_is_copied_as_it_is_written(word):
    article = f"They saw {word} there. Then it rained."
    assert tokenize(article)[2:4] == [word.lower(), "there"] and len(sentences(article)) == 2
    assert detokenize(["we", "had", word.lower(), "."], article) == f"We had {word}."
    assert detokenize([word.lower(), "it", "was", "."], article).endswith(f"{word[1:]} it was.")
    assert tokenize(" ".join(tokenize(article))) == tokenize(article)


@pytest.mark.parametrize(
    "expected",
    [
        ["It burned on Fifth Ave. in Springfield, Mo. on Mar. 4.", "Two died."],
        ["Zoë Müller, Ph.D., left.", "She has a Ph.D. in law.", "He has a Ph.D.", "Both stayed."],
        ["They live on Fifth Ave.", "Police came from Springfield, Mo.", "Nobody was hurt."],
        ["He fell ill.", "It was a near miss.", "They went to mass.", "Stains mar.", "So it is."],
        ["SPRINGFIELD, Ill. (AP) -- Smith et al. (2020) show it in Fig. 2.", "It is approx. 5 ft."],
        ["It rose (by .5 percent) to -5°C.", "See www.example.org/a?b.", "Then stop."],
        ["It was late.¹", "They left Brand™ behind."],
    ],
)
def test_sentences_end_where_they_should(expected):
    expected = [*expected, BODY]
    text = " ".join(expected)
    assert sentences(text) == sentences(textwrap.fill(text, 30, break_on_hyphens=False)) == expected
    assert split_sentences(tokenize(" ".join(tokenize(text)))) == split_sentences(tokenize(text))


def test_a_lower_case_word_before_a_full_stop_is_no_abbreviation():
    assert len(sentences("he fell ill. it was a miss. they went to mass. all was well.")) == 4


@pytest.mark.parametrize("width", [None, 40, 72])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_line_of_its_own_is_no_part_of_the_next_sentence(width, newline):
    lines = ["Bridge to shut", "by Ann Lee", BODY, "The bridge (Photo: Post)", BODY]
    lines += ["• a ferry will run", "- Buses too", "2) Shops stay open", BODY]
    pasted = "\n".join(textwrap.fill(line, width or 999) for line in lines)
    assert sentences(pasted.replace("\n", newline)) == [
        *["Bridge to shut.", "By Ann Lee.", BODY, "The bridge (Photo: Post).", BODY],
        *["A ferry will run.", "Buses too.", "Shops stay open.", BODY],
    ]


@pytest.mark.parametrize("name", resources.sample_names())
@pytest.mark.parametrize("width", [35, 50, 60, 72, 80, 100, 120])
def test_wrapping_an_article_changes_no_token(name, width):
    article = resources.sample_article(name)
    article = article.replace("south-west", "southwest")  # Split at its hyphen, it could be either.
    pasted = "\n".join(textwrap.fill(line, width) for line in article.split("\n"))
    assert article_tokens(pasted) == article_tokens(article)


@pytest.mark.parametrize(
    ("broken", "whole"),
    [
        ("an engi-\nneer", "an engineer"),
        ("it was re-\nviewed", "it was reviewed"),
        ("a palaeo-\nbotanist", "a palaeobotanist"),
        ("soft\u00ad\nly", "softly"),
        ("short-\nand long-term", "short- and long-term"),
        ("a well-\nknown, 25-\nyear-\nold anti-\nWhig", "a well-known, 25-year-old anti-Whig"),
        ("an up-\nto-date black-\nand-white pho-\nto", "an up-to-date black-and-white photo"),
        ("a long-stand-\ning row", "a long-standing row"),
        ("re-cover and re-\ncover", "re-cover and re-cover"),
    ],
)
def test_a_hyphen_at_the_end_of_a_line(broken, whole):
    assert sentences(f"We saw {broken} there.") == [f"We saw {whole} there."]


@given(st.text("ab AB1.-•\n\r\u00ad,)", max_size=40))
def test_any_layout_can_be_read_and_spelled(text):
    tokens = article_tokens(text)
    assert "".join(detokenize(tokens, text).lower().split()) == "".join(tokens)


@pytest.mark.parametrize("stop", ["", "."])
def test_a_reference_whose_line_starts_with_a_lower_case_name(stop):
    summary = (
        f"Officials had been warned weeks before the attack\nal Qaeda has not claimed it{stop}"
    )
    (story,) = Columns().stories([("here", {"article": "a", "summary": summary})])
    assert len(sentences_of(story.summary)) == 2


def test_the_bullets_of_a_summary_are_not_its_words():
    assert sentences_of("1. Ship sinks\n2. All safe") == sentences_of("• Ship sinks\n- All safe")


def test_summaries_of_the_sample_inputs():
    assert "2½ years" in summary_of("half.txt")
    assert "eight years" not in (story := summary_of("headline.txt")) and "Reporter M" not in story
    hyphens = summary_of("mhyph.txt")
    assert "short- and long-term" in hyphens and "engi-" not in hyphens and "re-v" not in hyphens
    spelled = (INPUTS / "spell.txt").read_text(encoding="utf-8")
    straight = spelled.replace("—", "--").replace("“", '"').replace("”", '"')
    assert len(sentences(spelled)) == 5 and " ".join(sentences(spelled)) == straight
    (row,) = pgtutor.evaluate(INPUTS / "abbr.jsonl", "lead3").articles
    assert row["summary"].endswith("until june .")
