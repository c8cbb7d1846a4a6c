"""Fitting a summary's length to its article, for every model and method."""

from collections.abc import Collection
from dataclasses import replace
from itertools import accumulate

from pgtutor.beam_search import Hypothesis
from pgtutor.config import DecodingConfig
from pgtutor.text import END, split_sentences
from pgtutor.text.sentences import closed

TOO_SHORT = "The text is too short to summarise, so it comes back as it is."
CUT_SHORT = "The summary stops in mid-sentence, since not one sentence fits in {} tokens."
BRIEF = 3  # sentences
SEVERAL_SENTENCES = 30  # tokens
AMPLE = 3  # An article that is this many times the minimum has enough to fill it.


def is_too_short(tokens: list[str], config: DecodingConfig, given: Collection[str]) -> bool:
    """Whether a text is no longer than its summary would be. `given` names the user's settings."""
    if "max_length" in given and len(tokens) > config.max_length:
        return False
    if len(tokens) <= config.min_length:
        return True
    # A model that writes headlines does shorten three sentences, but one that writes three cannot.
    writes_sentences = config.min_length >= SEVERAL_SENTENCES
    is_brief = len(tokens) <= 2 * config.max_length and len(split_sentences(tokens)) <= BRIEF
    return writes_sentences and is_brief


def fitted(config: DecodingConfig, given: Collection[str], article: int) -> DecodingConfig:
    """Drop the model's own minimum for a short article, since it would invent facts to reach it."""
    if "min_length" in given or config.method != "decoder":
        return config
    return replace(config, min_length=0) if article < AMPLE * config.min_length else config


def trimmed(
    best: Hypothesis, tokens: list[str], config: DecodingConfig, article: int
) -> tuple[Hypothesis, str | None]:
    """The summary cut back to a whole sentence if it must be, and a note if that is impossible.

    It must be if it is longer than the article, or if it was cut short and the config objects.
    """
    if len(tokens) <= article and (best.ids[-1] == END or not config.whole_sentences):
        return best, None
    whole = [sentence for sentence in split_sentences(tokens) if _is_whole(sentence)]
    limit = min(len(tokens), article)
    end = max((end for end in accumulate(map(len, whole)) if end <= limit), default=0)
    kept, note = (end, None) if end else (limit, CUT_SHORT.format(limit))
    return Hypothesis(best.ids[:kept], best.log_probs[:kept], best.p_gen[:kept]), note


def _is_whole(sentence: list[str]) -> bool:
    return closed(sentence) == sentence and sentence[-1] not in (":", ",", ";")
