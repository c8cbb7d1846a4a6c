"""`newswire`: short fictional reports from a seeded generator, for lessons that train offline.

The reports are built so that each mechanism has something to fix:

- every name, place and figure occurs in one report only, so no vocabulary can hold them;
- a summary lists the report's people in no fixed order, so the decoder must remember whom it has
  mentioned;
- most events are reworded, while phrases of common words are repeated exactly: those can be copied
  or generated, and a pointing loss tips the choice.
"""

import random
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

from pgtutor import UserError
from pgtutor.corpora import newswire_words as words
from pgtutor.corpora.corpus import Corpus, Story

_SYLLABLES = [onset + vowel for onset in words.ONSETS for vowel in words.VOWELS]
_NAMES_A_REPORT = 16
_CHOICE = re.compile(r"\((.*?)\)")


@dataclass(frozen=True)
class Newswire(Corpus):
    """Generated news reports. The same settings always give the same ones."""

    train_size: int = 20_000
    held_out_size: int = 1_000  # of validation, and of test
    seed: int = 0
    most_people: int = 5  # in one report; the fewest is 3
    name = "newswire"

    def __post_init__(self) -> None:
        if min(self.train_size, self.held_out_size) < 1:
            raise UserError("Every split of newswire needs at least one report.")
        if not 3 <= self.most_people <= 5:
            raise UserError(f"most_people must be between 3 and 5, not {self.most_people}.")

    def stories(self, split: str) -> Iterator[Story]:
        return (self.story(split, index) for index in range(self.size(split)))

    def size(self, split: str) -> int:
        return self.train_size if split == "train" else self.held_out_size

    def fingerprint(self, split: str) -> str:
        # The generator's own output stands for its code, so an edit renews every cache.
        sample = "".join(str(self.story(split, index)) for index in range(100))
        return f"newswire/{split}/{self.size(split)}/{zlib.crc32(sample.encode())}"

    def story(self, split: str, index: int) -> Story:
        story_id = f"{split}-{index}"
        rng = random.Random(f"{self.seed}/{story_id}")
        # Reports are numbered across the splits, and a number decides its names and its figure.
        number = index + self.held_out_size * ("validation", "test", "train").index(split)
        stems = map(_stem, count(number * _NAMES_A_REPORT))

        def write(template: str, **fields: str) -> str:
            text = template.format(day=rng.choice(words.DAYS), **fields)
            text = _CHOICE.sub(lambda choice: rng.choice(choice[1].split("|")), text)
            return text[0].upper() + text[1:] if text.endswith(".") else text

        def invent() -> dict[str, str]:
            who = next(stems) + rng.choice(words.SURNAME_ENDINGS)
            return {"who": who, "place": next(stems) + rng.choice(words.PLACE_ENDINGS)}

        beat = rng.choice(words.BEATS)
        setting = invent() | {"figure": f"{100 + _scrambled(number, 25_000):,}"}
        body, highlights = [], []
        people = rng.randint(3, self.most_people)
        draws = (rng.sample(kinds, people) for kinds in (beat.roles, beat.events, words.WHERE))
        for role, (event, reworded), where in zip(*draws, strict=True):
            person = {"role": role, "who": invent()["who"], "where": write(where)}
            age = str(rng.randint(19, 38))
            body.append(write(rng.choice(words.PERSON), event=event, age=age, **person))
            highlights.append(write("{role} {who} {event} {where}.", event=reworded, **person))
        body.insert(rng.randint(0, len(body)), write(rng.choice(words.ASIDES), **invent()))
        rng.shuffle(highlights)
        article = " ".join([write(beat.lead, **setting), *body])
        return Story(story_id, article, "\n".join([write(beat.headline, **setting), *highlights]))


def _scrambled(serial: int, block: int) -> int:
    """Serials shuffled within blocks: no two give the same number."""
    return serial // block * block + (serial + 1) * 738_197 % block  # no factor shared with a block


def _stem(serial: int) -> str:
    """A pronounceable name that no other serial has."""
    number = _scrambled(serial, len(_SYLLABLES) ** 3)
    syllables: list[str] = []
    while number or len(syllables) < 3:
        number, digit = divmod(number, len(_SYLLABLES))
        syllables.append(_SYLLABLES[digit])
    return "".join(syllables).capitalize()
