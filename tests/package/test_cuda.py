"""The attention that a GPU uses. All that needs no card is also tested on the CPU."""

import pytest
import torch
from helpers import TINY, best_summaries, gradients, ragged_batch, small_model, usable
from torch.utils._python_dispatch import TorchDispatchMode

import pgtutor
from pgtutor import UserError
from pgtutor.config import DecodingConfig, TrainingConfig
from pgtutor.mechanisms import PLAIN, TUNED
from pgtutor.trainer import compute_loss, validate
from pgtutor.training.presets import PRESETS

LOSSES = TrainingConfig(pointing_loss="word-prior", pointing_weight=3.0)
RULES = DecodingConfig(min_length=3, max_length=8)
LONG = ((13, 19), (1, 8), (35, 2), (9, 27))
needs_cuda = pytest.mark.skipif(not usable("cuda"), reason="needs a working cuda device")
devices = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])


@pytest.fixture(autouse=True)
def without_the_cpus_kernels(always_fused, monkeypatch):
    monkeypatch.setattr("pgtutor.mechanisms.fused.is_padded_at_end", lambda _: False)


def twins(device="cpu", **settings):
    return small_model(PLAIN, **settings), small_model(TUNED, **settings).to(device)


def agree(plain, fast, seed=0, tolerance=2e-3):
    batch = ragged_batch(lengths=LONG, seed=seed)
    losses = [compute_loss(m, batch.to(m.v.device), LOSSES)["loss"] for m in (plain, fast)]
    found = [[loss, gradients(m, loss)] for m, loss in zip((plain, fast), losses, strict=True)]
    assert fast.spot_check.agreed and fast.spot_check.batches
    torch.testing.assert_close(*found, rtol=tolerance, atol=tolerance / 10, check_device=False)


@devices
@pytest.mark.parametrize("heads", [1, 2])
@pytest.mark.parametrize("coverage", [False, True])
@pytest.mark.parametrize("pointer", [False, True])
def test_losses_gradients_and_summaries_are_the_plain_paths(device, heads, coverage, pointer):
    plain, fast = twins(device, heads=heads, coverage=coverage, pointer=pointer)
    # cuDNN's LSTM rounds more, and has a backward pass only in train().
    with torch.backends.cudnn.flags(enabled=False):
        for seed in range(2):
            agree(plain, fast, seed)
        source = ragged_batch().source
        found = [best_summaries(model, source.to(model.v.device), RULES) for model in (plain, fast)]
    assert [h.ids for h in found[0]] == [h.ids for h in found[1]]


@pytest.mark.parametrize("coverage", [False, True])
def test_no_tensor_with_every_pair_is_made_or_kept(coverage):
    class Largest(TorchDispatchMode):
        size = 0

        def __torch_dispatch__(self, function, types, arguments=(), options=None):
            result = function(*arguments, **options or {})
            self.size = max(self.size, result.numel() if torch.is_tensor(result) else 0)
            return result

    def sizes(model):
        kept = {}

        def keep(tensor):
            kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes() // 4
            return tensor

        with Largest() as largest, torch.autograd.graph.saved_tensors_hooks(keep, lambda x: x):
            compute_loss(model, ragged_batch(lengths=[(40, 49)] * 2), LOSSES)["loss"].backward()
        return max(largest.size, sum(kept.values()))

    plain, fast = twins(coverage=coverage, attention_size=256)
    fast(ragged_batch())  # The comparison with the plain code is over after this.
    assert sizes(fast) < 2 * 50 * 40 * 256 / 2 < sizes(plain)


@pytest.mark.parametrize("coverage", [False, True])
@pytest.mark.parametrize("lengths", [[(2, 0), (1, 0)], [(9, 8)], [(1, 1), (1, 0), (1, 0)]])
def test_a_batch_with_an_axis_of_size_one(lengths, coverage):
    batch = ragged_batch(lengths=lengths)
    found = []
    for model in twins(heads=2, coverage=coverage):
        loss = compute_loss(model, batch, LOSSES)["loss"]
        found.append([loss, gradients(model, loss), validate(model, [batch], LOSSES)])
    torch.testing.assert_close(*found, rtol=2e-3, atol=2e-4)


@devices
@pytest.mark.parametrize("coverage_in_score", [False, True])
def test_a_loss_may_run_the_model_several_times(device, coverage_in_score):
    found = []
    for model in twins(device, heads=2, coverage_in_score=coverage_in_score):
        batches = [ragged_batch(seed=seed).to(model.v.device) for seed in range(3)]
        with torch.backends.cudnn.flags(enabled=False):
            attention = model(batches[0]).attention
            losses = [compute_loss(model, batch, LOSSES)["loss"] for batch in batches]
            losses[2].backward(retain_graph=True)
            sum(losses).backward()
        found.append([attention, model.v.grad, model.to_keys.weight.grad])
    torch.testing.assert_close(*found, rtol=2e-3, atol=1e-3, check_device=False)


@pytest.mark.skipif(not usable("cuda:1"), reason="needs two working cuda devices")
def test_both_cards_in_one_process():
    with torch.backends.cudnn.flags(enabled=False):
        for device in ("cuda:1", "cuda:0"):
            plain, fast = twins(device)
            for seed in range(2):
                agree(plain, fast, seed)


@needs_cuda
def test_a_run_trains_resumes_and_decodes_on_a_card(tmp_path, small_data):
    settings = TINY | {"preset": "toy", "device": "cuda", "heads": 2, "pointer_dropout": 0.2}
    model = pgtutor.train(tmp_path, small_data, **settings)
    assert pgtutor.train(tmp_path, small_data, **settings).history == model.history
    assert model.model.v.is_cuda and pgtutor.evaluate(small_data, model)["n"] == 20


def test_the_gpu_preset_is_the_papers_model_and_examples():
    gpu, paper = (PRESETS[name].updated(initialisation="paper") for name in ("gpu", "paper"))
    assert gpu.model == paper.model
    assert len({c.training.steps * c.training.batch_size for c in (gpu, paper)}) == 1


def test_running_out_of_memory_says_what_to_change(tmp_path, small_data, finished_run):
    def too_large(*arguments):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB")

    mechanisms = TUNED.replace(context_vectors=too_large)
    with pytest.raises(UserError, match="ran out of memory.*batch_size"):
        pgtutor.train(tmp_path, small_data, preset="toy", mechanisms=mechanisms)
    with pytest.raises(UserError, match="ran out of memory.*--beam"):
        pgtutor.evaluate(small_data, pgtutor.load(finished_run).with_mechanisms(mechanisms))
