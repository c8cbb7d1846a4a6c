"""What must stay with a question or an allegation, which alone could mislead the reader."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import chain, groupby, pairwise

from pgtutor.text.sentences import QUOTES, last_mark
from pgtutor.text.written import Sentence

Link = tuple[int, int]  # a sentence, and one that it needs

_LABEL = re.compile(r"([A-Z][\w.'’-]*(?: [\w.'’-]+){0,3}) ?:")  # "Q:", "Ann Lee:", "Myth 2:"
_ASKS = re.compile(r"(q\d*|question|myth|claim|rumou?r|allegation)( #?\d+)? ?[:.]", re.IGNORECASE)
_ALLEGES = re.compile(
    r"\b(alleg\w+|accus\w+|claim(s|ed|ing)?|rumou?r\w*|blame[sd]?|suspicions?|suspected|"
    r"speculat\w+|charged with|(critics|residents|campaigners) (say|said|believe)|reportedly)\b"
)
_DENIES = re.compile(
    r"\b(den(y|ies|ied|ying)|untrue|(not|n't) true|false|unfounded|baseless|no (evidence|truth|"
    r"basis|wrongdoing)|not guilty|acquitted|cleared of|nothing to do with|nonsense|"
    r"(reject|dismiss|disput|refut)\w+ (\w+ ){0,2}(claims?|allegations?|accusations?|reports?|"
    r"suggestions?|this|that))\b"
)
_REBUTS = re.compile(
    r"(\w+ : |\" |' |but )?((no|false|wrong|untrue|not so|not quite) [.,!]|except\b|"
    r"(it|that|this|he|she|they) \w+ (not|n't) \.|(none of )?(it|that|this) \S+ (not |n't )?"
    r"(true|untrue|false|wrong|a lie)\b)"
)
# A feature may tell a belief as if it were fact, and say whose it is only before or afterwards.
_HEARSAY_FOLLOWS = re.compile(
    r"\b(every(one|body) (\w+ ){0,6}(knew|knows)|told the (jury|court)|jury was told)"
)
_WAS_HEARSAY = re.compile(
    r"or so\b|(that|this|such)\b.{,20} (was|is) (how|what)\b|(so|thus|that|this|such)\b.{,50} "
    r"(the|'s) (\w+ )?(story|theory|account|version|case|allegation|belief|legend|rumou?r)\b"
)
_PROVISIONAL = re.compile(
    r"\b((early|earlier|initial|first) (reports?|estimates?|results|figures|accounts)|at first|"
    r"(initially|originally) (said|reported|thought|believed|feared|put|estimated|blamed))\b"
)
_BELIEVES = re.compile(r"\b(thought|believed|feared|assumed|expected|reported|seemed|appeared)\b")
_CONTRASTS = re.compile(r"(but|however|yet|instead|in (fact|reality|truth))\b|(\S+ ){1,6}, however")
_LIMITS = re.compile(
    r"\b(remains? (in|closed|shut)|except|(applies|apply|covers?|affects?) only|^only|"
    r"(not|n't) (apply|cover|include|affect|take effect)|(must|will) still|still needs?)\b"
)
CURT = 12  # tokens
ANSWER_TOKENS = 25  # An answer is kept at least this far, since "No." or "Well." says little.


def answers_of(sentences: list[Sentence]) -> list[set[int]]:
    """For each sentence, the indices of the others without which it must not stand."""
    texts = [" ".join(sentence.words).lower() for sentence in sentences]
    by_paragraph = groupby(range(len(sentences)), lambda index: sentences[index].paragraph)
    paragraphs = [list(indices) for _, indices in by_paragraph]
    links = chain(
        _denials(texts),
        _corrections(texts, paragraphs),
        *(_exchange(sentences, *exchange) for exchange in _exchanges(sentences, paragraphs)),
    )
    needed: list[set[int]] = [set() for _ in sentences]
    for index, other in links:
        if other < len(sentences):
            needed[index].add(other)
    return needed


def _denials(texts: list[str]) -> Iterator[Link]:
    """An allegation needs the next denial, or else the last one."""
    denials = [i for i, text in enumerate(texts) if _DENIES.search(text) or _REBUTS.match(text)]
    for index, text in enumerate(texts):
        if denials and _ALLEGES.search(text):
            denial = denials[min(bisect_left(denials, index), len(denials) - 1)]
            yield index, denial
            if denial == index + 1:  # "She denied that" makes no sense alone either.
                yield denial, index


def _corrections(texts: list[str], paragraphs: list[list[int]]) -> Iterator[Link]:
    """A sentence needs the next if that answers it, limits it or takes it back."""
    for index, (text, following) in enumerate(pairwise(texts)):
        limits_the_lead = index == 0 and _LIMITS.search(following)
        if last_mark(text.split()) == "?" or limits_the_lead or _corrects(text, following):
            yield index, index + 1
    for before, after in pairwise(paragraphs):  # "All of that is false" answers a whole paragraph.
        opening = texts[after[0]]
        is_curt = opening.count(" ") < CURT and _DENIES.search(opening)
        if is_curt or _REBUTS.match(opening) or _WAS_HEARSAY.match(opening):
            yield from ((index, after[0]) for index in before)
        if len(before) == 1 and _HEARSAY_FOLLOWS.search(texts[before[0]]):
            yield from ((index, before[0]) for index in after)


def _exchange(sentences: list[Sentence], question: list[int], answer: list[int]) -> Iterator[Link]:
    """A question and its answer's opening stand together, and the rest needs what precedes it."""
    yield from ((index, index + 1) for index in question)
    yield from ((index, index - 1) for index in question[1:] + answer)
    first = sentences[answer[0]]
    for index in answer:
        sentence = sentences[index]
        if sentence.paragraph > first.paragraph:  # It may be the interviewer's again.
            yield index, index + 1
        elif sentence.positions.stop - first.positions.start < ANSWER_TOKENS:
            goes_on = index < answer[-1] and sentences[index + 1].paragraph == first.paragraph
            if goes_on:
                yield index, index + 1


