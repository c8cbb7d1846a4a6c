"""What beam search does to p(w) before it chooses. Each rule works in place."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from pgtutor.config import DecodingConfig
from pgtutor.text import END, PAD, START, UNK

BANNED = -1.0  # in place of a probability, so that it loses even to one that underflowed to 0


def ban_words(
    p_word: Tensor,  # [batch, beam, ext]
    ids: Tensor,  # [batch, beam, tgt]  START, then the words so far
    source: Tensor,  # [batch, src]
    vocab: int,
    rules: DecodingConfig,
) -> None:
    """Ban every word that may not come next."""
    too_short = ids.size(2) - 1 < max(rules.min_length, 1)
    p_word[..., [PAD, START, *[END] * too_short, *[UNK] * (not rules.unk)]] = BANNED
    extension = torch.arange(vocab, p_word.size(-1), device=ids.device)
    others_words = extension > source.amax(dim=1)[:, None, None]
    p_word[..., vocab:].masked_fill_(others_words, BANNED)
    if rules.block_trigrams and ids.size(2) > 3:
        same_pair = (ids[..., :-2] == ids[..., -2:-1]) & (ids[..., 1:-1] == ids[..., -1:])
        p_word.scatter_(2, ids[..., 2:].where(same_pair, PAD), BANNED)


def charge_splices(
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


def charge_starts(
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
