"""Exercises of lesson 15: self-attention, a transformer's layer, a copy head, and BPE."""

from collections import Counter
from functools import partial
from itertools import pairwise
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pgtutor.classroom.exercise import Draw, Exercise, Trial
from pgtutor.mechanisms.copying import copy_distribution, final_distribution
from pgtutor.mechanisms.heads import merge_heads, split_heads
from pgtutor.text import PAD
from pgtutor_exercises.trials import Found, swapping, with_named_weights


def dot_product_attention(queries: Tensor, keys: Tensor, values: Tensor, allowed: Tensor) -> Tensor:
    """Scaled dot-product attention for every head, over the positions that are `allowed`."""
    return F.scaled_dot_product_attention(queries, keys, values, allowed[:, None])


def _attention_inputs(draw: Draw) -> tuple[Tensor, ...]:
    allowed = draw.mask("batch src")[:, None]
    if draw.trial % 2:  # Each step then has a mask of its own.
        allowed = allowed & torch.ones(draw.shape("tgt src"), dtype=torch.bool).tril()
    keys, values = draw.normal("batch heads src hidden"), draw.normal("batch heads src hidden")
    return draw.normal("batch heads tgt hidden"), keys, values, allowed


class MultiHeadAttention(nn.Module):
    """The attention that lesson 15 gives to the learner, for use in a layer."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.to_queries, self.to_keys = nn.Linear(width, width), nn.Linear(width, width)
        self.to_values, self.join_heads = nn.Linear(width, width), nn.Linear(width, width)

    def forward(self, x: Tensor, memory: Tensor, allowed: Tensor) -> Tensor:
        queries = split_heads(self.to_queries(x), self.heads)
        keys = split_heads(self.to_keys(memory), self.heads)
        values = split_heads(self.to_values(memory), self.heads)
        return self.join_heads(merge_heads(dot_product_attention(queries, keys, values, allowed)))


class TransformerLayer(nn.Module):
    """A layer that normalises before each block. A decoder's layer also reads the article."""

    def __init__(self, width: int, heads: int, reads_article: bool) -> None:
        super().__init__()
        self.reads_article = reads_article
        self.self_norm, self.attend_self = nn.LayerNorm(width), MultiHeadAttention(width, heads)
        if reads_article:
            self.article_norm = nn.LayerNorm(width)
            self.attend_article = MultiHeadAttention(width, heads)
        self.feed_norm = nn.LayerNorm(width)
        self.feed_forward = nn.Sequential(
            nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )

    def forward(
        self, x: Tensor, allowed: Tensor, memory: Any = None, memory_allowed: Any = None
    ) -> Tensor:
        x = self.self_attention(x, self.self_norm(x), allowed)
        if self.reads_article:
            x = x + self.attend_article(self.article_norm(x), memory, memory_allowed)
        return x + self.feed_forward(self.feed_norm(x))

    def self_attention(self, x: Tensor, normal: Tensor, allowed: Tensor) -> Tensor:
        return x + self.attend_self(normal, normal, allowed)


class _NoResidual(TransformerLayer):
    def self_attention(self, x: Tensor, normal: Tensor, allowed: Tensor) -> Tensor:
        return self.attend_self(normal, normal, allowed)


class _NormalResidual(TransformerLayer):
    def self_attention(self, x: Tensor, normal: Tensor, allowed: Tensor) -> Tensor:
        return normal + self.attend_self(normal, normal, allowed)


class _RawMemory(TransformerLayer):
    def self_attention(self, x: Tensor, normal: Tensor, allowed: Tensor) -> Tensor:
        return x + self.attend_self(normal, x, allowed)


class _NormalMemory(TransformerLayer):
    def forward(
        self, x: Tensor, allowed: Tensor, memory: Any = None, memory_allowed: Any = None
    ) -> Tensor:
        if self.reads_article:
            memory = self.article_norm(memory)
        return super().forward(x, allowed, memory, memory_allowed)


def _shapes(module: nn.Module) -> Found:
    return {name: list(weight.shape) for name, weight in module.named_parameters()}


def _layer(draw: Draw, reads_article: bool, runs: bool) -> tuple[Trial]:
    given = [draw.normal("batch src hidden"), draw.mask("batch src")[:, None]]
    if reads_article:
        causal = torch.ones(1, draw["tgt"], draw["tgt"], dtype=torch.bool).tril()
        given = [draw.normal("batch tgt hidden"), causal, *given]

    def run(answer: Any) -> Found:
        layer = with_named_weights(answer(draw["hidden"], draw["heads"], reads_article), draw)
        if not runs:
            return _shapes(layer)
        x = given[0].clone().requires_grad_()
        output = layer(x + 0, *given[1:])
        (gradient,) = torch.autograd.grad(output.sin().sum(), x)  # It fails after `x += ...`.
        return {"the output": output, "the gradient of x": gradient}

    about = f"width = {draw['hidden']}, heads = {draw['heads']}, {reads_article = }"
    return (Trial(about, run),)


