"""The default summariser. It copies whole sentences of the article, in the article's order.

It starts from the sentence that says what happened, and from how the story ends if that comes late.
It then adds the sentences that the selector rates best. Each comes with the earlier sentences that
it refers to, and with its answer if it is a question or an allegation.
"""

from collections.abc import Sequence

from pgtutor.extensions.key_sentences.candidates import Candidate, candidates_of
from pgtutor.extensions.key_sentences.outcome import ending, ends_late, updates
from pgtutor.extensions.selector import MOST_SHARED
from pgtutor.text.written import Sentence

# Factors on a sentence's rating as the main event.
FIRST, NEWS, DEPENDENT, LATER = 2.0, 1.7, 0.9, 0.97
CLOSE = 0.9  # A sentence with this share of the best rating may be the main event too.
PADDING = 40  # words worth nothing, added to each sentence so that a full statement wins
# Factors on the worth of any other sentence.
ASIDE = 0.3  # for a quotation, a question or a fragment
PRELUDE = 0.7  # before the main event, where there is mostly an anecdote
COMPANY = 0.88  # if it cannot stand alone
REPEATED = 0.4  # the cost if all its content words have been said already
SENTENCES = 3  # the fewest in a summary, if they fit
ROOM = 40  # tokens. With less left, an aside would be chosen only because it is short.
SURE = 4  # So many of an ending's best sentences are kept even without what they refer to.
TRIED = 60  # Only so many of the best sentences are tried, which keeps a long text quick.


def key_sentences(
    sentences: list[Sentence], expected: Sequence[float], shortest: int, longest: int, fixed: bool
) -> tuple[list[Sentence], str | None]:
    """The sentences to copy, and a note if `longest` stood in the way.

    `expected` is the number of each sentence's words that the selector expects in a summary.
    Unless `longest` is `fixed`, the answer and the ending that truth needs may take as much again.
    """
    if sum(len(sentence.words) for sentence in sentences) <= longest:
        return sentences, None  # A short item may turn on its last sentence, and all of it fits.
    story, limit = candidates_of(sentences, expected), longest if fixed else 2 * longest
    choice, note = _Choice(story), None
    ratings = [_newsworthiness(story, index) for index in range(len(story))]
    main, *rivals = sorted(range(len(story)), key=lambda index: -ratings[index])[:2]
    needed = choice.length(choice.group(main, None, antecedents=False))
    choice.chosen |= choice.group(main, longest) or choice.group(main, limit, antecedents=False)
    if main not in choice.chosen:
        note = f"The sentence that says what happened needs {needed} tokens, so it did not fit."

    if fixed:  # The ending matters more than the rest of the opening.
        _add_ending(choice, limit)
    leads = [index for index in rivals if ratings[index] >= CLOSE * ratings[main]]
    if story[0].is_news and not story[0].aside:
        leads.insert(0, 0)
    for index in leads:
        group = choice.group(index, longest)
        if not choice.repeats(group):
            choice.chosen |= group
    _fill(choice, main, shortest, longest)
    _add_ending(choice, limit)
    if not choice.chosen:
        choice.chosen = choice.group(main, None, antecedents=False)
        note = f"No whole sentence fits in {longest} tokens, so this summary has {needed}."
    return [sentences[index] for index in sorted(choice.chosen)], note


class _Choice:
    """The sentences that are chosen so far, by their indices."""

    def __init__(self, story: list[Candidate]) -> None:
        self.story = story
        self.chosen: set[int] = set()

    def length(self, group: set[int] | None = None) -> int:
        """The tokens of a group, or else of all that is chosen."""
        return sum(self.story[index].length for index in (self.chosen if group is None else group))

    def group(self, index: int, longest: int | None, antecedents: bool = True) -> set[int]:
        """A sentence with what it cannot do without. It is empty if there is no room for that."""
        group, waiting, length = set[int](), [index], self.length()
        while waiting:
            current = waiting.pop()
            if current in group or current in self.chosen:
                continue
            group.add(current)
            length += self.story[current].length
            if longest is not None and length > longest:
                return set()
            waiting += self.story[current].answers
            for need in self.story[current].needs if antecedents else []:
                if need.isdisjoint(group) and need.isdisjoint(self.chosen):
                    waiting.append(min(need))
        return group

    def repeats(self, group: set[int]) -> bool:
        """Whether a sentence of the group says again what is chosen already."""
        seen = set().union(*(self.story[index].trigrams for index in self.chosen))
        sentences = (self.story[index].trigrams for index in group)
        return any(len(trigrams & seen) > MOST_SHARED * len(trigrams) for trigrams in sentences)

    def overlap(self, group: set[int]) -> float:
        """The share of the group's content words that are chosen already."""
        words = set().union(*(self.story[index].content for index in group))
        seen = set().union(*(self.story[index].content for index in self.chosen))
        return len(words & seen) / max(len(words), 1)


def _add_ending(choice: _Choice, longest: int) -> None:
    """Add any late correction, and the outcome of a story that holds it back."""
    story = choice.story
    for rank, index in enumerate(updates(story) + (ending(story) if ends_late(story) else [])):
        room = story[index].length + (2 * ROOM if rank < SURE else ROOM)
        group = choice.group(index, min(longest, choice.length() + room))
        if not group and rank < SURE:
            group = choice.group(index, longest, antecedents=False)
        choice.chosen |= group


def _fill(choice: _Choice, main: int, shortest: int, longest: int) -> None:
    """Add the groups that the selector rates best, until the summary is long enough."""
    story, expected = choice.story, []
    for index, candidate in enumerate(story):
        factor = LATER ** min(index, 15) * (ASIDE if candidate.aside else 1)
        factor *= PRELUDE if index < main else 1
        expected.append(factor * candidate.expected)

    def worth(group: set[int]) -> float:
        share = sum(expected[index] for index in group) / choice.length(group)
        return share * (COMPANY if len(group) > 1 else 1) * (1 - REPEATED * choice.overlap(group))

    best = sorted(range(len(story)), key=lambda i: -expected[i] / story[i].length)[:TRIED]
    while choice.length() < shortest or len(choice.chosen) < SENTENCES:
        groups = [choice.group(index, longest) for index in best]
        groups = [group for group in groups if group and not choice.repeats(group)]
        if main not in choice.chosen or longest - choice.length() < ROOM:
            groups = [group for group in groups if not any(story[i].aside for i in group)]
        if not groups:
            break
        choice.chosen |= max(groups, key=worth)


def _newsworthiness(story: list[Candidate], index: int) -> float:
    """How likely a sentence is to state the main event. Most news does so at once, but not all."""
    sentence = story[index]
    rating = sentence.expected / (sentence.length + PADDING) * LATER**index
    rating *= ASIDE if sentence.aside else 1
    rating *= FIRST if index == 0 else 1
    rating *= NEWS if sentence.is_news else 1
    return rating * (DEPENDENT if {index - 1} in sentence.needs else 1)
