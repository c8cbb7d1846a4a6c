from dataclasses import replace
from itertools import product

import pytest
import torch
from helpers import (
    VOCABULARY,
    best_summaries,
    example,
    gradients,
    ragged_batch,
    ragged_examples,
    small_model,
)
from torch.testing import assert_close

from pgtutor import UserError
from pgtutor.batches import Batch
from pgtutor.config import Config, DecodingConfig, TrainingConfig
from pgtutor.mechanisms import PLAIN, TUNED, Mechanisms
from pgtutor.model import PointerGenerator
from pgtutor.text import PAD, UNK, Vocabulary
from pgtutor.trainer import compute_loss
from pgtutor.training.presets import PRESETS

pytestmark = pytest.mark.usefixtures("always_fused")
both_paths = pytest.mark.parametrize("path", [PLAIN, TUNED], ids=["plain", "tuned"])
RULES = DecodingConfig(min_length=4, max_length=8, block_trigrams=False, unk=True)


def loss_of(model, batch=None, **settings):
    return compute_loss(model, batch or ragged_batch(), TrainingConfig(**settings))["loss"]


def from_the_equations(model, one):
    """The log-likelihood, coverage loss and prior loss of each step of one unpadded example."""
    heads, vocab, source = model.config.heads, model.vocab, torch.tensor(one.source)

    def embed(word):
        return model.embedding.weight[word if word < vocab else UNK]

    words = torch.stack([embed(word) for word in one.source])
    forwards, backwards = model.left_to_right(words)[0], model.right_to_left(words.flip(0))[0]
    h, final = (
        torch.cat([forwards, backwards.flip(0)], dim=1),
        torch.cat([forwards[-1], backwards[-1]]),
    )
    state = model.start_hidden(final).relu()[None], model.start_cell(final).relu()[None]
    c, previous, steps = torch.zeros(len(source)), 2, []
    priors = torch.tensor([VOCABULARY.priors()[w] if w < vocab else 0 for w in one.source])
    for y in one.target:
        x = embed(previous)
        (s,), state = model.decoder(x[None], state)
        inside = torch.tanh(model.to_keys(h) + model.to_queries(s) + torch.outer(c, model.w_c))
        a = [part.sum(dim=1).softmax(dim=0) for part in (inside * model.v).chunk(heads, dim=1)]
        slices = model.to_values(h).chunk(heads, dim=1)
        context = model.join_heads(torch.cat([a[k] @ slices[k] for k in range(heads)]))
        p_vocab = (
            model.output_weight @ model.to_features(torch.cat([s, context])) + model.output_bias
        ).softmax(dim=0)
        p_gen = model.switch(torch.cat([context, s, x])).sigmoid()[0]
        p = p_gen * (p_vocab[y] if y < vocab else 0) + (1 - p_gen) * a[0][source == y].sum()
        prior = (1 - p_gen) * -(priors * (1 - a[0]).clamp(min=1e-6).log()).sum().detach()
        steps.append(-p.log() + 0.7 * torch.minimum(a[0], c).sum() + 3 * prior)
        c, previous = c + a[0], y
    return steps


@both_paths
@pytest.mark.parametrize(("heads", "tied"), [(1, True), (4, False)])
def test_loss_and_gradients_follow_the_equations(path, heads, tied):
    model = small_model(path, heads=heads, tie_output=tied)
    steps = [step for one in ragged_examples() for step in from_the_equations(model, one)]
    expected = torch.stack(steps).mean()
    loss = loss_of(model, coverage_weight=0.7, pointing_loss="word-prior", pointing_weight=3.0)
    assert_close(loss, expected)
    assert_close(gradients(model, loss), gradients(model, expected), atol=2e-5, rtol=1e-3)


@both_paths
@pytest.mark.parametrize(
    ("bias", "target", "rate"),
    [(100, "zed", 0.0), (-100, "w3", 0.0), (0, "zed", 1.0), (-100, "zed", 1.0)],
)
def test_a_saturated_switch_stays_finite(path, bias, target, rate):
    model = small_model(path, pointer_dropout=rate).train()
    model.switch.bias.data.fill_(bias)
    loss = loss_of(model, Batch.of([example("w1 zed w2", target)]))
    assert 0 < loss < 200
    assert all(gradient.isfinite().all() for gradient in gradients(model, loss).values())


@both_paths
def test_w_c_alters_step_one_and_not_step_zero(path):
    model, batch = small_model(path), ragged_batch()
    before = model(batch).attention[0, 0]
    model.w_c.data += 1
    after = model(batch).attention[0, 0]
    assert torch.equal(before[0], after[0])
    assert not torch.allclose(before[1], after[1], atol=1e-3)


