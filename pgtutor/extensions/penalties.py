"""Two decoding penalties that keep a summary to the article's wording. They work in place."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from pgtutor.beam_search import Penalty
from pgtutor.config import DecodingConfig
from pgtutor.text import END, PAD, START, Vocabulary


def penalty_for(config: DecodingConfig, vocabulary: Vocabulary) -> Penalty:
    """The penalties that `config` asks for, as the one function that beam search takes."""
    full_stop = vocabulary.ids.get(".", START)

    def penalty(p_word: Tensor, ids: Tensor, source: Tensor) -> None:
        if config.splice_penalty:
            penalise_splices(p_word, ids, source, full_stop, config.splice_penalty)
        if config.start_penalty:
            penalise_starts(p_word, ids, source, full_stop, config.start_penalty)

    return penalty


def penalise_splices(
    p_word: Tensor,  # [batch, beam, ext]
    ids: Tensor,  # [batch, beam, tgt]  START, then the words so far
    source: Tensor,  # [batch, src]
    full_stop: int,
    penalty: float,
) -> None:
    """Take `penalty` nats off each word that does not follow the last two in the article too.

    Most false summaries change from one sentence of the article to another at a word that both
    have. Where a sentence starts and stops is free here.
    """
    written = F.pad(ids.masked_fill(ids == START, full_stop), (1, 0), value=full_stop)
    before, last = written[..., -2:-1], written[..., -1:]
    article = F.pad(source, (2, 0), value=PAD)[:, None]
    follows = (article[..., 1:-1] == last) & ((article[..., :-2] == before) | (before == full_stop))
    writable = article[..., 2:] < p_word.size(-1)  # Without a pointer, unknown words are not.
    free = article[..., 2:].where(follows & writable, full_stop)  # The first is always the stop.
    p_free = p_word.gather(2, free)
    p_word *= torch.where(last == full_stop, 1.0, math.exp(-penalty))
    p_word.scatter_(2, free, p_free)


def penalise_starts(
    p_word: Tensor,  # [batch, beam, ext]
    ids: Tensor,  # [batch, beam, tgt]  START, then the words so far
    source: Tensor,  # [batch, src]
    full_stop: int,
    penalty: float,
) -> None:
    """Take `penalty` nats off a sentence's first word, unless it starts one in the article too.

    A model that has run out of things to say picks up the clauses that it cut, and most of those
    are no sentences.
    """
    follows_stop = F.pad(source, (1, -1), value=full_stop) == full_stop
    openers = source.where(follows_stop & (source < p_word.size(-1)), END)
    free = F.pad(openers, (0, 1), value=END)[:, None].expand(-1, ids.size(1), -1)
    starting = (ids[..., -1:] == full_stop) | (ids[..., -1:] == START)
    p_free = p_word.gather(2, free)
    p_word *= torch.where(starting, math.exp(-penalty), 1.0)
    p_word.scatter_(2, free, p_free)
