"""Exercises of lesson 03: the pointer and the switch."""

import torch
import torch.nn.functional as F
from torch import Tensor

from pgtutor.classroom.exercise import Draw, Exercise
from pgtutor.mechanisms.copying import (
    copy_distribution,
    final_distribution,
    switch_logits,
    target_copy_probability,
    target_log_likelihood,
)


def extended_ids(source: list[str], ids: dict[str, int]) -> list[int]:
    """The article's ids. Its unknown words get new ones, in the order in which they appear."""
    unknown = [word for word in dict.fromkeys(source) if word not in ids]
    return [ids[word] if word in ids else len(ids) + unknown.index(word) for word in source]


def to_words(extended: list[int], source: list[str], ids: dict[str, int]) -> list[str]:
    """The words that these extended ids stand for."""
    words = [*ids, *(word for word in dict.fromkeys(source) if word not in ids)]
    return [words[i] for i in extended]


def _ids_source_and_known(draw: Draw) -> tuple[list[int], list[str], dict[str, int]]:
    source, ids = _words_and_ids(draw)
    return [*reversed(extended_ids(source, ids)), 1, len(ids) - 1], source, ids


def _numbered_by_occurrence(source: list[str], ids: dict[str, int]) -> list[int]:
    fresh = iter(range(len(ids), len(ids) + len(source)))
    return [ids[word] if word in ids else next(fresh) for word in source]


def _words_and_ids(draw: Draw) -> tuple[list[str], dict[str, int]]:
    known = ["<pad>", "<unk>", "<s>", "</s>", "the", "a", "crew", "ferry"][: 8 - draw.trial % 4]
    return ["torvald", *draw.words(5), "torvald", "orla"], {word: i for i, word in enumerate(known)}


def _overwriting(attention: Tensor, source: Tensor, ext: int, keep_first: bool = False) -> Tensor:
    p_copy, rows = attention.new_zeros(*attention.shape[:2], ext), torch.arange(len(source))
    for i in sorted(range(source.size(1)), reverse=keep_first):
        p_copy[rows, :, source[:, i]] = attention[:, :, i]
    return p_copy


def _attention_source_ext(draw: Draw) -> tuple[Tensor, Tensor, int]:
    """In every other case no article has an OOV word, so the ids alone do not give `ext`."""
    source = draw.ids("batch src", below=draw.one_of("ext", "vocab"))
    return draw.distribution("batch tgt src"), source, draw["ext"]


def _attention_source_targets(draw: Draw) -> tuple[Tensor, Tensor, Tensor]:
    source, targets = draw.ids("batch src"), draw.ids("batch tgt")
    targets[:, 0] = source[:, 0]  # a word that the article repeats
    return draw.distribution("batch tgt src"), source, targets


def _switch_inputs(draw: Draw) -> tuple[Tensor, ...]:
    vectors = [draw.normal("batch tgt hidden") for _ in range(3)]
    return *vectors, torch.cat([draw.normal("hidden") for _ in range(3)]), draw.normal("")


def _target_probabilities(draw: Draw) -> tuple[Tensor, ...]:
    log_p_vocab, p_copy = draw.uniform("batch tgt").log(), draw.uniform("batch tgt") + 0.01
    switch = draw.normal("batch tgt")
    if draw.trial == 2:  # a saturated switch, and a word that the generator does not know
        switch[0], log_p_vocab[0] = 120, -1e4
    return log_p_vocab, p_copy, switch


_OVERWRITES = "overwriting instead of adding. A word that stands twice must get both weights."
EXERCISES = (
    Exercise(
        extended_ids,
        _words_and_ids,
        {
            "an unknown word that stands twice got two ids. It needs the same one both times.": (
                _numbered_by_occurrence
            ),
            "the new ids start too high. The first is len(ids).": lambda source, ids: [
                i + (i >= len(ids)) for i in extended_ids(source, ids)
            ],
        },
    ),
    Exercise(
        to_words,
        _ids_source_and_known,
        {
            "an OOV word that stands twice was listed twice. It has one id.": (
                lambda extended, source, ids: [
                    [*ids, *(word for word in source if word not in ids)][i] for i in extended
                ]
            ),
            "an extended id was read as a position in the article. It counts OOV words only.": (
                lambda extended, source, ids: [[*ids, *source][i] for i in extended]
            ),
        },
    ),
    Exercise(
        copy_distribution,
        _attention_source_ext,
        {
            _OVERWRITES: _overwriting,
            f"{_OVERWRITES} Only its first position counted.": (
                lambda attention, source, ext: _overwriting(attention, source, ext, True)
            ),
            "only the first step was filled. `scatter_add` does not broadcast, so `expand` the ids "
            "to the shape of `attention`.": lambda attention, source, ext: attention.new_zeros(
                *attention.shape[:2], ext
            ).scatter_add(-1, source[:, None], attention),
            "`ext` is not used. The last axis has that size even if no id is so high.": (
                lambda attention, source, ext: attention @ F.one_hot(source).float()
            ),
            "every article got the first article's ids.": lambda attention, source, ext: (
                copy_distribution(attention, source[:1].expand_as(source), ext)
            ),
        },
        gradients=True,
        loopless=True,
    ),
    Exercise(
        switch_logits,
        _switch_inputs,
        {
            "this is p_gen. Return the logit, before the sigmoid.": (
                lambda *a: switch_logits(*a).sigmoid()
            )
        },
        gradients=True,
    ),
    Exercise(
        final_distribution,
        lambda draw: (
            draw.distribution("batch tgt vocab"),
            draw.distribution(draw.one_of("batch tgt ext", "batch tgt vocab")),  # no OOV word
            draw.uniform("batch tgt"),
        ),
        {
            "the weights have changed places: p_gen goes with p_vocab.": (
                lambda p_vocab, p_copy, p_gen: final_distribution(p_vocab, p_copy, 1 - p_gen)
            ),
            "the zeros are in front of p_vocab. The article's own words come after it.": (
                lambda p_vocab, p_copy, p_gen: final_distribution(
                    F.pad(p_vocab, (p_copy.size(-1) - p_vocab.size(-1), 0)), p_copy, p_gen
                )
            ),
            "p_copy was cut to the vocabulary, which loses the very words that need it.": (
                lambda p_vocab, p_copy, p_gen: final_distribution(
                    p_vocab, p_copy[..., : p_vocab.size(-1)], p_gen
                )
            ),
        },
        gradients=True,
    ),
    Exercise(
        target_copy_probability,
        _attention_source_targets,
        {
            "only one of a repeated word's positions counted. Add them all up.": (
                lambda a, source, targets: (a * (source[:, None] == targets[..., None])).amax(-1)
            ),
        },
        gradients=True,
    ),
    Exercise(
        target_log_likelihood,
        _target_probabilities,
        {
            "the mixture was made from probabilities, so a saturated switch gives log 0.": (
                lambda log_p, p_copy, z: (
                    z.sigmoid() * log_p.exp() + (1 - z.sigmoid()) * p_copy
                ).log()
            ),
        },
        gradients=True,
    ),
)