@both_paths
def test_switching_coverage_on_leaves_the_likelihood_alone(path):
    model, batch = (
        PointerGenerator(Config().model, VOCABULARY, path).eval(),
        ragged_batch(),
    )
    real = batch.targets != PAD
    with_coverage = model(batch).log_likelihood[real]
    model.config = replace(model.config, coverage=False)
    assert_close(model(batch).log_likelihood[real], with_coverage)


@both_paths
@pytest.mark.parametrize("settings", [{}, {"heads": 2, "coverage": False}, {"pointer": False}])
def test_rows_do_not_leak_into_each_other(path, settings):
    model, examples = small_model(path, **settings), ragged_examples()
    batch = Batch.of(examples)
    together, summaries = model(batch).log_likelihood, best_summaries(model, batch.source, RULES)
    for row, one in enumerate(examples):
        alone = Batch.of([one])
        assert_close(together[row, : len(one.target)], model(alone).log_likelihood[0])
        assert summaries[row].ids == best_summaries(model, alone.source, RULES)[0].ids


@both_paths
@pytest.mark.parametrize(
    ("pointer", "heads", "coverage", "rate", "pointing"),
    list(
        product([True, False], [1, 4], [True, False], [0.0, 0.5], ["none", "naive", "word-prior"])
    ),
)
def test_every_mix_trains_and_decodes_or_is_refused(path, pointer, heads, coverage, rate, pointing):
    settings = {"pointer": pointer, "heads": heads, "coverage": coverage, "pointer_dropout": rate}
    if not pointer and (rate or pointing != "none"):
        with pytest.raises(UserError, match="needs a pointer"):
            Config().updated(**settings, pointing_loss=pointing)
        return
    model = small_model(path, **settings).train()
    loss = loss_of(model, pointing_loss=pointing, pointing_weight=float(pointing != "none"))
    found = gradients(model, loss)
    unused = {name for name, _ in model.named_parameters()} - set(found)
    assert unused == (set() if coverage else {"w_c"})
    assert all(gradient.isfinite().all() and gradient.any() for gradient in found.values())
    assert all(
        4 <= len(best.words) <= 8
        for best in best_summaries(model.eval(), ragged_batch().source, RULES)
    )


def test_p_gen_is_reported_before_and_after_pointer_dropout():
    model = small_model(pointer_dropout=1.0)
    resting = compute_loss(model, ragged_batch(), TrainingConfig())
    training = compute_loss(model.train(), ragged_batch(), TrainingConfig())
    assert training["p_gen_used"] == 1
    assert training["p_gen"] == resting["p_gen"] == resting["p_gen_used"] < 0.9


def spoiled(function):
    def wrong(*arguments):
        result = function(*arguments)
        if result.dtype == torch.bool:
            return ~result
        return result.roll(1, dims=-1) / 2 if result.is_floating_point() else result.clamp(max=5)

    return wrong


VARIANTS = ["hard_switch", "sampled_inputs", "unstopped_word_prior_loss"]  # see test_variants.py


@pytest.mark.parametrize("name", [name for name in Mechanisms.names() if name not in VARIANTS])
def test_a_replaced_mechanism_really_runs(name):
    def outputs(mechanisms):
        torch.manual_seed(1)
        model = small_model(
            mechanisms, heads=2, pointer_dropout=0.5, coverage=name != "attention_scores"
        )
        pointing = "naive" if "naive" in name else "word-prior"
        loss = loss_of(model.train(), pointing_loss=pointing, pointing_weight=50.0).item()
        return loss, [
            best.ids for best in best_summaries(model.eval(), ragged_batch().source, RULES)
        ]

    ours = getattr(TUNED, name)
    loss, summaries = outputs(TUNED)
    same_loss, same_summaries = outputs(
        TUNED.replace(**{name: lambda *arguments: ours(*arguments)})
    )
    assert (same_loss, same_summaries) == (pytest.approx(loss, rel=1e-5), summaries)
    wrong_loss, wrong_summaries = outputs(TUNED.replace(**{name: spoiled(ours)}))
    assert wrong_loss != pytest.approx(loss, rel=1e-4) or wrong_summaries != summaries


def test_a_misnamed_mechanism_is_refused():
    with pytest.raises(UserError, match="No mechanism is called 'attention'"):
        TUNED.replace(attention=len)
    with pytest.raises(UserError, match="must be a function"):
        TUNED.replace(coverage_loss=3)


def test_the_paper_model_has_the_published_size():
    vocabulary = Vocabulary({str(i): 1 for i in range(49_996)}, 50_000)
    model = PointerGenerator(PRESETS["paper"].model, vocabulary)
    assert 21e6 < sum(weight.numel() for weight in model.parameters()) < 21.6e6
