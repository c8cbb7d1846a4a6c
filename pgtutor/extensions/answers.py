"""What must stay with a question or an allegation, which alone could mislead the reader."""

import re
from itertools import groupby

from pgtutor.text.sentences import QUOTES, last_mark
from pgtutor.text.written import Sentence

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
_PROVISIONAL = re.compile(
    r"\b((early|earlier|initial|first) (reports?|estimates?|results|figures|accounts)|at first|"
    r"(initially|originally) (said|reported|thought|believed|feared|put|estimated|blamed))\b"
)
_BELIEVES = re.compile(r"\b(thought|believed|feared|assumed|expected|reported|seemed|appeared)\b")
_CONTRASTS = re.compile(r"(but|however|yet|instead|in (fact|reality|truth))\b|(\S+ ){1,6}, however")
ANSWER_TOKENS = 25  # An answer is kept at least this far, since "No." or "Well." says little.


def answers_of(sentences: list[Sentence]) -> list[set[int]]:
    """For each sentence, the others without which it must not stand."""
    texts = [" ".join(sentence.words).lower() for sentence in sentences]
    needed: list[set[int]] = [set() for _ in sentences]
    denial = None
    for index in reversed(range(len(sentences))):
        if _DENIES.search(texts[index]):
            denial = index
            if index and _ALLEGES.search(texts[index - 1]):  # It makes no sense alone either.
                needed[index].add(index - 1)
        elif denial is not None and _ALLEGES.search(texts[index]):
            needed[index].add(denial)
        is_question = last_mark(sentences[index].words) == "?"
        if index + 1 < len(sentences) and (is_question or _corrects(*texts[index : index + 2])):
            needed[index].add(index + 1)
    for question, answer in exchanges(sentences):
        # Each sentence needs the one before it, and up to the answer's opening the next one too.
        for index in range(question[0] + 1, answer[-1] + 1):
            needed[index].add(index - 1)
        for index in range(question[0], answer[-1]):
            said = sentences[index].positions.stop - sentences[answer[0]].positions.start
            if said < ANSWER_TOKENS:
                needed[index].add(index + 1)
        # Without labels, a later paragraph may be the interviewer's again, so it needs the next.
        for index in answer:
            is_later = sentences[index].paragraph > sentences[answer[0]].paragraph
            if is_later and index + 1 < len(sentences):
                needed[index].add(index + 1)
    return needed


def exchanges(sentences: list[Sentence]) -> list[tuple[list[int], list[int]]]:
    """The sentences of each question of an interview, with those of its answer."""
    by_paragraph = groupby(range(len(sentences)), lambda index: sentences[index].paragraph)
    turns = [list(indices) for _, indices in by_paragraph]
    labels = [_label(sentences[turn[0]]) for turn in turns]
    asks = [_asks([sentences[index] for index in turn]) for turn in turns]
    interviewer = next((label for label, ask in zip(labels, asks, strict=True) if ask), None)
    is_interview = sum(asks) >= 2
    found: list[tuple[list[int], list[int]]] = []
    for turn, label, ask in zip(turns, labels, asks, strict=True):
        is_answer_due = bool(found) and not found[-1][1]
        if interviewer and label:
            ask = label == interviewer or bool(_ASKS.match(sentences[turn[0]].text))
        elif is_interview and not is_answer_due:
            ask = ask or _addresses([sentences[index] for index in turn])
        if ask and not is_answer_due:
            found.append((turn, []))
        elif is_answer_due or (found and is_interview):
            found[-1][1].extend(turn)
    return [(question, answer) for question, answer in found if answer]


def _corrects(text: str, following: str) -> bool:
    """Whether the following sentence takes back what this one says."""
    if _REBUTS.match(following) or _PROVISIONAL.search(text):
        return True
    return bool(_CONTRASTS.match(following) and (_ALLEGES.search(text) or _BELIEVES.search(text)))


def _label(sentence: Sentence) -> str | None:
    label = _LABEL.match(sentence.text)
    return label[1] if label else None


def _asks(turn: list[Sentence]) -> bool:
    return bool(_ASKS.match(turn[0].text)) or turn[-1].words[-1] == "?"


def _addresses(turn: list[Sentence]) -> bool:
    """Whether a paragraph is the interviewer's remark, such as "Your critics say that you lied"."""
    words = {word.lower() for sentence in turn for word in sentence.words}
    return bool(words & {"you", "your"}) and not words & {"i", "we", *QUOTES}
