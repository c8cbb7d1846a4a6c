"""Any decoder state follows its hypothesis, and `step` must agree with `forward`."""

import random
import runpy
from collections import namedtuple
from types import SimpleNamespace

import pytest
import torch
from helpers import INPUTS, TINY, VOCABULARY, ragged_batch

import pgtutor
from pgtutor import UserError, resources
from pgtutor.batches import Batch, Example
from pgtutor.beam_search import beam_search, follow_parents
from pgtutor.config import DecodingConfig, ModelConfig
from pgtutor.decoding.agreement import check_before_training, check_step
from pgtutor.decoding.batched_search import batched_beam_search
from pgtutor.mechanisms import PLAIN
from pgtutor.model import PointerGenerator
from pgtutor.text import PAD

mine = SimpleNamespace(**runpy.run_path(str(INPUTS / "mine.py")))
CONFIG = ModelConfig(embedding_size=6, hidden_size=10, attention_size=12)


class Nested(mine.IntraNaive):
    def step(self, encoded, previous, state, coverage):
        if isinstance(state, list):
            (hidden, cell), rest = state
            state = hidden, cell, rest["past"][0]
        p_word, p_gen, (hidden, cell, past), coverage = super().step(
            encoded, previous, state, coverage
        )
        return p_word, p_gen, [(hidden, cell), {"past": [past], "unused": None}], coverage


def random_model(model_class):
    model = model_class(CONFIG, VOCABULARY, PLAIN).eval()
    for weight in model.parameters():
        weight.data.normal_(std=0.5)
    return model


@pytest.mark.parametrize("model_class", [mine.IntraNaive, mine.Intra, Nested])
def test_both_searches_give_the_probabilities_of_teacher_forcing(model_class):
    model, source = random_model(model_class), ragged_batch().source
    config = DecodingConfig(beam=3, min_length=4, max_length=9)
    assert check_step(model, len(VOCABULARY))
    for row, batched in zip(source, batched_beam_search(model, source, config), strict=True):
        article = row[row != PAD]
        best = beam_search(model, article[None], config)[0]
        forced = model(Batch.of([Example(article.tolist(), best.ids)])).log_likelihood[0].tolist()
        assert batched[0].ids == best.ids
        assert best.log_probs == pytest.approx(forced, abs=1e-4)
        assert batched[0].log_probs == pytest.approx(forced, abs=1e-4)


def test_a_named_tuple_stays_one():
    state = namedtuple("State", "values steps")(torch.tensor([[5, 6, 7]]), 2)
    moved = follow_parents(state, [2, 2, 0], 3)
    assert (moved.values.tolist(), moved.steps) == ([[7, 7, 5]], 2)


@pytest.mark.parametrize(
    ("part", "cause"),
    [(torch.zeros(3, 8), "axis 1 must be"), (torch.zeros(3), "axis 1 must be"), ({1}, "a set")],
)
def test_a_state_that_cannot_be_reordered_is_refused(part, cause):
    with pytest.raises(UserError, match=cause):
        follow_parents((torch.zeros(1, 3, 8), [part]), [0, 0, 1], 3)


def test_a_step_that_disagrees_is_found_before_training(small_data, tmp_path):
    with pytest.raises(UserError, match="IntraTrainOnly.step disagrees with its forward"):
        pgtutor.train(tmp_path, small_data, preset="toy", model_class=mine.IntraTrainOnly, **TINY)
    assert not (tmp_path / "config.json").exists()


def test_a_step_that_disagrees_is_found_before_decoding(small_data, tmp_path):
    pgtutor.train(tmp_path, small_data, preset="toy", model_class=mine.IntraNaive, **TINY)
    model = pgtutor.load(tmp_path, model_class=mine.IntraTrainOnly)
    with pytest.raises(UserError, match="step disagrees with its forward"):
        model.summarize(resources.sample_article("ferry-rescue"))


@pytest.mark.parametrize("bias", [14.0, 18.0, -18.0])
def test_the_rounding_of_a_trained_switch_is_no_disagreement(bias):
    model = random_model(PointerGenerator)
    torch.nn.init.constant_(model.switch.bias, bias)
    assert check_step(model, len(VOCABULARY))


def test_a_memory_outside_the_state_is_found():
    class Forgetful(mine.IntraNaive):
        def step(self, encoded, previous, state, coverage):
            if hasattr(self, "past"):
                state = *state, self.past.expand(-1, previous.numel(), -1, -1)
            p_word, p_gen, state, coverage = super().step(encoded, previous, state, coverage)
            self.past = state[2]
            return p_word, p_gen, state[:2], coverage

        def encode(self, source):
            vars(self).pop("past", None)
            return super().encode(source)

    with pytest.raises(UserError, match="step disagrees"):
        check_step(random_model(Forgetful), len(VOCABULARY))


def test_half_of_a_pair_of_mechanisms_is_named_but_allowed(warnings):
    generating = PLAIN.replace(copy_distribution=lambda *given: 0 * PLAIN.copy_distribution(*given))
    check_before_training([CONFIG], VOCABULARY, generating, mine.Nonlinear)
    assert "change them in pairs" in warnings()


def test_the_check_leaves_the_random_state_alone():
    class Drawing(PointerGenerator):
        def features(self, states, context):
            return super().features(states, context) + 0 * torch.rand(()) * random.random()

    torch_state, python_state = torch.get_rng_state(), random.getstate()
    check_before_training([CONFIG], VOCABULARY, PLAIN, Drawing)
    assert torch.equal(torch.get_rng_state(), torch_state) and random.getstate() == python_state
