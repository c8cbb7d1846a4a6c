from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgtutor import resources
from pgtutor.batches import Example
from pgtutor.text import (
    END,
    UNK,
    ExtendedVocabulary,
    Vocabulary,
    article_tokens,
    detokenize,
    sentences_of,
    split_sentences,
    summary_tokens,
    tokenize,
)
from pgtutor.text.tokenizer import cased_tokens
from pgtutor.text.vocabulary import SPECIAL_WORDS

# Each word as (raw, PTB, CoreNLP).
SPELLINGS = [
    ("doesn't", "does n't", "does n’t"),
    ("Can’t", "Ca n't", "ca n’t"),
    ("cannot", "can not", "can not"),
    ("Orla's", "Orla 's", "orla ’s"),
    ("O'Dowd's", "O'Dowd 's", "o’dowd ’s"),
    ("we've", "we 've", "we 've"),
    ("25-year-old", "25-year-old", "25 - year - old"),
    ("(left)", "-LRB- left -RRB-", "( left )"),
    ("[sic]", "-lsb- sic -rsb-", "[ sic ]"),
    ('"Never,"', "`` Never , ''", "“ never , ”"),
    ("‘Quiet’", "` Quiet '", "' quiet '"),
    ("$1,250.50", "$ 1,250.50", "$ 1,250.50"),
    ("£3million", "£ 3million", "£ 3million"),
    ("40%", "40 %", "40 %"),
    ("wait—no", "wait -- no", "wait – no"),
    ("and/or", "and\\/or", "and / or"),
    ("Mr. Vane", "Mr. Vane", "mr. vane"),
    ("U.S.-led", "U.S.-led", "u.s. - led"),
    ("10:45", "10:45", "10:45"),
    ("so…", "so ...", "so …"),
    ("done.", "done .", "done ."),
    ("Zoë", "Zoë", "zoe\u0308"),
]
NEWS_TEXT = st.text("abcdmnrst ABSU019 .,:'\"-()$’é\n", max_size=40)
WORDS = st.lists(st.sampled_from("abcdefghij"), max_size=20)
SMALL = Vocabulary.commonest(Counter("aaaabbbccd"), size=7)


def test_punctuation_stands_alone():
    assert tokenize("Hello, world.") == ["hello", ",", "world", "."]


def test_training_and_inference_tokenize_alike():
    assert (
        summary_tokens("Hello, world.")
        == article_tokens("Hello, world.")
        == tokenize("Hello, world.")
    )


def test_what_stays_whole():
    text = "Dr. O'Dowd paid 1,250.50 at 9 p.m. on example.com, I hear."
    assert (
        " ".join(tokenize(text)) == "dr. o'dowd paid 1,250.50 at 9 p.m. on example.com , i hear ."
    )


def test_an_abbreviation_can_end_a_sentence():
    assert tokenize("in the U.S. He left") == tokenize("in the U.S. . He left")
    assert "." not in tokenize("the U.S. Navy")


@given(st.lists(st.sampled_from(SPELLINGS), min_size=1))
def test_three_spellings_give_the_same_tokens(words):
    raw, ptb, corenlp = (tokenize(" ".join(style)) for style in zip(*words, strict=True))
    assert raw == ptb == corenlp


@given(NEWS_TEXT)
def test_tokens_survive_a_second_pass(text):
    tokens = tokenize(text)
    assert tokenize(" ".join(tokens)) == tokens


@given(NEWS_TEXT)
def test_no_letter_or_digit_is_lost(text):
    assert list(filter(str.isalnum, "".join(tokenize(text)))) == list(
        filter(str.isalnum, text.lower())
    )


@given(st.text())
def test_any_text_gives_clean_tokens(text):
    tokens = tokenize(text)
    assert all(token.split() == [token] for token in tokens)
    assert tokens == [word.lower() for word, _ in cased_tokens(text)]


def test_text_cannot_spell_a_special_token():
    assert not set(tokenize(" ".join(SPECIAL_WORDS))) & set(SPECIAL_WORDS)


