"""The GPU's model. All that does not need a card is tested on the CPU, or on the meta device."""

import pytest
import torch
from helpers import VOCABULARY, best_summaries, gradients, ragged_batch, small_model
from torch.utils._python_dispatch import TorchDispatchMode

import pgtutor
from pgtutor import UserError
from pgtutor.batches import Batch
from pgtutor.config import Config, DecodingConfig, TrainingConfig
from pgtutor.fast import dispatch
from pgtutor.fast.cuda_model import CudaModel
from pgtutor.fast.dispatch import accelerate
from pgtutor.mechanisms import PLAIN, TUNED
from pgtutor.support.devices import usable
from pgtutor.trainer import compute_loss, validate
from pgtutor.training.data import TrainingData
from pgtutor.training.phases import phases_of
from pgtutor.training.presets import PRESETS

LOSSES = TrainingConfig(pointing_loss="word-prior", pointing_weight=3.0)
RULES = DecodingConfig(min_length=3, max_length=8)
LONG = ((13, 19), (1, 8), (35, 2), (9, 27))
needs_cuda = pytest.mark.skipif(not usable("cuda"), reason="needs a working cuda device")
devices = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])


def twins(device="cpu", **settings):
    plain = small_model(PLAIN, max_source=40, **settings)
    fast = CudaModel(plain.config, VOCABULARY).eval()
    fast.load_state_dict(plain.state_dict())
    return plain, fast.to(device)


def agree(plain, fast, seed=0, tolerance=2e-3):
    batch = ragged_batch(lengths=LONG, seed=seed)
    losses = [compute_loss(m, batch.to(m.v.device), LOSSES)["loss"] for m in (plain, fast)]
    found = [[loss, gradients(m, loss)] for m, loss in zip((plain, fast), losses, strict=True)]
    torch.testing.assert_close(*found, rtol=tolerance, atol=tolerance / 10, check_device=False)


@devices
@pytest.mark.parametrize("heads", [1, 2])
@pytest.mark.parametrize("coverage", [False, True])
@pytest.mark.parametrize("pointer", [False, True])
def test_losses_gradients_and_summaries_are_the_plain_paths(device, heads, coverage, pointer):
    plain, fast = twins(device, heads=heads, coverage=coverage, pointer=pointer)
    with torch.backends.cudnn.flags(
        enabled=False
    ):  # Its LSTM rounds more, and trains only in train().
        for seed in range(2):
            agree(plain, fast, seed)
        source = ragged_batch().source
        found = [best_summaries(model, source.to(model.v.device), RULES) for model in (plain, fast)]
    assert [h.ids for h in found[0]] == [h.ids for h in found[1]]


@devices
def test_bfloat16_is_near_float32(device):
    plain, fast = twins(device, heads=2, spread=0.3)
    fast.bfloat16_training = True
    batch = ragged_batch(lengths=LONG)
    half = compute_loss(fast.train(), batch.to(fast.v.device), LOSSES)["loss"]
    full = compute_loss(plain, batch, LOSSES)["loss"].item()
    assert half.item() == pytest.approx(full, rel=0.02) and half.item() != full
    assert all(gradient.isfinite().all() for gradient in gradients(fast, half).values())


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
    assert sizes(fast) < 2 * 50 * 40 * 256 / 2 < sizes(plain)


class OneBatch(TrainingData):
    def __init__(self):
        self.earlier_steps = 0

    def batch(self, phase, step, device) -> Batch:
        batch = ragged_batch(lengths=((5, 3), (3, 2)))
        return Batch(*(x.to(device, non_blocking=True) for x in vars(batch).values()))


def everything_on():
    sizes = {"embedding_size": 6, "hidden_size": 10, "attention_size": 12, "max_source": 8}
    late = {"pointing_loss": "word-prior", "pointing_weight": 3.0, "scheduled_sampling": 0.5}
    config = Config().updated(**sizes, **late, heads=2, pointer_dropout=0.2, hard_switch=True)
    return config, phases_of(config)


def test_a_step_never_reads_a_value():
    """The meta device has none, so anything that would make a GPU's host wait raises there."""
    config, phases = everything_on()
    model = CudaModel(config.model, VOCABULARY).to("meta")
    for phase in phases:
        model.config = phase.model
        (measures,) = phase.train(model, phase.new_optimizer(model), OneBatch(), phase.steps[-1])
        assert measures["loss"].is_meta
    with pytest.raises((RuntimeError, NotImplementedError)):
        compute_loss(small_model(PLAIN).to("meta"), ragged_batch().to(model.v.device), LOSSES)


@needs_cuda
def test_a_step_never_waits_for_the_card():
    config, (_, phase) = everything_on()
    model = CudaModel(config.model, VOCABULARY).cuda()
    given = model, phase.new_optimizer(model), OneBatch(), phase.steps[-1]
    next(phase.train(*given))
    torch.cuda.set_sync_debug_mode("error")
    try:
        measures = next(phase.train(*given))
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert measures["loss"].isfinite()


@pytest.mark.parametrize("coverage", [False, True])
@pytest.mark.parametrize("lengths", [[(2, 0), (1, 0)], [(9, 8)], [(1, 1), (1, 0), (1, 0)]])
def test_a_batch_with_an_axis_of_size_one(lengths, coverage):
    batch = ragged_batch(lengths=lengths)
    found = []
    for model in twins(heads=2, coverage=coverage):
        loss = compute_loss(model, batch, LOSSES)["loss"]
        found.append([loss, gradients(model, loss), validate(model, [batch], LOSSES)])
    torch.testing.assert_close(*found, rtol=2e-3, atol=2e-4)


def test_it_passes_the_check_that_lets_it_stand_in(warnings):
    fast = twins(heads=2)[1]
    assert dispatch._gradients_agree.__wrapped__(CudaModel, fast.config, fast.v.device, ())
    assert not warnings()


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
def test_the_fast_path_is_chosen_on_a_card_unless_a_function_is_replaced():
    model = twins()[0].cuda()
    model.mechanisms = TUNED
    assert isinstance(accelerate(model), CudaModel)
    model.mechanisms = TUNED.replace(next_coverage=lambda coverage, attention: coverage)
    assert accelerate(model) is model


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
