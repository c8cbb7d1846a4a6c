"""Which earlier sentences a sentence needs, so that none of its words points at nothing.

"He", "the pair" and a surname alone all refer to something that was said before, which is called
their antecedent. These rules find it from the wording. They know no grammar, and so they err.
"""

import re
from collections import defaultdict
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
    r"|^the (second|third|fourth|fifth) ,|^(\w+ ){1,5}(that|this|these|those) ,"
    r"|\b(that|this|these|those) (argument|claim|allegation|suggestion|account|view|theory|idea|"
    r"figure|number|estimate|decision|plan|proposal|offer|finding|result|explanation)s?\b"
)
# Descriptions that stand for somebody who has been named.
_DESCRIPTION = re.compile(
    r"\bthe (\d+ - year - old|(mother|father) - of|pair\b|couple\b|duo\b|trio\b|(wo)?man\b(?! who))"
)
OPENING = 8  # tokens. A "they" or "the ..." after these mostly refers to its own sentence.
MENTIONS = 20  # Only so many of a word's first mentions count, which keeps a long text quick.


def needs_of(written: Sentences) -> list[list[set[int]]]:
    """For each sentence, its needs. A need is a set of earlier sentences, of which any one will do.

    `written` has the article's capitals. Without any, names cannot be told from other words.
    """
    names = {word for sentence in written for word in _inner_capitals(sentence)}
    names -= {word.capitalize() for sentence in written for word in sentence if word.islower()}
    earlier, needs = _Earlier(), []
    for sentence in written:
        needs.append([need for need in _needs(sentence, earlier, names) if need])
        earlier.add(sentence, _full_names(sentence, names))
    return needs


class _Earlier:
    """Where the sentences so far have each word, and each word of a full name."""

    def __init__(self) -> None:
        self.count = 0
        self.last_person: int | None = None
        self.with_word: dict[str, list[int]] = defaultdict(list)
        self.with_name: dict[str, list[int]] = defaultdict(list)

    def add(self, sentence: list[str], full_names: set[str]) -> None:
        for word in {word.lower() for word in sentence}:
            self.with_word[word].append(self.count)
        for name in full_names:
            self.with_name[name].append(self.count)
            self.last_person = self.count
        self.count += 1


def _needs(written: list[str], earlier: _Earlier, names: set[str]) -> Iterator[set[int]]:
    if not earlier.count:
        return
    words, full_names = [word.lower() for word in written], _full_names(written, names)
    text, previous = " ".join(word for word in words if word not in QUOTES), earlier.count - 1
    if _GOES_ON.search(text):
        yield {previous}
    if _DESCRIPTION.search(text):
        if not full_names or _DESCRIPTION.match(text):
            yield {previous if earlier.last_person is None else earlier.last_person}
    elif _opens_with_pronoun(written, names):
        yield {previous}
    for place, word in enumerate(written):
        if word in names and word not in full_names:
            yield set(earlier.with_name[word][:MENTIONS])
        elif place < min(OPENING, len(words) - 1) and words[place] == "the":
            noun = words[place + 1]  # "The painting" needs "a painting".
            if noun.capitalize() not in names:
                yield set(earlier.with_word[noun][:MENTIONS])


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
