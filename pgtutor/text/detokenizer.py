"""From a summary's tokens back to text that people read, spelled as the article spells it."""

import re
from collections import Counter, defaultdict

from pgtutor.text.layout import paragraphs
from pgtutor.text.sentences import QUOTES, STOPS, lacks_stop, split_sentences
from pgtutor.text.tokenizer import cased_tokens
from pgtutor.text.vocabulary import SPECIAL_WORDS, UNK

_NO_SPACE_BEFORE = {*".,;:!?%)]}-/", "...", "n't", "'s", "'m", "'d", "'ll", "'re", "'ve"}
_NO_SPACE_AFTER = {*"([{$£€-/"}
_ONE_WORD = {("can", "not"), ("gon", "na"), ("wan", "na"), ("got", "ta")}
_WORD_OR_NUMBER, _ADDRESS = re.compile(r"[-−.]*[^\W_]"), re.compile(r"://|@|^www\.")
_ALWAYS_CAPITAL = re.compile(
    r"i|(mon|tues|wednes|thurs|fri|satur|sun)day|january|february|april|june|july|august|"
    r"september|october|november|december|mrs?\.?|dr\.?"
)
# Words whose capital at the start of a sentence says nothing about their being names.
_OPENERS = re.compile(
    r"the|an?|he|she|it|they|we|you|his|her|its|their|our|my|this|that|these|those|there|but|and|"
    r"in|on|at|as|by|for|from|with|after|before|when|while|if|some|many|more|most|about|police|"
    r"officials|one|two|three|four|five|last|now|however|although|despite|since|no"
)


def detokenize(tokens: list[str], article: str = "") -> str:
    """Normal text, a sentence a line. Words taken from `article` keep its capitals."""
    return "".join(spell(tokens, article))


def spell(tokens: list[str], article: str = "") -> list[str]:
    """One string a token: the space or line break before it, then the token as it is written."""
    source = _Article(article)
    places = source.align(tokens)
    pieces: list[str] = []
    open_quotes: set[str] = set()
    for sentence in split_sentences(tokens):
        capital_due, after_opening_quote = True, False
        for offset, token in enumerate(sentence):
            index = len(pieces)
            place = places[index]
            copied_pair = offset > 0 and place >= 1 and place - 1 == places[index - 1]
            copied_opening = offset == 0 and place >= 0 and source.opens_sentence(place)
            as_written = copied_pair or copied_opening
            word = source.written[place] if as_written else source.spelling(token, place)
            if capital_due and _WORD_OR_NUMBER.match(word):
                as_it_is = not word.islower() or _ADDRESS.search(word)
                word, capital_due = (word if as_it_is else word[0].upper() + word[1:]), False

            previous = tokens[index - 1] if offset else ""
            possessive = token == "'" and previous.endswith("s") and "'" not in open_quotes
            spaced = source.spaced[place] if copied_pair else None
            closes = token in open_quotes or possessive or (token in QUOTES and spaced is False)
            if offset == 0:
                gap = "\n" if index else ""
            elif after_opening_quote or _touches(previous, token, spaced, closes):
                gap = ""
            else:
                gap = " "
            pieces.append(gap + word)

            closes = closes and previous not in ("(", "[")
            after_opening_quote = token in QUOTES and not closes and offset < len(sentence) - 1
            open_quotes.discard(token)
            if after_opening_quote:
                open_quotes.add(token)
    return pieces


def _touches(previous: str, token: str, spaced_in_article: bool | None, closes: bool) -> bool:
    """Whether `token` follows `previous` without a space."""
    if spaced_in_article is not None and "-" in (previous, token):
        return not spaced_in_article  # Only the article can tell a hyphen from a dash.
    return (
        spaced_in_article is False
        or closes
        or token in _NO_SPACE_BEFORE
        or previous in _NO_SPACE_AFTER
        or (previous, token) in _ONE_WORD
    )


class _Article:
    """An article's tokens as it writes them, and where each word stands."""

    def __init__(self, text: str) -> None:
        *others, last = map(cased_tokens, paragraphs(text))
        pairs = []
        for paragraph in others:
            pairs += paragraph
            if lacks_stop([word for word, _ in paragraph]):  # as `article_tokens` reads it
                pairs.append((".", False))
        pairs += last
        self.written = [word for word, _ in pairs]
        self.spaced = [spaced for _, spaced in pairs]
        self.tokens = [word.lower() for word in self.written]
        self.places: dict[str, list[int]] = defaultdict(list)
        for place, token in enumerate(self.tokens):
            self.places[token].append(place)

    def align(self, tokens: list[str]) -> list[int]:
        """For each token, its place in the longest run shared with the article; -1 if in none."""
        if len(tokens) > 1 and tokens == self.tokens[: len(tokens)]:  # the article itself
            return list(range(len(tokens)))
        aligned: list[int] = []
        while len(aligned) < len(tokens):
            rest = tokens[len(aligned) :]
            runs = ((self._run(rest, place), -place) for place in self.places.get(rest[0], []))
            length, place = max(runs, default=(0, 0))
            aligned += range(-place, length - place) if length > 1 else [-1]
        return aligned

    def spelling(self, token: str, place: int) -> str:
        """`token` as it would be written in the middle of a sentence."""
        if token == SPECIAL_WORDS[UNK]:
            return "UNK"
        if place >= 0 and not self.opens_sentence(place):
            return self.written[place]
        places = self.places.get(token, [])
        inside = [self.written[at] for at in places if not self.opens_sentence(at)]
        if _ALWAYS_CAPITAL.fullmatch(token):
            return token.capitalize()
        if token in inside or _OPENERS.fullmatch(token):
            return token
        if inside:
            return Counter(inside).most_common(1)[0][0]
        if places:
            return self.written[places[0]]
        return token.upper() if re.fullmatch(r"u\.[skn]\.", token) else token

    def _run(self, tokens: list[str], place: int) -> int:
        limit = min(len(tokens), len(self.tokens) - place)
        return next((n for n in range(limit) if tokens[n] != self.tokens[place + n]), limit)

    def opens_sentence(self, place: int) -> bool:
        before = [token for token in self.tokens[max(place - 3, 0) : place] if token not in QUOTES]
        return not before or before[-1] in (*STOPS, ":", "--")
