"""The line breaks of pasted text. Some end a headline or a bullet, and some only wrap a line."""

import re
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path
from statistics import median

from pgtutor.text.repairs import repaired, with_headline_apart, without_byline

_SYMBOL = r"[•◦▪▫■□●○‣⁃▸►➢✓·\uf0b7]"  # The last is the bullet that Word puts on the clipboard.
BULLET = re.compile(rf"^\s*(?:{_SYMBOL}\s*|(?:[-*–]|\d{{1,2}}[.)])\s+(?=\S))")
_BYLINE = re.compile(r"By [A-Z]")
_NAME_OR_BYLINE = re.compile(r"(al|bin|by|da|de|del|du|el|la|le|van|von)[ -][A-Z]")
_UNFINISHED = re.compile(r"([\w][-\u00ad]|,|\b(the|an?|of|and|or|to|for|with|from|at|by|its))$")
_SPLIT_WORD = re.compile(r"\b(\w+)([-\u00ad])\n(?=(\w+)(-?))")
_PAGE_HEADER = re.compile(r"(.{,70}\s)?Page \d+( of \d+)?(\s\s.{,70})?")
_LINKS = ("and", "or", "to")
NARROWEST = 25  # characters. Shorter lines than this are not taken for wrapped ones.


def paragraphs(text: str) -> list[str]:
    """The text's paragraphs. A headline, byline, caption or bullet counts as one of its own."""
    text = with_headline_apart(without_byline(text.strip()))
    text = "\n".join(map(str.strip, text.splitlines()))
    blocks = _blocks(text)
    breaks = [pair for block in blocks for pair in pairwise(block.split("\n"))]
    width = median([len(line) for line, after in breaks if continues(line, after)] or [0])
    found: list[list[str]] = []
    for block in blocks:
        for line, after in pairwise(["", *block.split("\n")]):
            if line and _is_wrapped(line, after, width):
                found[-1].append(after)
            else:
                found.append([BULLET.sub("", after)])
    return [repaired(rejoin_words("\n".join(lines), text)) for lines in found]


def _blocks(text: str) -> list[str]:
    """Cut at blank lines, except for those that copying from a PDF put inside a sentence."""
    blocks = [block for block in re.split(r"\n\n+", text) if not _PAGE_HEADER.fullmatch(block)]
    if len(blocks) < 2 or text.islower():
        return blocks or [text]
    joined = [[blocks[0]]]
    goes_on = [
        before[-1] not in ".!?" and after[0].islower() and continues(before, after)
        for before, after in pairwise(blocks)
    ]
    if 4 * sum(goes_on) > len(blocks) > 4:  # Every line is followed by a blank one.
        return ["\n".join(blocks)]
    for block, is_inside in zip(blocks[1:], goes_on, strict=True):
        if is_inside:
            joined[-1].append(block)
        else:
            joined.append([block])
    return ["\n".join(lines) for lines in joined]


def continues(line: str, after: str) -> bool:
    """Whether the words on both sides of a line break show that a sentence goes on."""
    if BULLET.match(after):
        return False
    lower_case = after.split()[0].islower() and not _NAME_OR_BYLINE.match(after)
    return lower_case or bool(_UNFINISHED.search(line[-9:]))


def rejoin_words(lines: str, whole_text: str) -> str:
    """Undo hyphenation at line ends: "engi-neer" loses its hyphen, and "well-known" keeps it."""

    def without_break(found: re.Match[str]) -> str:
        left, hyphen, right, next_hyphen = found.groups()
        joined, words = left + right, _common_words()
        if hyphen != "-":  # a soft hyphen
            return left
        if f"{left}-{right}" in _spellings(whole_text) or not joined.isalpha():
            return f"{left}-"
        if joined.lower() in words or joined in _spellings(whole_text):
            return f"{left}-" if next_hyphen and right in _LINKS else left
        if right in _LINKS and not next_hyphen:  # short- and long-term
            return f"{left}- "
        two_words = left.lower() in words and not words.isdisjoint({right, right.removesuffix("s")})
        return f"{left}-" if two_words or not (right.islower() or joined.isupper()) else left

    return _SPLIT_WORD.sub(without_break, lines) if "\n" in lines else lines


def _is_wrapped(line: str, after: str, width: float) -> bool:
    """`width` is the usual length of the lines that are known to be wrapped, or 0."""
    if re.match(_SYMBOL, after) or _BYLINE.match(after):
        return False
    no_room = 0.85 * width <= len(line) + 1 + len(after.split()[0]) and len(line) <= 1.4 * width
    if BULLET.match(after):  # A wrapped line too can start with a dash or a number.
        return no_room and width >= NARROWEST and not (BULLET.match(line) or line[-1] in ".:")
    is_title = bool(re.search(r" [A-Z][a-z]{0,3}\.$", line[-6:]))  # Mr.
    return continues(line, after) or is_title or (no_room and width >= NARROWEST)


@lru_cache(maxsize=1)
def _spellings(text: str) -> frozenset[str]:
    """The text's words, and its pairs of words that a hyphen joins."""
    return frozenset(re.findall(r"\w+", text) + re.findall(r"\b(?=(\w+-\w+))", text))


@cache
def _common_words() -> frozenset[str]:
    """Written by tools/list_words.py."""
    return frozenset(Path(__file__).with_name("words.txt").read_text(encoding="ascii").split())
