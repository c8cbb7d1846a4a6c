import pytest
import torch
from helpers import best_summaries, gradients, ragged_batch, ragged_examples, small_model
from torch.testing import assert_close

import pgtutor
from pgtutor.batches import Batch, Example
from pgtutor.config import DecodingConfig, TrainingConfig
from pgtutor.extensions.scheduled_sampling import predictions
from pgtutor.mechanisms import PLAIN, TUNED, pointing_losses, variants
from pgtutor.text import PAD
from pgtutor.trainer import compute_loss

pytestmark = pytest.mark.usefixtures("always_fused")


def test_the_gumbel_gate_opens_as_often_as_p_gen_says_and_sharpens_as_it_cools():
    switch = torch.full((200, 100), 0.3).logit()
    warm, cold = (variants.hard_switch(switch, t, noisy=True).sigmoid() for t in (1, 0.1))
    assert (cold > 0.5).float().mean() == pytest.approx(0.3, abs=0.01)
    assert (cold * (1 - cold)).mean() < (warm * (1 - warm)).mean() / 4


@pytest.mark.parametrize("path", [PLAIN, TUNED], ids=["plain", "tuned"])
def test_a_hard_switch_decodes_hard_and_trains_soft(path):
    model, examples = small_model(path, hard_switch=True), ragged_examples()
    source = Batch.of(examples).source
    model.switch.bias.data -= small_model()(Batch.of(examples)).p_gen[:, 0].logit().mean()
    found = best_summaries(
        model, source, DecodingConfig(min_length=5, max_length=9, block_trigrams=False)
    )
    assert {value for best in found for value in best.p_gen} == {0, 1}
    for one, best in zip(examples, found, strict=True):
        output = model(Batch.of([Example(one.source, best.ids)]))
        assert best.log_probs == pytest.approx(output.log_likelihood[0].tolist(), abs=1e-4)
    model.temperature = 0.3
    found = gradients(model, compute_loss(model.train(), ragged_batch(), TrainingConfig())["loss"])
    assert found["switch.bias"] != 0 and all(value.isfinite().all() for value in found.values())


def test_sampled_inputs_are_the_previous_steps_predictions():
    inputs, predictions = torch.tensor([[2, 5, 6]]), torch.tensor([[7, 8, 9]])
    assert variants.sampled_inputs(inputs, predictions, 1).tolist() == [[2, 7, 8]]
    assert variants.sampled_inputs(inputs, predictions, 0).tolist() == [[2, 5, 6]]
    mixed = variants.sampled_inputs(torch.zeros(100, 200), torch.ones(100, 200), 0.3)
    assert mixed.mean() == pytest.approx(0.3, abs=0.02)


@pytest.mark.parametrize("path", [PLAIN, TUNED], ids=["plain", "tuned"])
def test_predictions_are_the_likeliest_words(path):
    model, batch = small_model(path), ragged_batch()
    real = batch.targets != PAD
    predicted = Batch(batch.source, batch.inputs, predictions(model, batch).where(real, PAD))
    best = model(predicted).log_likelihood
    for word in range(1, int(batch.source.max()) + 1):
        other = model(Batch(batch.source, batch.inputs, real * word)).log_likelihood
        assert (best >= other - 1e-5)[real].all()


def test_the_unstopped_loss_has_the_same_value_but_moves_attention():
    arguments = torch.rand(2, 3), torch.rand(2, 3, 5, requires_grad=True), torch.rand(2, 5)
    loss = variants.unstopped_word_prior_loss(*arguments)
    assert_close(loss, pointing_losses.word_prior_loss(*arguments))
    assert (torch.autograd.grad(loss.sum(), arguments[1])[0] > 0).all()


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("hard_switch", {"hard_switch": True}),
        ("sampled_inputs", {"scheduled_sampling": 1.0}),
        ("unstopped_word_prior_loss", {"pointing_loss": "word-prior", "stop_gradient": False}),
    ],
)
def test_a_replaced_variant_really_runs(finished_run, small_data, tmp_path, name, settings):
    def loss(folder, mechanisms):
        options = {"init": finished_run, "steps": 2, "mechanisms": mechanisms}
        return pgtutor.train(tmp_path / folder, small_data, **options | settings).history[-1][
            "loss"
        ]

    assert (
        abs(loss("ours", PLAIN) - loss("wrong", TUNED.replace(**{name: lambda first, *_: first})))
        > 1e-4
    )
