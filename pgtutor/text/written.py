"""An article's sentences as it writes them, for copying whole with their own letters and marks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from pgtutor.text.detokenizer import detokenize
from pgtutor.text.layout import paragraphs
from pgtutor.text.sentences import closed, split_sentences
from pgtutor.text.tokenizer import cased_tokens, lowered_pieces

_LOOSE_MARK = re.compile(r"(?<=\w) (?=, |\.$|\.\[)")


@dataclass(frozen=True)
class Sentence:
    """One sentence of an article."""

    text: str  # as it is written
    words: list[str]  # its tokens, with their capitals
    positions: range  # of those tokens in `article_tokens`
    paragraph: int  # counted from 0


def written_sentences(article: str) -> list[Sentence]:
    """The article's sentences. Together they hold all of `article_tokens(article)`."""
    sentences: list[Sentence] = []
    texts, start, has_capitals = paragraphs(article), 0, not article.islower()
    for number, paragraph in enumerate(texts):
        words = [word for word, _ in cased_tokens(paragraph)]
        if number < len(texts) - 1:
            words = closed(words)
        for text, sentence in _sentences(paragraph, words, has_capitals):
            sentences.append(Sentence(text, sentence, range(start, start + len(sentence)), number))
            start += len(sentence)
    return sentences


def as_written(sentences: list[Sentence], article: str) -> str:
    """These sentences, one a line. Those of a tokenized article get normal spacing and capitals."""
    marks_are_loose = all(2 * article.count(f" {m} ") >= article.count(f"{m} ") for m in ",.")
    if marks_are_loose and " . " in article:
        return detokenize([word.lower() for each in sentences for word in each.words], article)
    return "\n".join(_LOOSE_MARK.sub("", sentence.text) for sentence in sentences)


def _sentences(
    paragraph: str, words: list[str], has_capitals: bool
) -> Iterator[tuple[str, list[str]]]:
    """Each sentence's text and tokens. None ends inside a word, or before a lower-case one."""
    chunks = paragraph.split()
    # The tokenizer may add a full stop, so tokens are matched to the text by counting the others.
    counts = accumulate(_count(lowered_pieces(chunk)) for chunk in chunks)
    chunks_until = {count: index + 1 for index, count in enumerate(counts)}
    start = end = counted = first_chunk = 0
    for tokens in split_sentences([word.lower() for word in words]):
        end, counted = end + len(tokens), counted + _count(tokens)
        if end < len(words):
            goes_on = has_capitals and (words[end].islower() or words[end] in ("--", ":", ","))
            if goes_on or counted not in chunks_until:
                continue
        last_chunk = chunks_until[counted] if end < len(words) else len(chunks)
        yield " ".join(chunks[first_chunk:last_chunk]), words[start:end]
        start, first_chunk = end, last_chunk


def _count(tokens: list[str] | tuple[str, ...]) -> int:
    return len(tokens) - tokens.count(".")
