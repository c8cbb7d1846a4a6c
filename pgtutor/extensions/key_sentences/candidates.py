"""The sentences that an extractive summary may use, and what is known about each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pgtutor.extensions.key_sentences.answers import answers_of
from pgtutor.extensions.key_sentences.antecedents import needs_of
from pgtutor.text.pages import FURNITURE, content_words
from pgtutor.text.sentences import QUOTES, STOPS, last_mark
from pgtutor.text.tokenizer import tokenize
from pgtutor.text.written import Sentence, written_sentences

# News says when its event took place, or who made it known.
_NEWS = re.compile(
    r"\b((?<!every )(mon|tues|wednes|thurs|fri|satur|sun)day|yesterday|today|tonight|last night|"
    r"this (week|morning|month)|announced|revealed|(found|say|suggests?|shows?) that|"
    r"ha(s|ve) (been \w+|\w+ed)|^now)\b"
)
_SPEAKER = {"i", "we", "you", "my", "our", "your", "me"}
SHORTEST = 7  # tokens of a sentence that is no fragment


@dataclass(frozen=True)
class Candidate:
    """A sentence of the story. Other sentences are given by their indices."""

    text: str  # its lower-case tokens, joined by spaces
    length: int  # in tokens
    expected: float  # how many of its words the selector expects in a summary
    aside: bool  # whether it is a quotation, a question or a fragment
    is_news: bool  # whether it is worded as news is
    opens_paragraph: bool
    needs: list[set[int]]  # what it refers to. Of each set, any one sentence will do.
    answers: set[int]  # the sentences without which it would mislead
    content: set[str]
    trigrams: set[tuple[str, str, str]]


def story_sentences(article: str, longest: int) -> list[Sentence]:
    """The article's sentences, without headlines, captions and any of over `longest` tokens."""
    sentences = [each for each in written_sentences(article) if len(each.words) <= longest]
    is_first_alone = len(sentences) > 1 and sentences[0].paragraph < sentences[1].paragraph
    if is_first_alone and sentences[0].text.endswith("?") and ":" not in sentences[0].text:
        sentences = sentences[1:]  # a headline, whose answer may be pages away
    # The Daily Mail's captions end in " .", while its sentences' stops touch their last word.
    has_captions = 2 * sum(each.text.endswith(" .") for each in sentences) < len(sentences)
    prose = [
        sentence
        for sentence in sentences
        if _is_prose(sentence)
        and not (has_captions and sentence.text.endswith(" .") and sentence is not sentences[-1])
    ]
    # Notes and lists are mostly written without full stops, and are then all that there is.
    is_prose = 2 * sum(len(each.words) for each in prose) >= sum(len(s.words) for s in sentences)
    return prose if is_prose else sentences


def candidates_of(sentences: list[Sentence], expected: Sequence[float]) -> list[Candidate]:
    """`expected` is the number of each sentence's words that the selector expects in a summary."""
    needs, answers = needs_of([each.words for each in sentences]), answers_of(sentences)
    candidates, in_quotation = [], False
    for index, sentence in enumerate(sentences):
        words = [word.lower() for word in sentence.words]
        continues, in_quotation = _quotation(words, in_quotation)
        candidate = Candidate(
            text=" ".join(words),
            length=len(words),
            expected=expected[index],
            aside=continues or in_quotation or _is_aside(words),
            is_news=bool(_NEWS.search(" ".join(words))),
            opens_paragraph=sentences[index - 1].paragraph != sentence.paragraph,
            needs=needs[index],
            answers=answers[index],
            content=content_words(words),
            trigrams=set(zip(words, words[1:], words[2:], strict=False)),
        )
        candidates.append(candidate)
    return candidates


def _is_prose(sentence: Sentence) -> bool:
    """A headline, a byline or a menu has no stop of its own."""
    ending = last_mark(tokenize(sentence.text[-60:]))
    has_stop = ending in (*STOPS, ":") or ending.endswith(".")
    return has_stop and not FURNITURE.search(" ".join(sentence.words).lower())


def _quotation(words: list[str], is_open: bool) -> tuple[bool, bool]:
    """Whether the sentence starts inside a quotation, and whether it ends inside one."""
    continues = is_open and words[0] not in QUOTES  # A new paragraph opens its quotation again.
    after = zip(["", *words], words, strict=False)
    marks = sum(word in QUOTES and not (word == "'" and last.endswith("s")) for last, word in after)
    return continues, continues != bool(marks % 2)


def _is_aside(words: list[str]) -> bool:
    quoted = words[0] in QUOTES and words[-1] in QUOTES
    spoken = quoted or not (_SPEAKER.isdisjoint(words) or QUOTES.isdisjoint(words))
    return spoken or len(words) < SHORTEST or last_mark(words) not in STOPS - {"?"}
