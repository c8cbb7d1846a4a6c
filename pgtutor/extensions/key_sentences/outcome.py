"""Finding how a story ends. A feature often saves its finding for last, and overturns its opening.

The selector cannot find that, because it learned from news that says everything at once.
"""

import re
from collections import Counter
from itertools import accumulate, takewhile
from statistics import fmean

from pgtutor.extensions.key_sentences.candidates import Candidate

_UPDATE = re.compile(
    r"(update|correction|clarification|(our )?(verdict|ruling))\b.{,30}:|false \.$"
)
_TAKES_BACK = re.compile(
    r"\b(it (later )?turn(ed|s) out|false alarm|(was|were) a (hoax|fake)|"
    r"(was|were|been) (later )?found (safe|alive))\b"
)
# The words in which a finding, a verdict or a result is told.
_FINDS = re.compile(
    r"\b(turn(ed|s) out|nothing to do|in fact|actually|the (answer|truth|real)|acquitted|guilty|"
    r"innocent|exonerat\w+|quashed|overturned|after all|all along|wrong|found|finds|showed|shows|"
    r"revealed|confirm\w+|established|admitted|conclu\w+|verdict|ruled|findings?|results?|report|"
    r"published|released|clear(ed)?|convicted|sentenced|confessed|dropped|withdr[ea]wn?|cause[ds]?|"
    r"because|instead|in the end|finally|at last|votes?d?|won|lost|remains?|since|now|"
    r"(mon|tues|wednes|thurs|fri|satur|sun)day|yesterday|today|last (week|month))\b"
)
_NEGATES = re.compile(r"\b(no|not|n't|never|nothing|none|nobody|neither)\b")
_PAST = re.compile(r"\b(was|were|had|did)\b")
LONG, LONG_FOR_NEWS, VERY_LONG = 400, 720, 2000  # tokens
OPENING = 10  # sentences, which say what the story is about
LAST_PART = 1000  # tokens, in which the outcome is sought
PEAK = 0.82  # How far into that part it mostly stands. What follows is an afterword.
ENDING_TOKENS = 125
MARGIN = 2.5  # A sentence that is rated this far below the best is left out.


def updates(story: list[Candidate]) -> list[int]:
    """The story's last correction or update, which a story of any kind may have."""
    for index in reversed(range(len(story) // 2, len(story))):
        if _UPDATE.match(story[index].text):
            return list(range(index, min(index + 2, len(story))))
        if _TAKES_BACK.search(story[index].text):
            return [index]
    return []


def ends_late(story: list[Candidate]) -> bool:
    """Whether the story may hold its point back. Plain news restates it and quotes people on it."""
    length = sum(sentence.length for sentence in story)
    if length > VERY_LONG:
        return True
    quoted = fmean(sentence.aside for sentence in story)
    if length < (LONG_FOR_NEWS if story[0].is_news else LONG) or quoted > 0.42:
        return False
    phrases = Counter(
        trigram for each in story for trigram in each.trigrams if all(map(str.isalnum, trigram))
    )
    restated = sum(count for count in phrases.values() if count > 1) / max(phrases.total(), 1)
    in_the_past = fmean(bool(_PAST.search(sentence.text)) for sentence in story)
    has_short_sentences = length / len(story) < 21.5
    is_narrated = in_the_past > 0.3 and quoted < 0.3
    if has_short_sentences and restated < (0.055 if is_narrated else 0.03):
        return True
    lead = story[:3]
    has_weak_lead = sum(each.expected for each in lead) < 0.11 * sum(each.length for each in lead)
    return has_weak_lead and in_the_past > 0.3


def ending(story: list[Candidate]) -> list[int]:
    """The late sentences that most likely tell the outcome, the likeliest first."""
    subject = set().union(*(sentence.content for sentence in story[:OPENING]))
    signs = [_signs(sentence, subject) for sentence in story]
    ends = list(accumulate(sentence.length for sentence in story))

    def rating(index: int) -> float:
        neighbours = sum(signs[max(index - 1, 0) : index + 2]) - signs[index]
        place = 1 - (ends[-1] - ends[index]) / min(ends[-1], LAST_PART)
        distance = max(abs(place - PEAK) - 0.07, 0)
        return signs[index] + 0.4 * neighbours - 12 * distance - 0.5 * story[index].aside

    ranked = sorted(range(len(story) // 2, len(story)), key=rating, reverse=True)
    ranked = [index for index in ranked if rating(index) >= rating(ranked[0]) - MARGIN]
    # The rest of the best sentence's paragraph mostly settles the story's other questions.
    following = range(ranked[0] + 1, min(ranked[0] + 3, len(story)))
    rest = takewhile(lambda index: not story[index].opens_paragraph, following)
    ranked = list(dict.fromkeys([*ranked[:2], *rest, *ranked]))
    lengths = accumulate(story[index].length for index in ranked)
    return [i for i, length in zip(ranked, lengths, strict=True) if length <= ENDING_TOKENS]


def _signs(sentence: Candidate, subject: set[str]) -> float:
    """An outcome is told in certain words, often denies something, and returns to the subject."""
    signs = min(len(_FINDS.findall(sentence.text)), 2) + 0.7 * bool(_NEGATES.search(sentence.text))
    signs += 0.4 * min(len(sentence.content & subject), 3)
    signs += 2 * sentence.expected / sentence.length
    signs += 0.5 * sentence.opens_paragraph
    if _is_curt_denial(sentence):
        return signs + 1
    return signs / 2 if sentence.aside else signs


def _is_curt_denial(sentence: Candidate) -> bool:
    """The narrator's "The drug did not work." is short, but no fragment."""
    is_narrated = not re.search(r"[\"?]|\b(i|we|you)\b", sentence.text)
    return is_narrated and 5 <= sentence.length <= 10 and bool(_NEGATES.search(sentence.text))