class CopyHead(nn.Module):
    """A pointer and a switch on top of a transformer's decoder."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.to_queries, self.to_keys = nn.Linear(width, width), nn.Linear(width, width)
        self.switch = nn.Linear(2 * width, 1)

    def forward(self, states: Tensor, memory: Tensor, source: Tensor, p_vocab: Tensor) -> Tensor:
        attention = self.attend(self.to_queries(states), self.to_keys(memory), source == PAD)
        p_gen = self.switch(torch.cat([states, attention @ memory], dim=-1)).sigmoid()
        ext = max(int(source.max()) + 1, p_vocab.size(-1))
        return final_distribution(p_vocab, copy_distribution(attention, source, ext), p_gen[..., 0])

    def attend(self, queries: Tensor, keys: Tensor, padding: Tensor) -> Tensor:
        scores = queries @ keys.mT / keys.size(-1) ** 0.5
        return scores.masked_fill(padding[:, None], -torch.inf).softmax(dim=-1)


class _Unscaled(CopyHead):
    def attend(self, queries: Tensor, keys: Tensor, padding: Tensor) -> Tensor:
        return super().attend(queries * keys.size(-1) ** 0.5, keys, padding)


class _Unmasked(CopyHead):
    def attend(self, queries: Tensor, keys: Tensor, padding: Tensor) -> Tensor:
        return super().attend(queries, keys, torch.zeros_like(padding))


def _copying(draw: Draw, below: str = "", padding: bool = False) -> tuple[Trial]:
    """Without `below`, the axis that bounds the article's ids, only the weights are compared."""
    source = draw.ids("batch src", below or "ext")
    source = source.clamp(max=draw["vocab"] - 2) if below == "vocab" else source
    source = source * draw.mask("batch src") if padding else source
    vectors = draw.normal("batch tgt hidden"), draw.normal("batch src hidden")
    p_vocab = draw.distribution("batch tgt vocab")

    def run(answer: Any) -> Found:
        head = with_named_weights(answer(draw["hidden"]), draw)
        if not below:
            return _shapes(head)
        p_word = head(*vectors, source.clone(), p_vocab.clone())
        weights = head.to_queries.weight, head.switch.weight
        gradients = torch.autograd.grad(p_word.square().sum(), weights, materialize_grads=True)
        return {"the result": p_word, "the gradients of to_queries and switch": gradients}

    sizes = ", ".join(f"{axis} = {draw[axis]}" for axis in ("batch", "tgt", "src", "vocab"))
    return (Trial(f"{sizes}, and a highest id of {int(source.max())}", run),)


def learn_merges(counts: dict[str, int], number: int) -> list[tuple[str, str]]:
    """Byte-pair encoding: join the commonest pair of pieces, at most `number` times."""
    words = {word: _first_pieces(word) for word in counts}
    merges: list[tuple[str, str]] = []
    while len(merges) < number:
        pairs: Counter[tuple[str, str]] = Counter()
        for word, pieces in words.items():
            for pair in pairwise(pieces):
                pairs[pair] += counts[word]
        if not pairs:
            break
        merges.append(_commonest(pairs))
        for pieces in words.values():
            for index in range(len(pieces)):
                if tuple(pieces[index : index + 2]) == merges[-1]:
                    pieces[index : index + 2] = ["".join(merges[-1])]
    return merges


def _first_pieces(word: str) -> list[str]:
    return ["▁", *word]


def _commonest(pairs: Counter[tuple[str, str]]) -> tuple[str, str]:
    return max(sorted(pairs), key=lambda pair: pairs[pair])


EXERCISES = (
    Exercise(
        dot_product_attention,
        _attention_inputs,
        {
            "the scores are not divided by the square root of the keys' width.": (
                lambda q, k, v, allowed: dot_product_attention(q * q.size(-1) ** 0.5, k, v, allowed)
            ),
            "`allowed` is not used.": (
                lambda q, k, v, allowed: dot_product_attention(q, k, v, allowed | True)
            ),
        },
        gradients=True,
        loopless=True,
    ),
    Exercise.in_stages(
        TransformerLayer,
        {
            "the weights of an encoder's layer": partial(_layer, reads_article=False, runs=False),
            "an encoder's layer": partial(_layer, reads_article=False, runs=True),
            "the weights of a decoder's layer": partial(_layer, reads_article=True, runs=False),
            "a decoder's layer": partial(_layer, reads_article=True, runs=True),
        },
        {
            "the result of self-attention replaces x. It is added to x.": _NoResidual,
            "the result is added to the normalised x. Add it to x itself.": _NormalResidual,
            "self-attention's memory is the raw x, and not the normalised one.": _RawMemory,
            "the memory is normalised. `article_norm` is for x alone.": _NormalMemory,
        },
    ),
    Exercise.in_stages(
        CopyHead,
        {
            "the weights": _copying,
            "articles without OOV words": partial(_copying, below="vocab"),
            "OOV words": partial(_copying, below="ext"),
            "padding": partial(_copying, below="ext", padding=True),
        },
        {
            "the scores are not scaled.": _Unscaled,
            "padding gets attention.": _Unmasked,
        },
    ),
    Exercise(
        learn_merges,
        lambda draw: (
            {word: draw.rng.randint(1, 9) for word in [*draw.words(5), "aaa", "banana"]},
            draw.one_of(1, 6, 12, 500),
        ),
        {
            "each word counts once. Weigh its pairs by how often it occurs.": (
                lambda counts, number: learn_merges(dict.fromkeys(counts, 1), number)
            ),
            "a tie goes to the pair met first, and not to the one that sorts first.": (
                swapping(learn_merges, _commonest=lambda pairs: max(pairs, key=pairs.get))
            ),
            "the words do not start with the mark ▁.": swapping(learn_merges, _first_pieces=list),
        },
    ),
)
