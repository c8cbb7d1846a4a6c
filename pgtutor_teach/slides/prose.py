"""Cut a cell's Markdown into pieces, and pick the sentences of a paragraph that go on a slide."""

import re
from collections.abc import Iterator
from itertools import groupby

from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin

SHORT = 170  # A paragraph of so few characters takes two lines of a slide, and is shown whole.
OPENING = 60  # An opening shorter than this seldom says anything without the next sentence.
_PARSER = MarkdownIt().enable("table").use(dollarmath_plugin)
_FOLDED = re.compile(r"(?s)<details[^>]*>\s*<summary>(.*?)</summary>(.*?)</details>")
# Code, formulas and emphasis match first, so that a full stop inside them ends no sentence.
_STOP = re.compile(
    r"`[^`]*`|\$[^$]*\$|\*\*.*?\*\*|\*[^*]*\*|\[[^]]*\]|\([^()]*\)"
    r"|(?:(?<=[.?!])|(?<=\.\*\*))(?<! al\.)(?<!Mr\.)(\s+)(?=[A-Z*`$(\[])"
)
_REFERS_BACK = re.compile(
    r"^\**(Its?|They|So|That|This|Such|But|And|Here|The other)\b|\b(these|those|either|this way)\b"
)


def pieces(source: str) -> Iterator[tuple[str, str]]:
    """Yield each piece's kind and Markdown. A folded piece's kind is, say, `folded Hint`."""
    while folded := _FOLDED.search(source):
        yield from pieces(source[: folded.start()])
        yield f"folded {folded[1]}", folded[2]
        source = source[folded.end() :]
    lines = source.split("\n")
    for token in _PARSER.parse(source):
        kind = token.type.removesuffix("_open")
        if token.map and not kind.endswith("_list") and token.level == (kind == "list_item"):
            yield kind, "\n".join(lines[slice(*token.map)]).strip("\n")


def key_sentences(paragraph: str) -> list[str]:
    """Keep the opening, each sentence with a term in bold, and one that leads on with a colon."""
    if len(paragraph) <= SHORT:
        return [paragraph]
    sentences = _sentences(paragraph)
    kept = [
        len("".join(sentences[:i])) < OPENING or "**" in own or own.endswith(":")
        for i, own in enumerate(sentences)
    ]
    for i in reversed(range(1, len(kept))):  # A sentence that refers back needs the one before.
        kept[i - 1] |= kept[i] and bool(_REFERS_BACK.search(sentences[i]))
    for i in range(1, len(kept)):  # A claim without its "but" would mislead.
        kept[i] |= kept[i - 1] and sentences[i].startswith(("But ", "Yet ", "And "))
    runs = groupby(zip(kept, sentences, strict=True), key=lambda pair: pair[0])
    return ["".join(own for _, own in run) for keep, run in runs if keep]


def in_short_lines(paragraph: str) -> str:
    """Break a long paragraph after its sentences, since nobody reads a wall of text in a hall."""
    lines = [""]
    for sentence in _sentences(paragraph):
        if len(paragraph) > SHORT and len(lines[-1]) > OPENING:
            lines.append("")
        lines[-1] += sentence
    return "\n\n".join(lines)


def _sentences(paragraph: str) -> list[str]:
    starts = [0, *(stop.end() for stop in _STOP.finditer(paragraph) if stop[1])]
    return [paragraph[a:b] for a, b in zip(starts, [*starts[1:], None], strict=True)]
