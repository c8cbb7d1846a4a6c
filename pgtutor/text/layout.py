"""The line breaks of pasted text. Some end a headline or a bullet, and some only wrap a line."""

import re
from functools import cache
from itertools import pairwise
from pathlib import Path
from statistics import median

_SYMBOL = r"[•◦▪▫■□●○‣⁃▸►➢✓·\uf0b7]"  # The last is the bullet that Word puts on the clipboard.
BULLET = re.compile(rf"^\s*(?:{_SYMBOL}\s*|(?:[-*–]|\d{{1,2}}[.)])\s+(?=\S))")
_BYLINE = re.compile(r"By [A-Z]")
_NAME_OR_BYLINE = re.compile(r"(al|bin|by|da|de|del|du|el|la|le|van|von)[ -][A-Z]")
_UNFINISHED = re.compile(r"([\w][-\u00ad]|,|\b(the|an?|of|and|or|to|for|with|from|at|by|its))$")
_SPLIT_WORD = re.compile(r"\b(\w+)([-\u00ad])\n(?=(\w+)(-?))")
_LINKS = ("and", "or", "to")
NARROWEST = 25  # characters. Shorter lines than this are not taken for wrapped ones.


def paragraphs(text: str) -> list[str]:
    """The text's paragraphs. A headline, byline, caption or bullet counts as one of its own."""
    blocks = re.split(r"\n\n+", "\n".join(map(str.strip, text.strip().splitlines())))
    breaks = [pair for block in blocks for pair in pairwise(block.split("\n"))]
    width = median([len(line) for line, after in breaks if continues(line, after)] or [0])
    found: list[list[str]] = []
    for block in blocks:
        for line, after in pairwise(["", *block.split("\n")]):
            if line and _is_wrapped(line, after, width):
                found[-1].append(after)
            else:
                found.append([BULLET.sub("", after)])
    return [rejoin_words("\n".join(lines), text) for lines in found]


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
        if f"{left}-{right}" in whole_text or not joined.isalpha():
            return f"{left}-"
        if joined.lower() in words or re.search(rf"\b{joined}\b", whole_text):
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


@cache
def _common_words() -> frozenset[str]:
    """Written by tools/list_words.py."""
    return frozenset(Path(__file__).with_name("words.txt").read_text(encoding="ascii").split())
