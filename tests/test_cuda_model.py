"""The GPU's model. All that does not need a card is tested on the CPU, or on the meta device."""

from collections import Counter
from contextlib import nullcontext
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
import torch
from helpers import VOCABULARY, best_summaries, gradients, ragged_batch, small_model
from torch.utils._python_dispatch import TorchDispatchMode

import pgtutor
from pgtutor import UserError
from pgtutor.batches import Batch
from pgtutor.config import Config, DecodingConfig, TrainingConfig
from pgtutor.extensions.scheduled_sampling import predictions
from pgtutor.fast import dispatch, fusing, graphs
from pgtutor.fast.cuda_model import CudaModel
from pgtutor.fast.dispatch import accelerate
from pgtutor.mechanisms import PLAIN, TUNED
from pgtutor.support.devices import naming_memory, usable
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
        for seed in range(2):  # A graph is recorded by the first, and replayed by the second.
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


@pytest.fixture
def compiler(monkeypatch, warnings):
    """Compile on the CPU as on a card, with a back end that only counts. No graph is recorded."""
    real, fake = torch.compile, SimpleNamespace(counts=Counter(), error=None)

    def compile_(function, **options):
        def backend(graph, inputs):
            fake.counts[function.__name__] += 1
            if fake.error:
                raise fake.error
            return graph.forward

        return real(function, backend=backend, **options)

    monkeypatch.setattr(torch, "compile", compile_)
    monkeypatch.setattr(fusing, "may_compile", lambda tensor: True)
    monkeypatch.setattr(fusing, "_compiler_failed", False)
    monkeypatch.setattr(graphs, "_capture_failed", True)
    fusing._compiled.cache_clear()
    # With a limit of 1, any recompilation hits it. That is a failure of the compiler, with a note.
    with torch._dynamo.config.patch(cache_size_limit=1):
        yield fake
    fusing._compiled.cache_clear()
    torch._dynamo.reset()


