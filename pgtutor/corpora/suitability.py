"""Signs that a text is not what the model or ROUGE was made for."""

import unicodedata
from collections.abc import Sequence

from pgtutor import UserError
from pgtutor.corpora.corpus import Story
from pgtutor.corpora.marks import refuse_marks
from pgtutor.text.vocabulary import Vocabulary

FEWEST_WORDS = 15
MOST_UNKNOWN = 0.4  # English news has about a tenth of its words outside a 10,000-word vocabulary.
SWAPPED_RATIO = 1.5  # A very short article can have a reference of about its own length.
OTHER_SCRIPT = "is mostly not in the Latin alphabet, the only one that ROUGE and our models read"


def is_other_script(text: str) -> bool:
    """Whether most of the text's letters are not Latin."""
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


def refuse_misread(stories: Sequence[Story], name: str) -> None:
    """Refuse rows of the data `name` whose references cannot be what its author meant."""
    too_long = sum(len(story.summary) > SWAPPED_RATIO * len(story.article) for story in stories)
    if 2 * too_long > len(stories):
        raise UserError(
            f"Most references of {name} are far longer than their articles, so the two seem to be "
            "swapped. Check the columns, and name them with --article-column and --summary-column."
        )
    references = [text for story in stories for text in story.references]
    refuse_marks(references, [story.article for story in stories], f"The references of {name}")


def refuse_other_scripts(stories: Sequence[Story], name: str) -> None:
    """ROUGE drops every letter outside the Latin alphabet, so a perfect summary would get 0."""
    foreign = [story.id for story in stories if any(map(is_other_script, story.references))]
    if foreign:
        raise UserError(
            f"In {len(foreign):,} of {len(stories):,} rows of {name}, the first '{foreign[0]}', a "
            f"reference {OTHER_SCRIPT}. Remove those rows, or use a scorer for their language."
        )
