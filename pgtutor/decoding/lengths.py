"""Fitting a summary's length to its article, for every model and method."""

from dataclasses import replace
from itertools import accumulate

from pgtutor.beam_search import Hypothesis
from pgtutor.config import DecodingConfig
from pgtutor.text import END, split_sentences
from pgtutor.text.sentences import closed

TOO_SHORT = "The text is too short to summarise, so it comes back as it is."
CUT_SHORT = "The summary stops in mid-sentence, since not one sentence fits in {} tokens."


def fitted(config: DecodingConfig, default: DecodingConfig, article: int) -> DecodingConfig:
    """Lower the model's own minimum to half of a short article. It would invent facts to reach it.

    A minimum that the user chose is kept.
    """
    if config.min_length != default.min_length:
        return config
    return replace(config, min_length=min(config.min_length, article // 2))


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
