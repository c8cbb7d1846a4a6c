"""The sentence marks and special tokens that other tools and data sets leave in their text."""

import re
from collections import Counter
from collections.abc import Sequence

from pgtutor import UserError

_TAGGED = re.compile(r"\s*<([st])>.*</\1>\s*", re.DOTALL | re.IGNORECASE)  # See et al., arXiv
_TAG = re.compile(r"\s*(?:</?[st]>\s*)+", re.IGNORECASE)
_NEW_LINE = re.compile(r" ?(?:<n>|\[X_SEP\]|NEWLINE_CHAR) ?")  # PEGASUS, ProphetNet, Multi-News
_NEW_DOCUMENT = re.compile(r"\|{5}|story_separator_special_tag")  # Multi-News
_SPECIAL = re.compile(
    r"</?[stq]>|<(?:pad|[bes]os|extra_id_\d+|\|endoftext\|)>|\[(?:CLS|SEP|PAD|[BE]OS|unused\d+)\]",
    re.IGNORECASE,
)
_UNKNOWN = re.compile(r"<unk>|\[unk\]", re.IGNORECASE)
_ANY_MARK = re.compile(r"<[|/]?\w+\|?>|\[[A-Z_]{3,}\d*\]|\\n")
_PLACEHOLDER = re.compile(r"[<\[][A-Z_]{3,}\d*[>\]]")  # such as [NAME] in anonymised data
_SUBWORD = re.compile(r"@@(?= )|(?<= )##(?=\w)|[▁Ġ](?=\w)")


def without_marks(text: str) -> str:
    """Line breaks in place of the marks that cannot be ordinary text."""
    if _TAGGED.fullmatch(text):
        text = _TAG.sub("\n", text).strip()
    if not any(sign in text for sign in "<_|"):  # Most text has none, and searching it is slow.
        return text
    return _NEW_DOCUMENT.sub("\n\n", _NEW_LINE.sub("\n", text))


def without_special_tokens(summary: str) -> str:
    """For a system's output, where `</s>` and the like are never meant as text."""
    return _UNKNOWN.sub("UNK", _SPECIAL.sub("\n", without_marks(summary)))


def refuse_marks(texts: Sequence[str], articles: Sequence[str], subject: str) -> None:
    """Refuse subwords, and what looks like a special token, if a tenth of the texts have them."""
    subwords = Counter(mark for text in texts for mark in set(_SUBWORD.findall(text)))
    marks = Counter(mark for text in texts for mark in set(_ANY_MARK.findall(text)))
    found = [mark for mark, count in subwords.items() if 10 * count >= len(texts)]
    for mark, count in marks.items():
        # One text alone may well be about a tag.
        is_common = 2 * count >= len(texts) or (count > 1 and 10 * count >= len(texts))
        is_a_word = _PLACEHOLDER.fullmatch(mark) and not _SPECIAL.fullmatch(mark)
        if is_common and not (is_a_word and any(mark in article for article in articles)):
            found.append(mark)
    if found:
        raise UserError(
            f"{subject} hold {' and '.join(sorted(found))}, which would be scored as words. "
            "Join their subwords, remove special tokens, and use line breaks between sentences."
        )
