"""An extractive summary for readers: whole sentences of the article, in the article's order.

It starts from the sentence that says what happened, and adds those that the selector rates best.
Each comes with the earlier sentences that it refers to.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from pgtutor.extensions.antecedents import needs_of
from pgtutor.extensions.selector import MOST_SHARED, SHORTNESS_COST
from pgtutor.text import split_sentences
from pgtutor.text.sentences import QUOTES, STOPS

# News says when its event took place, or who made it known.
_NEWS = re.compile(
    r"\b((?<!every )(mon|tues|wednes|thurs|fri|satur|sun)day|yesterday|today|tonight|last night|"
    r"this (week|morning|month)|announced|revealed|(found|say|suggests?|shows?) that|"
    r"ha(s|ve) (been )?\w+ed|^now)\b"
)
_SPEAKER = {"i", "we", "you", "my", "our", "your", "me"}
_FURNITURE = re.compile(
    r"scroll down|click here|^(published|updated|last updated|read more|watch) ?[:a]|^by\b.{,40}$"
)
# A sentence may be cut before a clause, if what is kept has a verb and is plainly built.
_CLAUSE = re.compile(r"(after|when|while|because|, (and|which|with|\w+ing)) ")
_VERB = re.compile(r"\b(was|were|is|are|has|have|had|will|\w{3,}ed (?!(by|in|at)\b))\b")
_UNSAFE = re.compile(
    r"""\b(who|which|that|if|not|n't|after|when|while)\b| ,|["(]|"""
    r"\b(minutes|hours|days|weeks|months|years|shortly|soon|only|just|even)$"
)
# Factors on a sentence's rating as the main event.
FIRST, NEWS, DEPENDENT, LATER = 2.0, 1.7, 0.9, 0.97
CLOSE = 0.8  # A sentence with this share of the best rating may be the main event too.
ASIDE = 0.3  # the factor on a quotation, a question, a fragment or a part of the web page
PRELUDE = 0.6  # the factor on what comes before the main event, which is mostly an anecdote
SENTENCES = 3  # the fewest in a summary, if they fit and the article has three times as many
ROOM = 40  # tokens. With less left, an aside would be chosen only because it is short.
SHORTEST = 7  # tokens of a sentence that is no fragment
PADDING = 40  # words worth nothing, added to each sentence so that a full statement wins


@dataclass(frozen=True)
class _Sentence:
    positions: range
    text: str
    aside: bool
    expected: float  # how many of its words the selector expects in a summary
    needs: list[set[int]]
    trigrams: set[tuple[str, str, str]]


