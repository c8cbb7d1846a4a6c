"""Two decoding penalties that keep a summary to the article's wording.

Most false summaries change from one of the article's sentences to another at a word that both have,
which is called a splice. Most fragments start where no sentence of the article does.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from pgtutor.config import DecodingConfig
from pgtutor.text import END, PAD, START, Vocabulary


class Penalties:
    """The `Penalty` of beam search that `config` asks for. See that type for the shapes."""

    def __init__(self, config: DecodingConfig, vocabulary: Vocabulary) -> None:
        self.config, self.stop = config, vocabulary.ids.get(".", START)

    def __call__(self, p_word: Tensor, ids: Tensor, source: Tensor) -> None:
        if not (self.config.splice_penalty or self.config.start_penalty):
            return
        written = F.pad(ids.masked_fill(ids == START, self.stop), (1, 0), value=self.stop)
        before, last, stop = written[..., -2:-1], written[..., -1:], self.stop
        article = F.pad(source, (2, 0), value=PAD)[:, None]
        words, writable = article[..., 2:], article[..., 2:] < p_word.size(-1)
        if self.config.splice_penalty:
            # A word is exempt if it follows the last two in the article too. So is a full stop.
            follows = (article[..., 1:-1] == last) & (
                (article[..., :-2] == before) | (before == stop)
            )
            exempt = words.where(follows & writable, stop)
            _penalise(p_word, self.config.splice_penalty, last != stop, exempt)
        if self.config.start_penalty:
            # A sentence's first word is exempt if it starts a sentence of the article too.
            starts = F.pad(words, (1, -1), value=stop) == stop
            exempt = F.pad(words.where(starts & writable, END), (0, 1), value=END)
            exempt = exempt.expand(-1, ids.size(1), -1)
            _penalise(p_word, self.config.start_penalty, last == stop, exempt)


def _penalise(p_word: Tensor, penalty: float, applies: Tensor, exempt: Tensor) -> None:
    """In the hypotheses where it applies, lower log P(w) by `penalty` for all but these words."""
    p_exempt = p_word.gather(2, exempt)
    p_word *= torch.where(applies, math.exp(-penalty), 1.0)
    p_word.scatter_(2, exempt, p_exempt)
