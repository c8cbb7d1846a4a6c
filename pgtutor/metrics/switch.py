"""Statistics of p_gen, the probability of generating, over the words of a summary."""

from statistics import fmean
from typing import Any

from pgtutor.text import UNK, Vocabulary
from pgtutor.text.vocabulary import SPECIAL_WORDS

KINDS = ("punctuation", "common", "other", "number", "unknown")
COMMON_WORDS = 100  # by rank in the vocabulary: nearly all are words such as "the", "of" and "was"


def word_kind(token: str, vocabulary: Vocabulary) -> str:
    """Classify a token as one of KINDS. The "unknown" ones are mostly names."""
    if not any(map(str.isalnum, token)):
        return "punctuation"
    if token[0].isdigit():
        return "number"
    if token not in vocabulary or token == SPECIAL_WORDS[UNK]:
        return "unknown"
    return "common" if vocabulary.ids[token] < len(SPECIAL_WORDS) + COMMON_WORDS else "other"


def switch_measures(
    tokens: list[str], p_gen: list[float], vocabulary: Vocabulary
) -> dict[str, Any]:
    """Return a summary's p_gen, in all and by kind of word, and its percent of UNK."""
    by_kind: dict[str, list[float]] = {kind: [] for kind in KINDS}
    for token, value in zip(tokens, p_gen, strict=True):
        by_kind[word_kind(token, vocabulary)].append(value)
    return {
        "p_gen": fmean(p_gen),
        "p_gen_by_kind": {kind: fmean(p) if p else None for kind, p in by_kind.items()},
        "token_p_gen": [round(value, 3) for value in p_gen],
        "unk": 100 * tokens.count(SPECIAL_WORDS[UNK]) / len(tokens),
    }
