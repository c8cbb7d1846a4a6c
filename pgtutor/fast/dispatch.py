"""Deciding whether the fast path may stand in for the core. Where it may not, the plain code runs.

It must be seen to agree with the plain code on a small batch. A small batch cannot show every
edit, such as one that concerns only long articles, so the core's source is checked as well.
"""

import copy
import re
import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, cast

import torch
from torch import Tensor, nn

from pgtutor.batches import Batch, Example
from pgtutor.beam_search import beam_search
from pgtutor.config import DecodingConfig, ModelConfig, TrainingConfig
from pgtutor.extensions.model import ExtendedModel
from pgtutor.fast import FastModel
from pgtutor.fast.beam import batched_beam_search
from pgtutor.fast.cuda_model import CudaModel
from pgtutor.model import PointerGenerator
from pgtutor.support.devices import is_out_of_memory
from pgtutor.support.progress import warn_once
from pgtutor.text import END, PAD, UNK, Vocabulary
from pgtutor.trainer import compute_loss

# The sources that the fast path was written to match. Whoever brings it up to date with a change
# to one of them puts that source's new `checksum` here.
CHECKSUMS = {"model.py": 1261315624, "mechanisms/*.py": 2392897714, "beam_search.py": 2989426556}


def accelerate(model: PointerGenerator) -> PointerGenerator:
    """A fast model for teacher forcing that shares `model`'s weights, or else `model` itself."""
    if (fast_class := _fast_class(model)) is None:
        return model
    methods = tuple(map(id, [*vars(PointerGenerator).values(), *vars(ExtendedModel).values()]))
    if not _gradients_agree(cast(Any, fast_class), model.config, model.v.device, methods):
        return model
    fast = _recast(model, fast_class)
    if isinstance(fast, CudaModel):
        fast.bfloat16_training = torch.cuda.get_device_capability(model.v.device) >= (8, 0)
    return fast


def for_batched_search(model: PointerGenerator, config: DecodingConfig) -> PointerGenerator | None:
    """The model to give to the batched beam, or None if the core's search has to be used."""
    if _edited("beam_search.py"):
        return None
    fast_class = _fast_class(model)
    fast = _recast(model, fast_class) if fast_class else model
    source = _small_batch(model.vocab).source.to(model.v.device)
    config = replace(config, beam=2, min_length=2, max_length=4)
    plain = [beam_search(model, row[row != PAD][None], config)[0].score for row in source]

    def scores() -> list[Tensor]:
        return [torch.tensor([own[0].score for own in batched_beam_search(fast, source, config)])]

    return fast if _agrees(scores, [torch.tensor(plain)], fast_class or FastModel) else None


def checksum(pattern: str) -> int:
    """A checksum of the package's files that match `pattern`, without their comments."""
    paths = sorted(Path(__file__).parents[1].glob(pattern), key=str)
    source = "".join(path.read_text(encoding="utf-8") for path in paths)
    return zlib.crc32(re.sub(r"\s*#.*", "", source).encode())


def _fast_class(model: PointerGenerator) -> type[FastModel] | None:
    """The fast subclass for the model's device, unless it would bypass somebody's code."""
    if not model.mechanisms.tuned or model.v.dtype != torch.float32:
        return None
    if _edited("model.py") or _edited("mechanisms/*.py"):
        return None
    if type(model) not in (PointerGenerator, ExtendedModel):
        _note(f"The model is your own class, {type(model).__name__}")
        return None
    # The kernels read these layers' weights, and never call the layers.
    for layer in (model.embedding, model.left_to_right, model.right_to_left, model.decoder):
        hooks = layer._forward_hooks or layer._forward_pre_hooks or layer._backward_hooks
        if (
            hooks
            or type(layer) not in (nn.Embedding, nn.LSTM)
            or getattr(layer, "num_layers", 1) > 1
        ):
            _note("A layer of the model has a hook or has been replaced")
            return None
    if model.v.is_cpu and not torch.is_autocast_enabled("cpu"):
        from pgtutor.fast.cpu_model import CpuModel  # Importing Numba takes a second.

        return CpuModel
    return CudaModel if model.v.is_cuda else None


def _recast(model: PointerGenerator, fast_class: type[FastModel]) -> FastModel:
    fast = copy.copy(model)  # A shallow copy has the very same layers and weights.
    fast.__class__ = fast_class
    return cast(FastModel, fast)


@cache
def _gradients_agree(
    fast_class: type[FastModel], config: ModelConfig, device: torch.device, methods: tuple[int, ...]
) -> bool:
    """Compare on a tiny model whose weights all matter. Patching any of `methods` repeats this."""

    def gradients(model: PointerGenerator) -> list[Tensor]:
        loss = compute_loss(model, _small_batch(model.vocab).to(model.v.device), TrainingConfig())
        found = torch.autograd.grad(loss["loss"], [*model.parameters()], materialize_grads=True)
        return [loss["loss"], torch.cat([gradient.flatten() for gradient in found])]

    width = 2 * config.heads
    config = replace(config, embedding_size=5, hidden_size=width, attention_size=3 * width)
    config = replace(config, dropout=0.0, pointer_dropout=0.0, hard_switch=False)
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.default_generator.manual_seed(0)
        model = ExtendedModel(config, Vocabulary(dict.fromkeys("abcdefg", 1), total=7))
        for weight in model.parameters():
            nn.init.normal_(weight, std=width**-0.5)
        plain = gradients(copy.deepcopy(model).double())
        return _agrees(lambda: gradients(_recast(model.to(device), fast_class)), plain, fast_class)


def _small_batch(vocab: int) -> Batch:
    """It has padding, repeated words, and OOV words that can and cannot be copied."""
    first, last, oov = END + 1, vocab - 1, vocab
    long = Example([first, oov, last, oov + 1, first, oov, last], [oov, first, UNK, first, END])
    return Batch.of([long, Example([last, first, oov], [last, oov, END])])


def _agrees(
    fast: Callable[[], list[Tensor]], plain: list[Tensor], fast_class: type[FastModel]
) -> bool:
    try:
        pairs = list(zip(fast(), plain, strict=True))
    except Exception as error:  # A kernel that cannot be compiled here should not stop the work.
        if is_out_of_memory(error):
            raise
        _note(f"The fast path failed ({error!r})")
        return False
    if all((a.cpu() - b).norm() <= fast_class.tolerance * (b.norm() + 1) for a, b in pairs):
        return True
    _note("The fast path does not give the core's results on a small batch")
    return False


def _edited(pattern: str) -> bool:
    if edited := checksum(pattern) != CHECKSUMS[pattern]:
        _note(f"pgtutor/{pattern} has been edited")
    return edited


def _note(reason: str) -> None:
    warn_once(f"{reason}, so the plain code runs. That takes a few times as long.")