def _exchanges(
    sentences: list[Sentence], turns: list[list[int]]
) -> list[tuple[list[int], list[int]]]:
    """The sentences of each question of an interview, with those of its answer."""
    labels = [_label(sentences[turn[0]]) for turn in turns]
    asks = [_asks([sentences[index] for index in turn]) for turn in turns]
    interviewer = next((label for label, ask in zip(labels, asks, strict=True) if ask), set())
    # A feature may ask a few questions too, which need only the sentence after them.
    is_interview = sum(asks) >= 2 and (bool(interviewer) or 6 * sum(asks) >= len(turns))
    found: list[tuple[list[int], list[int]]] = []
    for turn, label, ask in zip(turns, labels, asks, strict=True):
        is_answer_due = bool(found) and not found[-1][1]
        if interviewer and label:
            ask = bool(label & interviewer or _ASKS.match(sentences[turn[0]].text))
        elif is_interview and not is_answer_due:
            ask = ask or _addresses([sentences[index] for index in turn])
        if ask and not is_answer_due:
            found.append((turn, []))
        elif is_answer_due or (found and is_interview):
            found[-1][1].extend(turn)
    return [(question, answer) for question, answer in found if answer]


def _corrects(text: str, following: str) -> bool:
    """Whether the following sentence takes back what this one says."""
    if _REBUTS.match(following) or _WAS_HEARSAY.match(following) or _PROVISIONAL.search(text):
        return True
    return bool(_CONTRASTS.match(following) and (_ALLEGES.search(text) or _BELIEVES.search(text)))


def _label(sentence: Sentence) -> set[str]:
    """The ways to write its speaker: "Ann Lee:" is later called "Lee:" or "AL:"."""
    label = _LABEL.match(sentence.text)
    if not label:
        return set()
    words = label[1].upper().split()
    return {*words, "".join(word[0] for word in words)} if len(words) > 1 else set(words)


def _asks(turn: list[Sentence]) -> bool:
    return bool(_ASKS.match(turn[0].text)) or turn[-1].words[-1] == "?"


def _addresses(turn: list[Sentence]) -> bool:
    """Whether a paragraph is the interviewer's remark, such as "Your critics say that you lied"."""
    words = {word.lower() for sentence in turn for word in sentence.words}
    return bool(words & {"you", "your"}) and not words & {"i", "we", *QUOTES}
