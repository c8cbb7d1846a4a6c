"""One tokenizer for training, scoring and pasted text.

CNN/DailyMail circulates in three spellings, and all three must give the same tokens:

    raw       (CNN) "He doesn't," a 25-year-old said.
    PTB       -LRB- CNN -RRB- `` He does n't , '' a 25-year-old said .
    CoreNLP   ( cnn ) " he does n’t , " a 25 - year - old said .

Tokens are lower-case, hyphens stand alone, and quotation marks are straight.
"""

import re
import unicodedata
from functools import lru_cache
from itertools import chain

VERSION = 1  # Part of every cache key: raise it whenever any text would give other tokens.

_RESPELLINGS = {
    **dict.fromkeys(["``", "''", "“", "”", "„", "«", "»"], '"'),
    **dict.fromkeys(["`", "‘", "’", "´", "ʼ"], "'"),
    **dict.fromkeys(["–", "—", "―"], "--"),
    **dict.fromkeys(["‐", "‑", "−"], "-"),
    **dict.fromkeys(["\u00ad", "\u200b", "\u200e", "\u200f", "\u2060", "\ufeff"], ""),  # invisible
    **{"-lrb-": "(", "-rrb-": ")", "-lsb-": "[", "-rsb-": "]", "-lcb-": "{", "-rcb-": "}"},
    **{"\\/": "/", "\\*": "*", "½": " 1/2", "¼": " 1/4", "¾": " 3/4"},
}
_RESPELLED = re.compile("|".join(map(re.escape, _RESPELLINGS)), re.IGNORECASE | re.ASCII)

_ABBREVIATIONS = (
    "mr|mrs|ms|dr|prof|rev|sen|rep|gov|gen|col|lt|sgt|capt|cpl|maj|adm|det|supt|st|mt|vs|"
    "jr|sr|inc|corp|co|ltd|bros|etc|jan|feb|aug|sept|oct|nov|dec|calif|fla"
)
_LETTER = r"[\w\u0300-\u036f]"
_CLITIC = rf"(?:n't|'(?:s|m|d|ll|re|ve))(?!{_LETTER})"
_TOKEN = re.compile(
    rf"""
      (?:[a-z]\.){{2,}}(?!{_LETTER})                        # u.s.  p.m.
    | (?:{_ABBREVIATIONS}|[a-hj-z])\.(?![\w.])              # mr.  inc.  an initial
    | {_CLITIC}                                             # n't  's
    | can(?=not\b) | (?:gon|wan)(?=na\b) | got(?=ta\b)      # split as the Treebank does
    | (?:(?!{_CLITIC}){_LETTER})+                           # a word or number, which may hold
      (?: (?: \.(?=\w) | (?<=\d)[,:](?=\d) | (?!{_CLITIC})'(?=\w) )  # cnn.com  1,000  o'brien
          (?:(?!{_CLITIC}){_LETTER})+ )*
    | \.\.\. | --+ | \S
    """,
    re.VERBOSE | re.IGNORECASE,
)

# In "...to the U.S. The next day" one dot does two jobs. Tokenized corpora write it twice.
_SHARED_FULL_STOP = re.compile(
    r"\.(?:(?<=\.[A-Za-z]\.)|(?<=\b[JS]r\.)|(?<=\b(?:Inc|Ltd|etc)\.))"
    r"(?=\s+[\"“‘']?(?:The|A|An|He|She|It|They|We|But|In|That|This|There|His|Her)\s)"
)


def tokenize(text: str) -> list[str]:
    """Lower-case tokens: "Hello, world." gives ["hello", ",", "world", "."]."""
    return list(chain.from_iterable(map(_lowered_pieces, _chunks(text))))


def has_tokens(text: str) -> bool:
    """False for text of nothing but spaces and invisible characters."""
    return any(_lowered_pieces(chunk[0]) for chunk in re.finditer(r"\S+", text))


def cased_tokens(text: str) -> list[tuple[str, bool]]:
    """The same tokens with their capitals, each with whether a space stood before it."""
    return [
        (piece, position == 0)
        for chunk in _chunks(text)
        for position, piece in enumerate(_pieces(chunk))
    ]


def _chunks(text: str) -> list[str]:
    return _SHARED_FULL_STOP.sub(". .", text).split()


def _pieces(chunk: str) -> list[str]:
    chunk = _RESPELLED.sub(lambda match: _RESPELLINGS[match[0].lower()], chunk)
    return _TOKEN.findall(unicodedata.normalize("NFKC", chunk))


@lru_cache(maxsize=200_000)  # News repeats its words, so few chunks ever meet the expressions.
def _lowered_pieces(chunk: str) -> tuple[str, ...]:
    return tuple(piece.lower() for piece in _pieces(chunk))