def batch_of(size, src, tgt):
    return ragged_batch(lengths=[(src, tgt - 1), *[(max(src // 2, 1), 0)] * (size - 1)])


# batch, src and tgt. At first they equal each other and a head's width. Later some are 1.
SHAPES = [(6, 6, 6), (6, 10, 17), (6, 20, 8), (5, 40, 26), (2, 2, 1), (1, 9, 9), (3, 1, 2)]


@pytest.mark.parametrize("heads", [1, 2])
def test_training_compiles_only_in_the_first_step_of_a_phase(compiler, warnings, heads):
    expected = Counter(["_log_total", "_d_logits", "_mixture"])
    for coverage in (False, True):
        plain, fast = twins(heads=heads, coverage=coverage)
        fast.bfloat16_training = True
        expected.update(["_scores", "_d_v", "_d_keys", "_d_queries"])
        expected.update(["_d_coverage", "_d_w_c"] * coverage)
        for shape in SHAPES:
            batch = batch_of(*shape)
            predictions(fast.eval(), batch)  # as scheduled sampling does
            compute_loss(fast.train(), batch, LOSSES)["loss"].backward()
            assert compiler.counts == expected, shape
            found = [validate(model, [batch], LOSSES) for model in (plain, fast)]
            assert found[1] == pytest.approx(found[0], rel=1e-3, abs=1e-4)
    assert compiler.counts == expected and not warnings()


@pytest.mark.parametrize("heads, coverage", [(1, False), (2, True)])
def test_decoding_compiles_only_in_its_first_two_steps(compiler, warnings, heads, coverage):
    plain, fast = twins(heads=heads, coverage=coverage)
    for size, src in [(4, 4), (12, 12), (7, 35), (2, 2), (1, 9), (3, 1)]:
        source = ragged_batch(lengths=[(max(src - row, 1), 1) for row in range(size)]).source
        found = [best_summaries(model, source, RULES) for model in (plain, fast)]
        assert [h.ids for h in found[0]] == [h.ids for h in found[1]]
        assert compiler.counts == {"attend": 2, "_mixture": 1}  # The first beam is one wide.
    assert not warnings()


def test_the_small_check_and_the_model_each_have_their_own_kernels(compiler, warnings):
    plain, fast = twins(heads=2, attention_size=16)
    assert dispatch._gradients_agree.__wrapped__(CudaModel, fast.config, fast.v.device, ())
    for seed in range(2):
        agree(plain, fast, seed)
    assert set(compiler.counts.values()) == {2} and not warnings()


@pytest.mark.parametrize("in_backward", [False, True])
def test_a_failing_compiler_costs_one_note(compiler, warnings, in_backward):
    plain, fast = twins()
    if in_backward:
        compute_loss(fast, ragged_batch(), LOSSES)
    compiler.error = RuntimeError("Failed to find C compiler.\nMany more lines")
    before = compiler.counts.total()
    for seed in range(2):
        agree(plain, fast, seed)
    assert compiler.counts.total() == before + 1
    assert warnings() == (
        "Compiling for the GPU failed (Failed to find C compiler), so slower, uncompiled code runs."
    )


def test_running_out_of_memory_is_not_blamed_on_the_compiler(compiler, warnings):
    compiler.error, fast = torch.OutOfMemoryError("Tried to allocate 2 GiB"), twins()[1]
    with pytest.raises(UserError, match="ran out of memory"), naming_memory("wait"):
        dispatch._gradients_agree.__wrapped__(CudaModel, fast.config, fast.v.device, ())
    assert not warnings() and not fusing._compiler_failed


def fake_graph(function, samples):
    """Like a CUDA graph, it has one set of inputs, outputs and gradients for all of its calls."""
    wanted = [x for x in samples if x.requires_grad]
    outputs = [x.detach() for x in function(*samples)]
    found = [torch.empty_like(x) for x in samples]

    class Graphed(torch.autograd.Function):
        @staticmethod
        def forward(ctx, *inputs):
            for static, new in zip(samples, inputs, strict=True):
                static.data.copy_(new)
            for static, new in zip(outputs, function(*samples), strict=True):
                static.data.copy_(new)
            return tuple(x.detach() for x in outputs)

        @staticmethod
        def backward(ctx, *given):
            with torch.enable_grad():
                new = iter(torch.autograd.grad(function(*samples), wanted, given))
            pairs = zip(found, samples, strict=True)
            return tuple(x.data.copy_(next(new)) if s.requires_grad else None for x, s in pairs)

    return Graphed.apply


@pytest.fixture
def recorder(monkeypatch):
    """Record fake graphs on the CPU, and compile nothing."""
    recorder = MagicMock(side_effect=fake_graph)
    monkeypatch.setattr(torch.cuda, "make_graphed_callables", recorder)
    monkeypatch.setattr(fusing, "may_compile", lambda tensor: True)
    monkeypatch.setattr(fusing, "_compiler_failed", True)
    monkeypatch.setattr(graphs, "_recording_on", lambda device: nullcontext())
    monkeypatch.setattr(graphs, "_capture_failed", False)
    monkeypatch.setattr(graphs, "_graphs", {})
    return recorder


@devices
@pytest.mark.parametrize("coverage_in_score", [False, True])
def test_a_graph_replayed_twice_gives_nothing_stale(request, device, coverage_in_score):
    recorder = request.getfixturevalue("recorder") if device == "cpu" else None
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
    assert recorder is None or recorder.call_count == 1


def test_a_failing_capture_costs_one_note(recorder, warnings):
    plain, fast = twins()
    agree(plain, fast)
    recorder.side_effect = RuntimeError("operation not permitted when stream is capturing")
    for _ in range(2):
        compute_loss(fast, ragged_batch(), LOSSES)["loss"].backward()
    agree(plain, fast)
    assert recorder.call_count == 2 and warnings().count("operation not permitted") == 1


def test_running_out_of_memory_is_not_blamed_on_the_graph(recorder, warnings):
    recorder.side_effect = RuntimeError("operation failed due to a previous error during capture")
    recorder.side_effect.__context__ = torch.OutOfMemoryError()
    with pytest.raises(UserError, match="ran out of memory"), naming_memory("wait"):
        compute_loss(twins()[1], ragged_batch(), LOSSES)
    assert not warnings() and not graphs._capture_failed


def test_a_graph_is_recorded_on_its_own_card_and_a_failure_is_cleaned_up(monkeypatch):
    fake, second = MagicMock(), torch.device("cuda:1")
    before = fake.graph.default_capture_stream
    monkeypatch.setattr(graphs, "torch", SimpleNamespace(cuda=fake))
    with pytest.raises(RuntimeError), graphs._recording_on(second):
        fake.device.assert_called_once_with(second)
        fake.Stream.assert_called_once_with(second)
        assert fake.graph.default_capture_stream is fake.Stream.return_value
        raise RuntimeError
    assert fake.graph.default_capture_stream is before
    fake.default_generators[1].graphsafe_set_state.assert_called_once()


def test_each_card_is_asked_whether_it_can_compile(monkeypatch):
    monkeypatch.delenv("PGTUTOR_COMPILE", raising=False)
    monkeypatch.setattr(fusing, "find_spec", lambda name: True)
    monkeypatch.setattr(fusing, "_has_triton", fusing._has_triton.__wrapped__)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda card: (6 + card.index, 0))
    tensors = [SimpleNamespace(is_cuda=True, device=torch.device("cuda", n)) for n in range(2)]
    assert [fusing.may_compile(tensor) for tensor in tensors] == [False, True]


@pytest.mark.skipif(not usable("cuda:1"), reason="needs two working cuda devices")
def test_both_cards_in_one_process():
    with torch.backends.cudnn.flags(enabled=False):
        for device in ("cuda:1", "cuda:0"):
            plain, fast = twins(device)
            for seed in range(2):
                agree(plain, fast, seed)
    assert not graphs._capture_failed and not fusing._compiler_failed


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