@pytest.mark.parametrize(
    "sentences",
    [
        ["mr. vane left at 9 p.m. on friday .", "why ?", "nobody knows !"],
        ['" go home . "', "they did ."],
        ["she left .", '" it was late , " she said .'],
        ["he said : ' it hurt .", "it still does . '", "then he left ."],
        ["the players ' bus left .", "' good , ' he said ."],
        ["she is no . 1 again .", "( it took years . )", "no stop at the end"],
    ],
)
def test_sentences_are_found_without_capitals(sentences):
    assert [" ".join(s) for s in split_sentences(" ".join(sentences).split())] == sentences


@given(NEWS_TEXT)
def test_splitting_keeps_every_token(text):
    assert sum(split_sentences(tokenize(text)), []) == tokenize(text)


def test_line_breaks_in_a_summary_outrank_the_splitter():
    assert sentences_of("a b . c\nd") == [["a", "b", ".", "c"], ["d"]]
    assert sentences_of("a b . c\n") == [["a", "b", "."], ["c"]]


def test_headlines_and_highlights_get_a_full_stop_but_wrapped_lines_do_not():
    assert (
        " ".join(article_tokens("Ship sinks\r\n\r\nA ship\nsank.")) == "ship sinks . a ship sank ."
    )
    assert " ".join(summary_tokens('Ship sinks\n"All safe."')) == 'ship sinks . " all safe . "'


def test_copied_words_keep_the_articles_capitals():
    article = "The ferry sank. Captain Ødegård of NorLine blamed an iPhone. Waves were high."
    tokens = tokenize("iphone was blamed by norline and ødegård on friday , when the ferry sank .")
    expected = "iPhone was blamed by NorLine and Ødegård on Friday, when the ferry sank."
    assert detokenize(tokens, article) == expected


def test_spacing_without_an_article():
    text = (
        "He said \"we don't know\" (twice).\nThe players' 25-year-old coach cannot pay $5, or 3%."
    )
    assert detokenize(tokenize(text)) == text


def test_unknown_words_are_shown_as_unk():
    assert detokenize(["<unk>", "met", "<unk>", "."]) == "UNK met UNK."


@pytest.mark.parametrize("name", resources.sample_names())
def test_an_article_copied_whole_reads_as_it_did(name):
    article = resources.sample_article(name)
    straight = (
        article.translate(str.maketrans("‘’“”", "''\"\"")).replace("—", "--").replace("–", "--")
    )
    rebuilt = detokenize(tokenize(article), article)
    assert rebuilt.replace("..", ".").split() == straight.split()


@given(NEWS_TEXT, NEWS_TEXT)
def test_detokenizing_changes_only_case_and_spaces(summary, article):
    tokens = tokenize(summary)
    assert "".join(detokenize(tokens, article).lower().split()) == "".join(tokens)


def test_vocabulary_keeps_the_commonest_and_their_shares():
    assert SMALL.words == [*SPECIAL_WORDS, "a", "b", "c"]
    assert SMALL.priors() == [0, 0, 0, 0, 0.4, 0.3, 0.2]
    assert SMALL.encode(["c", "d"]) == [6, UNK]
    assert "c" not in Vocabulary.commonest(Counter("aaaabbbccd"), size=7, min_count=3)


@given(WORDS, WORDS)
def test_extended_vocabulary(source, target):
    extended = ExtendedVocabulary(SMALL, source)
    ids = extended.encode(source)
    assert extended.decode(ids) == source
    first_seen = list(dict.fromkeys(i for i in ids if i >= len(SMALL)))
    assert first_seen == list(range(len(SMALL), len(extended)))
    reachable = [word if word in SMALL or word in source else "<unk>" for word in target]
    assert extended.decode(extended.encode(target)) == reachable


@given(WORDS.filter(len), WORDS, st.integers(1, 20))
def test_cutting_an_example_equals_encoding_the_cut_article(source, target, limit):
    cut = Example.encode(source, target, SMALL, 99, 99).cut(limit, len(SMALL))
    assert Example(list(cut.source), list(cut.target)) == Example.encode(
        source, target, SMALL, limit, 99
    )


def test_a_cut_summary_has_no_end_token():
    assert Example.encode(["a"], ["a", "b"], SMALL, 9, 3).target == [4, 5, END]
    assert Example.encode(["a"], ["a", "b", "c"], SMALL, 9, 3).target == [4, 5, 6]
