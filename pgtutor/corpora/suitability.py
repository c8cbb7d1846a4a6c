"""Signs that a text is not what the model or ROUGE was made for."""

import unicodedata
from collections.abc import Sequence

from pgtutor.corpora.corpus import Story, content_hash
from pgtutor.corpora.marks import marks_left_in
from pgtutor.text.vocabulary import Vocabulary

FEWEST_WORDS = 15
MOST_UNKNOWN = 0.4  # English news has about a tenth of its words outside a 10,000-word vocabulary.
OTHER_SCRIPT = "is mostly not in the Latin alphabet, the only one that ROUGE and our models read"


def is_other_script(text: str) -> bool:
    if text.isascii():
        return False
    latin = [unicodedata.name(c, "").startswith("LATIN") for c in text[:2000] if c.isalpha()]
    return 2 * sum(latin) < len(latin)


def warning_about(tokens: list[str], vocabulary: Vocabulary) -> str | None:
    """Why the article does not suit the model, as the end of a sentence "The article ..."."""
    words = [token for token in tokens if token.isalpha() or any(map(str.isalpha, token))]
    unknown = sum(word not in vocabulary for word in words) > MOST_UNKNOWN * len(words)
    if unknown and is_other_script(" ".join(words)):
        return OTHER_SCRIPT
    if len(words) < FEWEST_WORDS:
        return f"has fewer than {FEWEST_WORDS} words"
    return "has many words that the model does not know" if unknown else None


def tally(subject: str, warnings: Sequence[str | None], names: Sequence[str]) -> list[str]:
    """Count the rows that have each warning, and say so. `names` identifies the rows."""
    found: dict[str, list[str]] = {}
    for warning, name in zip(warnings, names, strict=True):
        if warning:
            found.setdefault(warning, []).append(name)
    return [
        f"In {len(odd):,} of {len(names):,} cases, the first '{odd[0]}', the {subject} {warning}."
        for warning, odd in found.items()
    ]


def warnings_about(stories: Sequence[Story]) -> list[str]:
    """Reasons not to take scores on these rows at face value."""
    foreign = [OTHER_SCRIPT if is_other_script(story.summary) else None for story in stories]
    found = tally("reference", foreign, [story.id for story in stories])
    pairs = {(content_hash(story.article), content_hash(story.summary)) for story in stories}
    if repeats := len(stories) - len(pairs):
        found.append(
            f"{repeats:,} of the {len(stories):,} rows repeat an earlier row, and count again. "
            "Check that no data is there twice."
        )
    if 2 * sum(len(story.summary) >= len(story.article) for story in stories) > len(stories):
        found.append("Most references are no shorter than their articles. Check the columns.")
    if marks := marks_left_in([story.summary for story in stories]):
        found.append(f"The references hold {' and '.join(marks)}, which are scored as words.")
    return found
