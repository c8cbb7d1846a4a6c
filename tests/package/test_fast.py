"""The tuned path against the plain one, in value and gradient."""

import os
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest
import torch
from helpers import best_summaries, gradients, ragged_batch, small_model
from torch.testing import assert_close

from pgtutor import UserError
from pgtutor.config import DecodingConfig, TrainingConfig
from pgtutor.extensions.scheduled_sampling import predictions
from pgtutor.fast import arithmetic, output
from pgtutor.fast.attention import attend_in_turn
from pgtutor.fast.beam_attention import attend, factor_keys
from pgtutor.mechanisms import PLAIN, TUNED
from pgtutor.mechanisms.fused import fused_attention
from pgtutor.model import Encoded
from pgtutor.support.devices import using_threads
from pgtutor.text import PAD
from pgtutor.trainer import compute_loss

pytestmark = pytest.mark.usefixtures("always_fused")
SHAPES = {
    "ragged": ((13, 4), (1, 8), (35, 2), (9, 6), (21, 1)),
    "one word": ((1, 0), (1, 0)),
    "long": tuple((97 - 7 * row, 1 + 3 * row) for row in range(11)),
}


def assert_agree(tuned, exact, tolerance):
    """Errors are measured against each tensor's largest entry."""
    assert tuned.keys() == exact.keys()
    for name, value in exact.items():
        slack = tolerance * value.abs().max().item() + 1e-7
        assert_close(
            tuned[name].double(), value, atol=slack, rtol=0, msg=lambda m, n=name: f"{n}: {m}"
        )


def outcomes(model, batch):
    loss = compute_loss(model, batch, TrainingConfig())["loss"]
    return gradients(model, loss) | {"loss": loss.detach()}


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("heads", [1, 4])
@pytest.mark.parametrize("coverage", [False, True])
def test_a_whole_step(threads, shape, heads, coverage):
    batch, settings = ragged_batch(lengths=SHAPES[shape]), {"heads": heads, "coverage": coverage}
    model = small_model(TUNED, **settings)
    with using_threads(threads):
        tuned = outcomes(model, batch)
    assert model.spot_check.agreed and model.spot_check.batches == 1
    assert_agree(tuned, outcomes(small_model(PLAIN, **settings).double(), batch), 1e-4)


@pytest.mark.parametrize("coverage", [False, True])
@pytest.mark.parametrize(
    ("layer", "factor"),
    [
        ("to_keys", 8),
        ("to_keys", 60),
        ("to_queries", 60),
        ("v", 15),
        ("w_c", 100),
        ("to_features", 40),
    ],
)
def test_extreme_scores(coverage, layer, factor):
    tuned, exact = (small_model(path, coverage=coverage) for path in (TUNED, PLAIN))
    for model in (tuned, exact):
        for name, weight in model.named_parameters():
            weight.data *= factor if name.split(".")[0] == layer else 1
    assert_agree(outcomes(tuned, ragged_batch()), outcomes(exact.double(), ragged_batch()), 2e-3)
    assert tuned.spot_check.agreed


@pytest.mark.parametrize("size", [19.0, 45.0, 1e4])
def test_a_huge_key_and_query_that_cancel(size):
    keys, queries = size + torch.randn(1, 9, 4).clamp(-0.9, 0.9), torch.full((1, 3, 4), -size)
    v, mask, real = torch.randn(4), torch.ones(1, 9, dtype=bool), torch.ones(1, 3, dtype=bool)
    attention, _ = attend_in_turn(keys, queries, v, None, 1, mask, real)
    assert_close(attention[:, 0], PLAIN.attention_scores(keys, queries, v).softmax(dim=-1))


@pytest.mark.parametrize("settings", [{}, {"heads": 4}, {"coverage": False}, {"pointer": False}])
def test_decoding(settings):
    source, rules = ragged_batch().source, DecodingConfig(min_length=3, max_length=12)
    tuned, plain = (
        best_summaries(small_model(path, **settings), source, rules) for path in (TUNED, PLAIN)
    )
    for one, other in zip(tuned, plain, strict=True):
        assert one.ids == other.ids
        assert one.log_probs == pytest.approx(other.log_probs, abs=1e-4)


@pytest.mark.parametrize(
    ("key", "query"), [(0, 0), (19, -19), (19, 45), (-19, -45), (19, -31), (45, -45), (-1e3, 1e3)]
)
@pytest.mark.parametrize("heads", [1, 4])
def test_a_beams_attention_at_every_size_of_key_query_and_coverage(key, query, heads):
    model = small_model(PLAIN, heads=heads).double()
    keys, queries = key + torch.randn(2, 70, 12).clamp(-0.9, 0.9), query + torch.randn(2, 3, 12)
    coverage = torch.logspace(-5, 1, 70) * torch.rand(2, 3, 70)
    mask = torch.arange(70) < torch.tensor([[70], [41]])
    exact = model.attend(Encoded(None, mask, keys.double(), None), queries.double(), coverage)
    factored, weights = factor_keys(keys), (model.v.float(), model.w_c.float(), heads)
    assert factored == (abs(key) < 20)
    found = attend(keys, factored, queries, *weights, mask, coverage)
    assert_close(found.double(), exact, rtol=1e-5 + 3e-7 * abs(key), atol=0)