def key_sentences(
    written: list[str], chances: Sequence[float], shortest: int, longest: int
) -> tuple[list[int], str | None]:
    """The positions to copy, and a note if `longest` stood in the way.

    `written` is the article with its capitals, and `chances` covers the part that the model read.
    There are no positions if that part holds no whole sentence.
    """
    if not (sentences := _sentences(written, chances)):
        return [], None
    ratings = [_newsworthiness(sentences, index) for index in range(len(sentences))]
    main, *rivals = sorted(range(len(sentences)), key=lambda index: -ratings[index])[:2]
    chosen, note = _with_antecedents(sentences, main, set()), None
    if _length(sentences, chosen) > longest:
        chosen = {main}
    if (needed := _length(sentences, chosen)) > longest:
        if clause := _main_clause(sentences[main], longest):
            return clause, "The sentence that says what happened was shortened to fit."
        chosen = set()
        note = f"The sentence that says what happened has {needed} tokens, so it did not fit."
    for rival in rivals:
        group = _with_antecedents(sentences, rival, chosen)
        if ratings[rival] >= CLOSE * ratings[main] and _fits(sentences, group, chosen, longest):
            chosen |= group

    fewest = min(SENTENCES, max(len(sentences) // 3, 1))
    while _length(sentences, chosen) < shortest or len(chosen) < fewest:
        groups = [_with_antecedents(sentences, i, chosen) for i in range(len(sentences))]
        groups = [group for group in groups if group and _fits(sentences, group, chosen, longest)]
        if main not in chosen or longest - _length(sentences, chosen) < ROOM:
            groups = [group for group in groups if not any(sentences[i].aside for i in group)]
        if not groups:
            break
        chosen |= max(groups, key=lambda group: _worth(sentences, group, main))
    if not chosen:
        chosen = {main}
        note = f"No whole sentence fits in {longest} tokens, so this summary has {needed}."
    return [position for i in sorted(chosen) for position in sentences[i].positions], note


def _sentences(written: list[str], chances: Sequence[float]) -> list[_Sentence]:
    """The sentences that the model read to their end."""
    tokens = [word.lower() for word in written]
    ends = accumulate(map(len, split_sentences(tokens)), initial=0)
    spans = [range(start, end) for start, end in pairwise(ends) if end <= len(chances)]
    needs = needs_of([written[span.start : span.stop] for span in spans])
    sentences, in_quotation = [], False
    for span, own_needs in zip(spans, needs, strict=True):
        words = tokens[span.start : span.stop]
        continues, in_quotation = _quotation(words, in_quotation)
        aside = continues or in_quotation or _is_aside(words)
        expected = sum(chances[span.start : span.stop]) * (ASIDE if aside else 1)
        trigrams = set(zip(words, words[1:], words[2:], strict=False))
        sentences.append(_Sentence(span, " ".join(words), aside, expected, own_needs, trigrams))
    return sentences


def _quotation(words: list[str], is_open: bool) -> tuple[bool, bool]:
    """Whether the sentence starts inside a quotation, and whether it ends inside one."""
    continues = is_open and words[0] not in QUOTES  # A new paragraph opens its quotation again.
    after = zip(["", *words], words, strict=False)
    marks = sum(word in QUOTES and not (word == "'" and last.endswith("s")) for last, word in after)
    return continues, continues != bool(marks % 2)


def _is_aside(words: list[str]) -> bool:
    ending = next((word for word in reversed(words) if word not in (*QUOTES, ")")), "")
    quoted = words[0] in QUOTES and words[-1] in QUOTES
    spoken = quoted or not (_SPEAKER.isdisjoint(words) or QUOTES.isdisjoint(words))
    furniture = bool(_FURNITURE.search(" ".join(words)))
    return spoken or furniture or len(words) < SHORTEST or ending not in STOPS - {"?"}


def _newsworthiness(sentences: list[_Sentence], index: int) -> float:
    """How likely a sentence is to state the main event. Most news does so at once, but not all."""
    sentence = sentences[index]
    rating = sentence.expected / (len(sentence.positions) + PADDING) * LATER**index
    rating *= FIRST if index == 0 else 1
    rating *= NEWS if _NEWS.search(sentence.text) else 1
    return rating * (DEPENDENT if {index - 1} in sentence.needs else 1)


def _main_clause(sentence: _Sentence, longest: int) -> list[int]:
    """The sentence up to a clause that it can do without, then its full stop. Or else nothing."""
    words = sentence.text.split(" ")
    for end in reversed(range(SHORTEST, min(longest, len(words)))):
        kept, dropped = " ".join(words[:end]), " ".join(words[end:])
        if _CLAUSE.match(dropped) and _VERB.search(kept) and not _UNSAFE.search(kept):
            return [*sentence.positions[:end], sentence.positions[-1]] if words[-1] == "." else []
    return []


def _with_antecedents(sentences: list[_Sentence], index: int, chosen: set[int]) -> set[int]:
    """What must be added to `chosen` for this sentence to make sense, itself included."""
    group, waiting = set[int](), [index]
    while waiting:
        if (current := waiting.pop()) not in group | chosen:
            group.add(current)
            waiting += [min(n) for n in sentences[current].needs if n.isdisjoint(group | chosen)]
    return group


def _fits(sentences: list[_Sentence], group: set[int], chosen: set[int], longest: int) -> bool:
    """Whether there is room for the group, and it does not say again what is chosen already."""
    seen = set().union(*(sentences[i].trigrams for i in chosen))
    own = [sentences[i].trigrams for i in group]
    repeats = any(len(trigrams & seen) > MOST_SHARED * len(trigrams) for trigrams in own)
    return not repeats and _length(sentences, group | chosen) <= longest


def _worth(sentences: list[_Sentence], group: set[int], main: int) -> float:
    """The share of the group's words that the selector expects in a summary."""
    expected = sum(sentences[i].expected * (PRELUDE if i < main else 1) for i in group)
    return expected / (_length(sentences, group) + SHORTNESS_COST * len(group))


def _length(sentences: list[_Sentence], indices: set[int]) -> int:
    return sum(len(sentences[i].positions) for i in indices)
