"""Which earlier sentences a sentence needs, so that none of its words points at nothing.

"He", "the pair" and a surname alone all refer to something that was said before, which is called
their antecedent. These rules find it from the wording. They know no grammar, and so they err.
"""

import re
from collections.abc import Iterator

from pgtutor.text.sentences import QUOTES

Sentences = list[list[str]]

# Words that stand before a name with a capital, and are no part of it.
_NO_NAME = re.compile(
    r"(mr|mrs|ms|miss|dr|prof)\.?|the|an?|but|and|in|on|at|as|for|when|after|while|now|yesterday|"
    r"prosecutors?|police|(mon|tues|wednes|thurs|fri|satur|sun)day"
)
_PERSONAL = {"he", "him", "his", "she", "her"}
_PLURAL = {"they", "them", "their"}
# Openings and phrases that go on from the sentence just before.
_GOES_ON = re.compile(
    r"^(but|and|so|yet|or|then|however|instead|still|also|meanwhile|later|earlier|afterwards?|"
    r"besides|nevertheless|therefore|it|its|this|that|these|those|such|both|neither|either|each|"
    r"another|others?|even|here|among th\w+|(\w+ )?(\w+ later|others)|\w+ of (them|these|those)|"
    r"(half|some|most|many|all|none|the (other|former|rest|second|third|fourth)) "
    r"(was|is|were|are|had|have))\b"
    r"|^([\w-]+ ){1,5}also\b|\b(the latter|the same (day|night)|at the time|since then)\b"
    r"|^the (second|third|fourth|fifth) ,"
)
# Descriptions that stand for somebody who has been named.
_DESCRIPTION = re.compile(
    r"\bthe (\d+ - year - old|(mother|father) - of|pair\b|couple\b|duo\b|trio\b|(wo)?man\b(?! who))"
)
OPENING = 8  # tokens. A "they" or "the ..." after these mostly refers to its own sentence.


def needs_of(written: Sentences) -> list[list[set[int]]]:
    """For each sentence, its needs. A need is a set of earlier sentences, of which any one will do.

    `written` has the article's capitals. Without any, names cannot be told from other words.
    """
    lower = [[word.lower() for word in sentence] for sentence in written]
    names = {word for sentence in written for word in _inner_capitals(sentence)}
    names -= {word.capitalize() for sentence in written for word in sentence if word.islower()}
    return [
        [need for need in _needs(written[: i + 1], lower[: i + 1], names) if need]
        for i in range(len(written))
    ]


def _needs(written: Sentences, lower: Sentences, names: set[str]) -> Iterator[set[int]]:
    """The needs of the last of these sentences."""
    *earlier, words = lower
    if not earlier:
        return
    text, previous = " ".join(word for word in words if word not in QUOTES), len(earlier) - 1
    if _GOES_ON.search(text):
        yield {previous}
    if _DESCRIPTION.search(text):
        people = [i for i, sentence in enumerate(written[:-1]) if _full_names(sentence, names)]
        named_before = bool(_full_names(written[-1], names)) and not _DESCRIPTION.match(text)
        yield set() if named_before else set(people[-1:] or [previous])
    elif _opens_with_pronoun(written[-1], names):
        yield {previous}
    for place, word in enumerate(written[-1]):
        if word in names and word not in _full_names(written[-1], names):
            yield {i for i, own in enumerate(written[:-1]) if word in _full_names(own, names)}
        elif place < OPENING and word.lower() == "the":  # "The painting" needs "a painting".
            noun = set(words[place + 1 : place + 2]) - {name.lower() for name in names}
            yield {i for i, own in enumerate(earlier) if noun.intersection(own)}


def _opens_with_pronoun(written: list[str], names: set[str]) -> bool:
    """Whether a pronoun comes before anybody whom it could stand for."""
    for place, word in enumerate(written):
        if word in names:
            return False
        if word in ("it", "its", "these", "those") and place < OPENING // 2 + 1:
            return not {"The", "A", "An"}.intersection(written[:place])
        if word.lower() in _PERSONAL or (word.lower() in _PLURAL and place < OPENING // 2):
            return bool(names) or place < OPENING // 2
    return False


def _inner_capitals(written: list[str]) -> Iterator[str]:
    """The capitalised words that do not open the sentence or a quotation."""
    for before, word in zip(written, written[1:], strict=False):
        if word.istitle() and before not in QUOTES and not _NO_NAME.fullmatch(word.lower()):
            yield word


def _full_names(written: list[str], names: set[str]) -> set[str]:
    """The words of the names that have two words or more, such as "Ada" and "Quill"."""
    return {w for place, w in enumerate(written) if w in names and _in_full_name(written, place)}


def _in_full_name(written: list[str], place: int) -> bool:
    neighbours = written[max(place - 1, 0) : place] + written[place + 1 : place + 2]
    return any(word.istitle() and not _NO_NAME.fullmatch(word.lower()) for word in neighbours)