@pytest.mark.parametrize("ext", [3, 256, 257, 5003])
def test_the_best_words_of_rows_with_room_to_spare(ext):
    p = torch.rand(3, 2, ext + 9)[..., :ext]
    p[0, 0, -2:], p[1, 1], p[2, 0] = torch.tensor([2.0, 3]), -1, torch.arange(ext)
    values, words = output.best_words(p, 5)
    assert torch.equal(values, p.topk(min(5, ext)).values)
    assert torch.equal(p.gather(2, words), values)
    assert all(len(set(row)) == len(row) for row in words.flatten(0, 1).tolist())


def test_scheduled_sampling_predicts_the_same_words():
    tuned, plain = (predictions(small_model(path), ragged_batch()) for path in (TUNED, PLAIN))
    real = ragged_batch().targets != PAD
    assert torch.equal(tuned[real], plain[real])


@pytest.mark.parametrize(("name", "limit"), [("exp", 60), ("tanh", 100)])
def test_elementary_functions(name, limit):
    function = getattr(arithmetic, name)
    positive = np.geomspace(1e-12, limit, 20_000)
    x = np.concatenate([positive, -positive]).astype(np.float32)
    found = numba.njit(lambda values: np.array([function(value) for value in values]))(x)
    np.testing.assert_allclose(found, getattr(np, name)(x.astype(float)), rtol=5e-6)


@pytest.mark.parametrize("coverage", [False, True])
@pytest.mark.parametrize("layer", ["to_keys.bias", "decoder.bias_ih_l0", "output_bias"])
def test_nan_is_not_hidden(coverage, layer):
    model = small_model(coverage=coverage)
    model.get_parameter(layer).data[0] = torch.nan
    assert not all(value.isfinite().all() for value in outcomes(model, ragged_batch()).values())


def test_a_second_backward_pass_gives_the_same_gradient():
    model = small_model()
    loss = compute_loss(model, ragged_batch(), TrainingConfig())["loss"]
    first, second = (torch.autograd.grad(loss, model.v, retain_graph=True) for _ in range(2))
    assert_close(first, second)


def test_a_second_derivative_is_refused_and_not_wrong():
    model = small_model()
    loss = compute_loss(model, ragged_batch(), TrainingConfig())["loss"]
    with pytest.raises(UserError, match="PLAIN"):
        torch.autograd.grad(loss, model.v, create_graph=True)


def test_a_mask_with_gaps_is_obeyed():
    keys, queries, v = torch.randn(2, 9, 4), torch.randn(2, 3, 4), torch.randn(4)
    mask, real = (torch.arange(9) % 3 > 0).expand(2, 9), torch.ones(2, 3, dtype=bool)
    attention, _ = fused_attention(keys, queries, v, None, mask, real)
    plain = PLAIN.attention_weights(PLAIN.attention_scores(keys, queries, v), mask)
    assert_close(attention[:, 0], plain)


def test_tensors_that_do_not_fit_are_named():
    keys, queries, mask = torch.randn(2, 9, 4), torch.randn(2, 3, 5), torch.ones(2, 9, dtype=bool)
    with pytest.raises(UserError, match=r"queries as \[2, 3, 4\], not \[2, 3, 5\]"):
        fused_attention(keys, queries, torch.randn(4), None, mask, mask[:, :3])


def python(code):
    return subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout


def test_summarize_loads_none_of_the_slow_imports():
    code = "import sys, pgtutor; pgtutor.load().summarize('Ho. ' * 60); print(*sys.modules)"
    assert not {"numba", "datasets", "rouge_score", "matplotlib"} & set(python(code).split())


def test_kernels_are_compiled_once(monkeypatch):
    code = "import pgtutor; pgtutor.load('pointer').summarize_many(['A ferry sank. ' * 20] * 2)"
    python(code)
    monkeypatch.setenv("NUMBA_DEBUG_CACHE", "1")
    log = python(code)
    assert "data loaded" in log and "data saved" not in log


@pytest.mark.slow
def test_freshly_compiled_kernels_round_as_cached_ones_do(monkeypatch, tmp_path):
    """Otherwise the first run on a machine could not be repeated, or resumed to the same end."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    for folder in Path(__file__).parents[:2]:
        monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    code = """
import torch
from test_fast import SHAPES, outcomes, ragged_batch, small_model
from pgtutor.mechanisms import spot_check
spot_check.SMALLEST = 0
torch.set_num_threads(1)
batch = ragged_batch(lengths=SHAPES["long"])
for coverage in (False, True):
    print([value.tolist() for value in outcomes(small_model(coverage=coverage), batch).values()])
"""
    same = python(code) == python(code)
    assert same and list(tmp_path.rglob("*.nbc"))
