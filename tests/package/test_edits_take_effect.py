"""What a learner changes is what runs, and the kernels serve any class."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from helpers import TINY, VOCABULARY, ragged_batch, small_model

import pgtutor
from pgtutor import UserError, resources
from pgtutor.config import DecodingConfig, ModelConfig, TrainingConfig
from pgtutor.decoding import batched_search
from pgtutor.decoding.fast_decoder import FastDecoder, choose_decoder
from pgtutor.fast import attention
from pgtutor.mechanisms import PLAIN, TUNED, spot_check
from pgtutor.model import PointerGenerator
from pgtutor.trainer import compute_loss, fit, make_optimizer, validate

ARTICLES = [resources.sample_article(name) for name in ("ferry-rescue", "roman-mosaic")]
PROGRAM = """
import json, sys, pgtutor
from pgtutor.mechanisms import spot_check
spot_check.SMALLEST = 0
out, data, settings, articles = json.loads(sys.stdin.read())
model = pgtutor.train(out, data, preset="toy", device="cpu", threads=1, **settings)
lengths = [len(draft.tokens) for draft in model.draft(articles)]
print(json.dumps([[line["loss"] for line in model.history], lengths]))
"""


RULES = DecodingConfig(min_length=2, max_length=6)
pytestmark = pytest.mark.usefixtures("always_fused")


@pytest.fixture
def kernel_calls(monkeypatch):
    calls, apply = [], attention._Attention.apply
    monkeypatch.setattr(
        attention._Attention, "apply", lambda *given: calls.append(1) or apply(*given)
    )
    return calls


def as_class(model_class, mechanisms=TUNED):
    stock = small_model()
    model = model_class(stock.config, VOCABULARY, mechanisms).eval()
    model.load_state_dict(stock.state_dict())
    return model


def loss_of(model):
    return compute_loss(model, ragged_batch(), TrainingConfig())["loss"].item()


def decoder_of(model):
    return choose_decoder(model, ragged_batch().source[:2], RULES)


@pytest.fixture
def after_editing(tmp_path, small_data):
    """Train as `finished_run` did, with a copy of the package in which one file is edited."""

    def run(file, old, new):
        copy = shutil.copytree(Path(pgtutor.__file__).parent, tmp_path / "pgtutor")
        source = (copy / file).read_text(encoding="utf-8")
        assert source.count(old) == 1
        (copy / file).write_text(source.replace(old, new), encoding="utf-8")
        given = json.dumps(["run", str(small_data), TINY, ARTICLES])
        options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path)}}
        result = subprocess.run(
            [sys.executable, "-c", PROGRAM], input=given, capture_output=True, text=True, **options
        )
        assert result.returncode == 0, result.stderr
        return *json.loads(result.stdout), result.stderr

    return run


def losses_of(run):
    return [line["loss"] for line in pgtutor.load(run).history]


def test_disabling_next_coverage_in_its_file_changes_the_loss(after_editing, finished_run):
    edit = "return coverage + attention", "return coverage"
    losses, _, notes = after_editing("mechanisms/coverage.py", *edit)
    before, late = losses_of(finished_run), TINY["steps"] - TINY["late_steps"]
    assert losses[:late] == pytest.approx(before[:late], abs=1e-3)
    assert all(now < was - 1 for now, was in zip(losses[late:], before[late:], strict=True))
    assert "so the plain code runs" in notes


def test_an_edit_outside_attention_changes_the_loss_and_stays_fast(after_editing, finished_run):
    old = "return self.mechanisms.switch_logits(context, states, inputs, weights, bias)"
    losses, _, notes = after_editing("model.py", old, f"{old} - 5")
    assert losses[0] > losses_of(finished_run)[0] + 0.1
    assert "times as long" not in notes


def test_an_edit_that_no_small_batch_would_show_changes_the_loss(after_editing, finished_run):
    old = "attention_weights(scores, encoded.mask)"
    new = "attention_weights(scores, encoded.mask & (encoded.mask.cumsum(1) < 12))"
    losses, _, _ = after_editing("model.py", old, new)
    assert losses[0] != pytest.approx(losses_of(finished_run)[0], abs=1e-2)


def test_an_edit_to_the_search_changes_batched_summaries(after_editing, finished_run):
    old = "for length in range(1, config.max_length + 1):"
    losses, lengths, notes = after_editing("beam_search.py", old, "for length in range(1, 7):")
    assert losses == pytest.approx(losses_of(finished_run), abs=1e-3)
    assert "decoded one at a time" in notes
    assert lengths == [6, 6]
    assert [len(draft.tokens) for draft in pgtutor.load(finished_run).draft(ARTICLES)] == [20, 20]


def test_an_edit_to_a_gradient_alone_takes_effect(after_editing):
    edit = "return coverage + attention", "return coverage + attention.detach()"
    assert "so the plain code runs" in after_editing("mechanisms/coverage.py", *edit)[2]


class FirstWordOnly(PointerGenerator):
    def attend(self, encoded, queries, coverage):
        found = super().attend(encoded, queries, coverage)
        return 0 * found + (encoded.mask.cumsum(dim=1) == 1)[:, None, None]


def test_a_subclass_trains_and_decodes(tmp_path, small_data, finished_run):
    options = {"preset": "toy", "model_class": FirstWordOnly, **TINY}
    own = pgtutor.train(tmp_path, small_data, **options)
    assert own.history[0]["loss"] != pytest.approx(losses_of(finished_run)[0], abs=1e-2)
    assert own.summarize(ARTICLES[0]).attention[..., 0].all()
    assert own.summarize_many(ARTICLES) == [own.summarize(text).text for text in ARTICLES]
    with pytest.raises(UserError, match="subclass of pgtutor.extensions.model.ExtendedModel"):
        pgtutor.train(tmp_path / "other", small_data, selector=True, **options)


def test_a_subclass_with_a_new_weight_can_be_fine_tuned(tmp_path, small_data, finished_run):
    class Scaled(PointerGenerator):
        def __init__(self, *given):
            super().__init__(*given)
            self.scale = torch.nn.Parameter(torch.ones(()))

        def features(self, states, context):
            return self.scale * super().features(states, context)

    tuned = pgtutor.train(tmp_path, small_data, init=finished_run, steps=2, model_class=Scaled)
    assert tuned.model.scale != 1
    with pytest.raises(UserError, match="its own model_class, Scaled"):
        pgtutor.load(tmp_path)


class Nonlinear(PointerGenerator):
    def features(self, states, context):
        return super().features(states, context).tanh()


def test_a_subclass_gets_the_kernels_and_its_own_method(kernel_calls, warnings):
    model = as_class(Nonlinear)
    assert loss_of(model) == pytest.approx(loss_of(as_class(Nonlinear, PLAIN)), rel=1e-5)
    assert len(kernel_calls) == 2  # the comparison, and the batch
    assert loss_of(model) != pytest.approx(loss_of(small_model()), rel=1e-3)
    assert isinstance(decoder_of(model), FastDecoder) and not warnings()


def test_a_replaced_loss_keeps_the_kernels(kernel_calls):
    model = small_model(TUNED.replace(coverage_loss=lambda a, c: (a * c).sum(dim=-1)))
    loss_of(model)
    assert kernel_calls and isinstance(decoder_of(model), FastDecoder)


@pytest.mark.parametrize("name", spot_check.FUSED)
def test_a_replaced_function_is_never_bypassed_even_if_it_seems_the_same(name, kernel_calls):
    model = small_model(TUNED.replace(**{name: lambda *given: getattr(PLAIN, name)(*given)}))
    loss_of(model)
    assert not kernel_calls and decoder_of(model) is model


def test_nor_is_an_overridden_method(kernel_calls):
    class Same(PointerGenerator):
        def attend(self, *given):
            return super().attend(*given)

    model = as_class(Same)
    loss_of(model)
    assert not kernel_calls and decoder_of(model) is model


def test_hooks_on_the_lstms_are_called():
    model, calls = small_model(), []
    for layer in (model.left_to_right, model.decoder):
        layer.register_forward_hook(lambda layer, *_: calls.append(layer))
    loss_of(model)
    batched_search.batched_beam_search(FastDecoder(model), ragged_batch().source, RULES)
    assert calls[:4] == [model.left_to_right, model.decoder] * 2


def test_a_method_patched_in_mid_run_is_noticed(monkeypatch, warnings):
    monkeypatch.setattr(spot_check, "COMPARE_EVERY", 2)
    model, attend = small_model(), PointerGenerator.attend
    before = loss_of(model)
    monkeypatch.setattr(PointerGenerator, "attend", lambda *given: attend(*given) ** 2)
    loss_of(model)
    assert loss_of(model) == loss_of(small_model(PLAIN)) != pytest.approx(before, rel=1e-3)
    assert "so the plain code runs" in warnings() and decoder_of(model) is model


def test_a_wrong_gradient_is_noticed(monkeypatch):
    backward = attention._Attention.backward
    wrong = staticmethod(lambda ctx, d, *rest: backward(ctx, 1.1 * d, *rest))
    monkeypatch.setattr(attention._Attention, "backward", wrong)
    model = small_model()
    loss_of(model)
    assert not model.spot_check.agreed


def test_a_kernel_that_fails_leaves_the_plain_code(monkeypatch, warnings):
    monkeypatch.setattr(attention._Attention, "apply", lambda *_: 1 / 0)
    assert loss_of(small_model()) == loss_of(small_model(PLAIN))
    assert "failed (ZeroDivisionError" in warnings()


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_the_comparison_works_without_gradients(mode, kernel_calls):
    model = small_model().requires_grad_(False)
    with mode():
        assert loss_of(model) == pytest.approx(loss_of(small_model(PLAIN)), rel=1e-5)
    assert len(kernel_calls) == 2 and model.spot_check.agreed


def test_a_wrong_batched_beam_is_not_used(finished_run, monkeypatch, warnings):
    model = pgtutor.load(finished_run)
    monkeypatch.setattr(batched_search, "_ban_words", lambda p_word, *_: p_word[..., 4:].zero_())
    assert model.summarize_many(ARTICLES) == [model.summarize(text).text for text in ARTICLES]
    assert "decoded one at a time" in warnings()


def test_a_step_that_was_written_for_one_article_still_decodes(warnings):
    class OneArticle(PointerGenerator):
        def step(self, encoded, *given):
            (_,) = encoded.source
            return super().step(encoded, *given)

    assert decoder_of(as_class(OneArticle)) is None and "failed (ValueError" in warnings()


def test_the_core_trains_a_model_by_itself():
    sizes = {"embedding_size": 16, "hidden_size": 16, "attention_size": 16}
    model, batches = PointerGenerator(ModelConfig(**sizes), VOCABULARY), [ragged_batch()] * 99
    config = TrainingConfig(steps=40, late_steps=0, learning_rate=0.05)
    before = validate(model, batches[:1], config)["nll"]
    assert len(list(fit(model, make_optimizer(model, config), batches, config))) == 40
    assert validate(model, batches[:1], config)["nll"] < before / 3
