"""Sentence boundaries, found without capitals because half of the corpus has none."""

import re
from functools import lru_cache

from pgtutor.text.layout import BULLET, paragraphs
from pgtutor.text.tokenizer import tokenize

STOPS = {".", "!", "?"}
QUOTES = {'"', "'"}
# Such as [1], [2, 3] or [a].
_CITATION = re.compile(r"\[ (?:[\d,–\- ]+|[a-z] |note \d+ |\w+ needed |\w+ source \? )\]")
_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_LAST_CITATIONS = re.compile(rf"(?: {_CITATION.pattern}| [{_RAISED}]+)+$")


def split_sentences(tokens: list[str]) -> list[list[str]]:
    """Cut after each stop and the quotation marks, brackets and citations that go with it."""
    sentences: list[list[str]] = []
    open_quotes: set[str] = set()
    ended, citation_end = True, 0
    for position, token in enumerate(tokens):
        if not ended and token not in STOPS and token not in QUOTES:  # nearly every token
            sentences[-1].append(token)
            continue
        if token == "[" and sentences:
            citation = _CITATION.match(" ".join(tokens[position : position + 9]))
            citation_end = position + len(citation[0].split()) if citation else 0
        trails = token in STOPS or token in (")", "]") or token in open_quotes
        trails |= position < citation_end
        trails |= position > 0 and not token.strip(_RAISED)  # a footnote's mark
        trails |= token in QUOTES and position == len(tokens) - 1
        numbered = token.isdigit() and tokens[position - 2 : position] == ["no", "."]
        if not sentences or (ended and not trails and not numbered):
            sentences.append([])
        sentences[-1].append(token)
        ended = token in STOPS or (ended and trails)
        if token in open_quotes:
            open_quotes.remove(token)
        elif token in QUOTES and not _is_possessive(tokens, position):
            open_quotes.add(token)
    return sentences


@lru_cache(maxsize=1)
def _remembered(tokens: tuple[str, ...]) -> list[list[str]]:
    return split_sentences(list(tokens))


def article_sentences(tokens: list[str]) -> list[list[str]]:
    """`split_sentences`, for an article that several measures ask about one after the other."""
    return list(map(list, _remembered(tuple(tokens))))


def sentences_of(summary: str) -> list[list[str]]:
    """A summary's sentences: its lines if it has several, else what the splitter finds."""
    lines = [tokens for tokens in map(_line_tokens, summary.splitlines()) if tokens]
    return split_sentences(lines[0]) if len(lines) == 1 else lines


def article_tokens(article: str) -> list[str]:
    """Tokens, with a full stop after each headline and bullet: the model sees no line breaks."""
    *others, last = map(tokenize, paragraphs(article))
    return [token for tokens in others for token in closed(tokens)] + last


def summary_tokens(summary: str) -> list[str]:
    """Tokens, with a full stop after every line: the model sees no line breaks."""
    return [token for line in summary.splitlines() for token in closed(_line_tokens(line))]


def _line_tokens(line: str) -> list[str]:
    return tokenize(BULLET.sub("", line))


def closed(tokens: list[str]) -> list[str]:
    """The tokens, with a full stop added unless they end in punctuation."""
    return [*tokens, "."] if lacks_stop(tokens) else tokens


def lacks_stop(tokens: list[str]) -> bool:
    """Whether the tokens end without punctuation, as a headline does."""
    return last_mark(tokens) not in (*STOPS, ":", ",", ";")


def last_mark(tokens: list[str]) -> str:
    """The last token before any closing quotation marks, brackets and citations."""
    if tokens and (tokens[-1] == "]" or not tokens[-1].strip(_RAISED)):
        tokens = _LAST_CITATIONS.sub("", " ".join(tokens[-30:])).split()
    return next((token for token in reversed(tokens) if token not in (*QUOTES, ")")), ".")


def _is_possessive(tokens: list[str], position: int) -> bool:
    """The mark in "the players' tunnel" opens no quotation."""
    return tokens[position] == "'" and position > 0 and tokens[position - 1].endswith("s")
