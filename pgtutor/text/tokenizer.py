"""One tokenizer for training, scoring and pasted text.

CNN/DailyMail circulates in three spellings, and all three must give the same tokens:

    raw       (CNN) "He doesn't," a 25-year-old said.
    PTB       -LRB- CNN -RRB- `` He does n't , '' a 25-year-old said .
    CoreNLP   ( cnn ) " he does n’t , " a 25 - year - old said .

Tokens are lower-case, hyphens stand alone, and quotation marks are straight. A number keeps its
sign, fraction and exponent, so that it is copied whole.
"""

import re
import unicodedata
from functools import lru_cache
from itertools import chain

VERSION = 3  # Part of every cache key: raise it whenever any text would give other tokens.

_RESPELLINGS = {
    **dict.fromkeys(["``", "''", "“", "”", "„", "«", "»"], '"'),
    **dict.fromkeys(["`", "‘", "’", "´", "ʼ"], "'"),
    **dict.fromkeys(["–", "—", "―"], "--"),
    **dict.fromkeys(["‐", "‑", "−"], "-"),
    **dict.fromkeys(["\u00ad", "\u200b", "\u200e", "\u200f", "\u2060", "\ufeff"], ""),  # invisible
    **{"-lrb-": "(", "-rrb-": ")", "-lsb-": "[", "-rsb-": "]", "-lcb-": "{", "-rcb-": "}"},
    **{"\\/": "/", "\\*": "*"},
}
_IN_A_NUMBER = r"(?<=\d)–\d|−\.?\d"  # The dash of 2019–20 and the minus of −4 keep their spelling.
_RESPELLED = re.compile(
    f"(?!{_IN_A_NUMBER})(?i:{'|'.join(map(re.escape, _RESPELLINGS))})", re.ASCII
)
# Fractions, superscripts, subscripts and circled digits. NFKC would make 10⁶ into 106.
_SMALL = (
    "ª²³¹º¼-¾\u02b0-\u02b8\u1d2c-\u1dbf\u2044\u2070-\u209c\u2120\u2122\u2150-\u215f\u2460-\u2473"
)
_FULL_SIZE = re.compile(f"[^{_SMALL}]+")

_ABBREVIATIONS = (
    "mr|mrs|ms|dr|prof|rev|sen|rep|gov|gen|col|lt|sgt|capt|cpl|maj|adm|det|supt|st|mt|vs|"
    "jr|sr|inc|corp|co|ltd|bros|etc|jan|feb|aug|sept|oct|nov|dec|calif|fla|cf|messrs|cmdr|brig"
)
# These often end a sentence or are words too, so they keep their dot only in the right company.
_MID_SENTENCE = (
    "ave|blvd|rd|hwy|dept|univ|assn|approx|est|ft|oz|lb|lbs|al|ph.d|m.sc|b.sc|"
    "mon|tue|tues|thu|thur|thurs|fri"
)
_BEFORE_A_NUMBER = "mar|apr|jun|jul|sep|fig|figs|eq|vol|pp|ch|sec|tel|ext"
_AFTER_A_COMMA = (  # American states
    "ala|ariz|ark|colo|conn|del|ga|ill|ind|kan|ky|la|mass|md|mich|minn|miss|mo|"
    "mont|neb|nev|okla|ore|pa|tenn|tex|va|vt|wash|wis|wyo"
)
_AMBIGUOUS = f"{_MID_SENTENCE}|{_BEFORE_A_NUMBER}|{_AFTER_A_COMMA}"


def _after(words: str, before: str = r"\b") -> str:
    """A pattern that holds just after the dot of one of these words, which bars separate."""
    lookbehinds = (rf"(?<={before}{re.escape(word)}\.)" for word in words.split("|"))
    return f"(?i:{'|'.join(lookbehinds)})"


_GOES_ON = r"(?=\s*[,;:)]|\s+[a-z\d(\[$£€])"
_KEPT = "(?:" + _after(_MID_SENTENCE) + "|" + _after(_AFTER_A_COMMA, r",\s") + ")" + _GOES_ON
_KEPT += rf"|{_after(_BEFORE_A_NUMBER)}(?=\s+\d)"
# The first three conditions are there for speed: most dots follow a space or a longer word.
_FULL_STOP = re.compile(
    rf"\.(?<=[A-Za-z]\.)(?<![a-z]{{7}}\.)(?![\w.]){_after(_AMBIGUOUS)}(?!{_KEPT})"
)
_LETTER = r"[\w\u0300-\u036f\u2044\u207a\u207b]"
_CLITIC = rf"(?:n't|'(?:s|m|d|ll|re|ve))(?!{_LETTER})"
_TOKEN = re.compile(
    rf"""
      (?:https?://|www\.)[^\s"<>()]*[\w/]                   # a web address
    | \w[\w.+-]{{0,63}}@[\w-]+(?:\.[\w-]+)*\.[a-z]+\b       # an email address
    | (?:[a-z]\.){{2,}}(?!{_LETTER})                        # u.s.  p.m.
    | (?:{_ABBREVIATIONS}|(?<!°)[a-hj-z])\.(?![\w.])        # mr.  inc.  an initial
    | (?:{"|".join(map(re.escape, _AMBIGUOUS.split("|")))})\.(?![\w.])
    | {_CLITIC}                                             # n't  's
    | can(?=not\b) | (?:gon|wan)(?=na\b) | got(?=ta\b)      # split as the Treebank does
    | (?:(?:(?<![^(\[$£€=])-|−)?(?:(?<![^-−(\[$£€=])\.)?(?=\d))?  # -4  .5
      (?:(?!{_CLITIC}){_LETTER})+                           # a word or number, which may hold
      (?: (?: \.(?![{_SMALL}])(?=\w) | (?<=\d)[,:–](?=\d)   # cnn.com  1,000  2019–20
            | (?!{_CLITIC})'(?=\w) )                        # o'brien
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
    return list(chain.from_iterable(map(lowered_pieces, split_at_spaces(text))))


def has_tokens(text: str) -> bool:
    """False for text of nothing but spaces and invisible characters."""
    return any(lowered_pieces(chunk[0]) for chunk in re.finditer(r"\S+", text))


def cased_tokens(text: str) -> list[tuple[str, bool]]:
    """The same tokens with their capitals, each with whether a space stood before it."""
    return [
        (piece, position == 0)
        for chunk in split_at_spaces(text)
        for position, piece in enumerate(_pieces(chunk))
    ]


def split_at_spaces(text: str) -> list[str]:
    """The first stage of `tokenize`. After it, no chunk's tokens depend on its neighbours."""
    return _SHARED_FULL_STOP.sub(". .", _FULL_STOP.sub(" .", text)).split()


def _pieces(chunk: str) -> list[str]:
    chunk = _RESPELLED.sub(lambda match: _RESPELLINGS[match[0].lower()], chunk)
    return _TOKEN.findall(_FULL_SIZE.sub(lambda run: unicodedata.normalize("NFKC", run[0]), chunk))


@lru_cache(maxsize=200_000)  # News repeats its words, so few chunks ever meet the expressions.
def lowered_pieces(chunk: str) -> tuple[str, ...]:
    """The lower-case tokens of what stands between two spaces."""
    return tuple(piece.lower() for piece in _pieces(chunk))
