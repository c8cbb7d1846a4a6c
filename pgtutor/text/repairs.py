"""Repairs to text that was taken from web pages, so that it splits into its true sentences.

The Daily Mail's articles in CNN/DailyMail need them most. The script that made the data set put
" ." at the end of every line of the page, even in a byline or in the middle of a sentence.
"""

import html
import re
from itertools import pairwise

_ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][\da-fA-F]{1,6}|[a-zA-Z]{2,8});")

_NAME = r"(?:\S+ ){1,12}?\. "
_TIME = r"(?:\S+ ){0,2}?\d{1,2}[:.]\d\d ?(?:\S+ ){1,9}?\. "
_DATE_LINE = rf"(?:\| \. |(?:published|created|(?:last )?updated)(?: at| ?:)? (?:\. )?{_TIME})"
_MORE_AUTHORS = rf"(?:and (?:\. )?(?:\S+ ){{1,6}}?\. |follow @{_NAME})"
_BYLINE = re.compile(
    rf"(?:by (?:\. {_NAME}{_MORE_AUTHORS}*|{_NAME}(?={_DATE_LINE})))?{_DATE_LINE}*(?=\S)",
    re.IGNORECASE,
)

_LATE_BYLINE = re.compile(r" \. (?=By \. )")
_GLUED_HEADLINE = re.compile(r"\A([^\n.]{10,120}? [a-z]{3,})(?=[A-Z][a-z]* )")

_HAS_CAPITALS = re.compile(r"(?:^|[.!?]\s)\W?[A-Z](?![A-Z])")
_TOUCHING_STOP = re.compile(r"(?:(?<=[a-z]{3}[.!?])|(?<=[a-z][.!?]['\"’”])) ")
# No sentence ends in one of these words, or in a comma.
_LEADS_ON = re.compile(
    r"(?:,|\b(?:[Tt]he|an?|An|and|or|but|of|to|from|with|at|by|than|its|their|Mrs?|Ms|Dr))$"
)
# The Daily Mail's captions read "Label: Sentence .", and most sentences start in these ways.
_CAPTION = re.compile(r"^[^:]{,40}: [A-Z]|pictured|\((left|right)\)|(?i:scroll down)")
_OPENS = re.compile(r"(The|An?|He|She|It|They|But|In|This|Mrs?|Scroll) |[\"'‘“]|[^:,]{,30}: [A-Z]")
WRAPPED = 3  # With so many certain false stops, a paragraph's lines were wrapped.

# A stop with any citation and quotation mark after it, where the next sentence follows at once.
_TIGHT_STOP = r"""
    (?P<stop> [.!?] (?<=[\w)%"”’'][.!?]) [”’)]? (?:\[\d+\])* ) (?P<quote> ["']? )
    (?= [“‘]? (?!(?:Com|Net|Org|Gov|Js|Sc|Phil)\b)
        (?: [A-Z][a-z] | (?<![A-Z]\.)[AI][\s'’]
          | (?<=[A-Za-z]{4}\.)[A-Z]{3}(?<!COM|NET|ORG|GOV|PDF|JPG) ) )
"""
_HAS_TIGHT_STOP = re.compile(_TIGHT_STOP, re.VERBOSE)
_ADDRESS_STOP_OR_QUOTE = re.compile(
    rf"""(?:https?://|www\.|@)\S+ | {_TIGHT_STOP} | (?P<mark> " | (?<!\w)' | (?<!s)'(?!\w) )""",
    re.VERBOSE,
)
_TIGHT_COMMA = re.compile(r",(?<=[a-z]{2},)(?=[A-Za-z]{2})")
_FOOTNOTE = re.compile(r"\.(?<=[a-z]{4}\.)(\d{1,2})(?=\s[A-Z]|$)")
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def repaired(paragraph: str) -> str:
    """The paragraph with a full stop and a space where its sentences end, and nowhere else."""
    paragraph = _ENTITY.sub(lambda entity: html.unescape(entity[0]), paragraph)
    if paragraph.islower():  # Without capitals, a false stop cannot be told from a true one.
        return paragraph
    paragraph = _FOOTNOTE.sub(lambda number: number[0].translate(_RAISED), paragraph)
    paragraph = _TIGHT_COMMA.sub(", ", paragraph)
    return _with_spaces(_without_false_stops(paragraph))


def without_byline(article: str) -> str:
    """Drop "By . Ann Lee . PUBLISHED: . 09:14 EST, 3 March 2013 . " from an article's opening."""
    after_headlines = _LATE_BYLINE.search(article, 0, 500)
    start = after_headlines.end() if after_headlines else 0
    byline = _BYLINE.match(article, start)
    return article[:start] + article[byline.end() :] if byline else article


def with_headline_apart(article: str) -> str:
    """Copying may glue a headline to the first word of the story: "Bridge to shutA bridge..."."""
    return _GLUED_HEADLINE.sub(r"\1\n\n", article, count=1)


def _without_false_stops(paragraph: str) -> str:
    """Join "the centre of . Harlow"."""
    if " . " not in paragraph or not _HAS_CAPITALS.search(paragraph):
        return paragraph
    sentences = _TOUCHING_STOP.split(paragraph)
    is_tokenized = len(sentences) <= 2 or " , " in paragraph
    is_wrapped = not is_tokenized and len(re.findall(r" \. [a-z]", paragraph)) >= WRAPPED
    return " ".join(_joined(sentence, is_wrapped) for sentence in sentences)


def _joined(text: str, is_wrapped: bool) -> str:
    """In a paragraph of wrapped lines, a loose stop is false unless it seems to end a caption."""
    lines = text.split(" . ")
    pieces = lines[:1]
    for before, line in pairwise(lines):
        word = line.split(" ", 1)[0]
        is_false = (word[:1].isalpha() and word.islower()) or bool(_LEADS_ON.search(before[-9:]))
        if is_wrapped and not _CAPTION.search(before) and not _OPENS.match(line):
            is_false = True
        pieces.append(f" {line}" if is_false else f" . {line}")
    return "".join(pieces)


def _with_spaces(paragraph: str) -> str:
    """Part "supply.Engineers". A straight quotation mark there stays with its quotation."""
    open_quotes: set[str] = set()

    def spaced(found: re.Match[str]) -> str:
        quote = found["quote"] or found["mark"]
        closes = quote in open_quotes
        if quote:
            open_quotes.symmetric_difference_update({quote})
        if not found["stop"]:
            return found[0]
        return f"{found[0]} " if closes else f"{found['stop']} {found['quote']}"

    if not _HAS_TIGHT_STOP.search(paragraph):  # Most have none, and this search is the faster.
        return paragraph
    return _ADDRESS_STOP_OR_QUOTE.sub(spaced, paragraph)
