"""What a learner changes in the core is what runs. The fast path only ever stands in for it."""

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
from pgtutor.fast import attention, beam, dispatch, output
from pgtutor.fast.cpu_model import CpuModel
from pgtutor.mechanisms import PLAIN, TUNED
from pgtutor.model import PointerGenerator
from pgtutor.support.progress import warn_once
from pgtutor.trainer import compute_loss, fit, make_optimizer, validate

ARTICLES = [resources.sample_article(name) for name in ("ferry-rescue", "roman-mosaic")]
PROGRAM = """
import json, sys, pgtutor
out, data, settings, articles = json.loads(sys.stdin.read())
model = pgtutor.train(out, data, preset="toy", device="cpu", threads=1, **settings)
lengths = [len(draft.tokens) for draft in model.draft(articles)]
print(json.dumps([[line["loss"] for line in model.history], lengths]))
"""


@pytest.fixture(autouse=True)
def nothing_remembered():
    yield warn_once.cache_clear(), dispatch._gradients_agree.cache_clear()
    dispatch._gradients_agree.cache_clear()


@pytest.fixture
def model():
    model = small_model(PLAIN)
    model.mechanisms = TUNED
    return model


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


@pytest.mark.parametrize("pattern", dispatch.CHECKSUMS)
def test_the_fast_path_was_written_for_todays_core(pattern):
    """After a change to the core, make the same one in fast/, and then update CHECKSUMS."""
    assert dispatch.CHECKSUMS[pattern] == dispatch.checksum(pattern)


def test_disabling_next_coverage_in_its_file_changes_the_loss(after_editing, finished_run):
    edit = "return coverage + attention", "return coverage"
    losses, _, notes = after_editing("mechanisms/coverage.py", *edit)
    before, late = losses_of(finished_run), TINY["steps"] - TINY["late_steps"]
    assert losses[:late] == pytest.approx(before[:late], abs=1e-3)
    assert all(now < was - 1 for now, was in zip(losses[late:], before[late:], strict=True))
    assert notes.count("mechanisms/*.py has been edited, so the plain code runs") == 1


def test_an_edit_to_the_model_changes_the_loss(after_editing, finished_run):
    old = "return self.mechanisms.switch_logits(context, states, inputs, weights, bias)"
    losses, _, notes = after_editing("model.py", old, f"{old} - 5")
    assert losses[0] > losses_of(finished_run)[0] + 0.1
    assert "model.py has been edited" in notes


def test_an_edit_that_no_small_batch_would_show_changes_the_loss(after_editing, finished_run):
    old = "attention_weights(scores, encoded.mask)"
    new = "attention_weights(scores, encoded.mask & (encoded.mask.cumsum(1) < 12))"
    losses, _, _ = after_editing("model.py", old, new)
    assert losses[0] != pytest.approx(losses_of(finished_run)[0], abs=1e-2)


def test_an_edit_to_the_search_changes_batched_summaries(after_editing, finished_run):
    old = "for length in range(1, config.max_length + 1):"
    losses, lengths, notes = after_editing("beam_search.py", old, "for length in range(1, 7):")
    assert losses == losses_of(finished_run) and "beam_search.py has been edited" in notes
    assert lengths == [6, 6]
    assert [len(draft.tokens) for draft in pgtutor.load(finished_run).draft(ARTICLES)] == [20, 20]


def test_a_comment_is_no_edit(after_editing, finished_run):
    old = "    return coverage + attention"
    losses, _, notes = after_editing("mechanisms/coverage.py", old, f"    # Mine.\n{old}  # So!")
    assert losses == losses_of(finished_run) and "plain code" not in notes


class FirstWordOnly(PointerGenerator):
    def attend(self, encoded, queries, coverage):
        found = super().attend(encoded, queries, coverage)
        return 0 * found + (encoded.mask.cumsum(dim=1) == 1)[:, None, None]


def test_a_subclass_trains_and_decodes(tmp_path, small_data, finished_run, capsys):
    options = {"preset": "toy", "model_class": FirstWordOnly, **TINY}
    own = pgtutor.train(tmp_path, small_data, **options)
    assert own.history[0]["loss"] != pytest.approx(losses_of(finished_run)[0], abs=1e-2)
    assert "your own class, FirstWordOnly, so the plain code runs" in capsys.readouterr().err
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


def test_the_fast_model_shares_the_weights_and_says_nothing(model, capsys):
    for fast in (dispatch.accelerate(model), dispatch.for_batched_search(model, DecodingConfig())):
        assert type(fast) is CpuModel and type(model) is PointerGenerator and fast.v is model.v
    assert not capsys.readouterr().err


def test_a_hook_on_an_lstm_is_called(model, capsys):
    calls = []
    model.left_to_right.register_forward_hook(lambda *_: calls.append(1))
    compute_loss(dispatch.accelerate(model), ragged_batch(), TrainingConfig())
    assert calls == [1] and "has a hook" in capsys.readouterr().err


def test_a_method_patched_in_a_notebook_is_noticed(model, monkeypatch, capsys):
    assert dispatch.accelerate(model) is not model
    attend = PointerGenerator.attend
    monkeypatch.setattr(PointerGenerator, "attend", lambda *given: attend(*given) ** 2)
    assert dispatch.accelerate(model) is model
    assert dispatch.for_batched_search(model, DecodingConfig()) is None
    assert "does not give the core's results" in capsys.readouterr().err


def test_a_wrong_gradient_is_noticed(model, monkeypatch):
    backward = attention._Attention.backward
    wrong = staticmethod(lambda ctx, d, *rest: backward(ctx, 1.1 * d, *rest))
    monkeypatch.setattr(attention._Attention, "backward", wrong)
    assert dispatch.accelerate(model) is model


def test_a_kernel_that_fails_leaves_the_plain_code(model, monkeypatch, capsys):
    monkeypatch.setattr(output.TargetLogProbability, "apply", lambda *_: 1 / 0)
    assert dispatch.accelerate(model) is model
    assert "The fast path failed (ZeroDivisionError" in capsys.readouterr().err


def test_a_wrong_batched_beam_is_not_used(finished_run, monkeypatch, capsys):
    model = pgtutor.load(finished_run)
    monkeypatch.setattr(beam, "_ban_words", lambda p_word, *_: p_word[..., 4:].zero_())
    assert model.summarize_many(ARTICLES) == [model.summarize(text).text for text in ARTICLES]
    assert "so the plain code runs" in capsys.readouterr().err


def test_the_core_trains_a_model_by_itself():
    sizes = {"embedding_size": 16, "hidden_size": 16, "attention_size": 16}
    model, batches = PointerGenerator(ModelConfig(**sizes), VOCABULARY), [ragged_batch()] * 99
    config = TrainingConfig(steps=40, late_steps=0, learning_rate=0.05)
    before = validate(model, batches[:1], config)["nll"]
    assert len(list(fit(model, make_optimizer(model, config), batches, config))) == 40
    assert validate(model, batches[:1], config)["nll"] < before / 3
