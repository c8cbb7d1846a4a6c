"""Check that a model decodes as it was trained: `step` must compute what `forward` does."""

import copy
import random
from collections.abc import Iterator
from contextlib import contextmanager
from math import exp, isclose

import numpy as np
import torch

from pgtutor import UserError
from pgtutor.batches import Batch, Example
from pgtutor.beam_search import follow_parents
from pgtutor.config import ModelConfig
from pgtutor.extensions.model import build_model
from pgtutor.mechanisms import PLAIN, Mechanisms
from pgtutor.model import PointerGenerator
from pgtutor.support.progress import warn_once
from pgtutor.text import END, UNK, Vocabulary

# `step` works with probabilities, where 1 - p_gen loses its digits once a switch is trained.
ROUNDING = 1e-6


def check_step(model: PointerGenerator, vocab: int) -> bool:
    """Raise a UserError if the model's class has a `step` that disagrees with its `forward`.

    Return False if only its mechanisms disagree. Replacing a function that only decoding calls is
    a fair experiment.
    """
    with _keeping_random_state():
        gap = _disagreement(model, vocab)
        if gap is None:
            return True
        with_ours = copy.copy(model)
        ours = {name: getattr(PLAIN, name) for name in Mechanisms.names()}
        with_ours.mechanisms = model.mechanisms.replace(**ours)
        if _disagreement(with_ours, vocab) is None:
            return False
    raise UserError(
        f"{type(model).__name__}.step disagrees with its forward: {gap}. Training calls forward "
        "and decoding calls step, so the model would not decode as it was trained. Make the same "
        "change in both, and keep all that step remembers in the state that it returns."
    )


def check_before_training(
    configs: list[ModelConfig],
    vocabulary: Vocabulary,
    mechanisms: Mechanisms,
    model_class: type[PointerGenerator] | None,
) -> None:
    """Run `check_step` on a spare model, under the settings of each phase."""
    with _keeping_random_state(), torch.no_grad():
        torch.default_generator.manual_seed(0)
        model = build_model(configs[-1], vocabulary, mechanisms, model_class)
        for weight in model.parameters():  # A new layer that starts at zero would hide a fault.
            width = weight.size(-1) if weight.dim() else 1
            weight.add_(torch.randn_like(weight) / width**0.5)
    for config in configs:
        model.config = config
        if not check_step(model, len(vocabulary)):
            warn_once(
                "With these mechanisms, step disagrees with forward. Training calls "
                "target_copy_probability and target_log_likelihood where decoding calls "
                "copy_distribution and final_distribution, so change them in pairs."
            )


@torch.no_grad()
def _disagreement(model: PointerGenerator, vocab: int) -> str | None:
    """Score two summaries of an article both ways, and describe the first word that differs."""
    first, last, oov = END + 1, vocab - 1, vocab
    source = [first, oov, last, oov + 1, first, oov, last]
    summaries = [oov, first, last, first, oov + 1, END], [last, last, oov + 1, oov, first, END]
    batch = Batch.of([Example(source, summary) for summary in summaries]).to(model.v.device)
    is_exact = model.v.is_cpu and model.v.dtype in (torch.float32, torch.float64)
    tolerance = 1e-3 if is_exact and not torch.is_autocast_enabled("cpu") else 0.1
    expected = model.eval()(batch).log_likelihood.float()

    encoded, state = model.encode(batch.source[:1])
    coverage = torch.zeros_like(encoded.mask[:, None], dtype=encoded.keys.dtype)
    rows = [0]  # the summary that each hypothesis follows
    for position in range(batch.targets.size(1)):
        previous = batch.inputs[rows, position][None]
        p_word, _, state, coverage = model.step(encoded, previous, state, coverage)
        for place, row in enumerate(rows):
            word = summaries[row][position]
            if word >= p_word.size(-1):  # A model without a pointer has no OOV words.
                word = UNK
            found = float(p_word[0, place, word].float().log())
            wanted = float(expected[row, position])
            if not isclose(exp(found), exp(wanted), rel_tol=tolerance, abs_tol=ROUNDING):
                return (
                    f"word {position + 1} of a trial summary gets a log-probability of "
                    f"{found:.4f} from step, and {wanted:.4f} from forward"
                )
        # As in a real search, the beam widens at first, and then its hypotheses change places.
        parents = [0, 0] if position == 0 else [1, 0]
        state, coverage = follow_parents(state, parents, len(rows)), coverage[:, parents]
        rows = [0, 1] if position == 0 else rows[::-1]
    return None


@contextmanager
def _keeping_random_state() -> Iterator[None]:
    python_state, numpy_state = random.getstate(), np.random.get_state()
    cards = [torch.cuda.current_device()] if torch.cuda.is_initialized() else []
    try:
        with torch.random.fork_rng(devices=cards):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
