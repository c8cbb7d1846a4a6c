"""Choosing a device. The cards here are fakes, so every test runs on any machine."""

from unittest.mock import MagicMock

import pytest
import torch
from helpers import usable

import pgtutor
from pgtutor import UserError
from pgtutor.support import devices
from pgtutor.support.devices import choose_device
from pgtutor_cli import doctor

CPU, CUDA = torch.device("cpu"), torch.device("cuda")
FAULTS = {
    "was not built for the GTX 1080": "CUDA error: no kernel image is available for execution\n...",
    "driver on your system is too old": "The NVIDIA driver on your system is too old.\nPlease ...",
}


@pytest.fixture
def computing(monkeypatch):
    """Two CUDA cards and an MPS device. Give this a `side_effect` to break them."""
    monkeypatch.delenv("PGTUTOR_DEVICE", raising=False)
    monkeypatch.delenv("LOCAL_RANK", raising=False)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.mps, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda device: "GTX 1080")
    monkeypatch.setattr(devices, "_compute_on", computing := MagicMock())
    devices._fault.cache_clear()
    yield computing
    devices._fault.cache_clear()


def test_a_working_card_is_chosen_and_tried_only_once(computing, warnings):
    assert [choose_device(name) for name in (None, "auto", "cuda", "cpu")] == [CUDA] * 3 + [CPU]
    assert usable("cuda") and computing.call_count == 1 and not warnings()
    assert choose_device("cuda:1") == computing.call_args.args[0] == torch.device("cuda:1")


def test_without_a_card_the_cpu_is_chosen_silently(computing, monkeypatch, warnings):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    assert choose_device(None) == CPU and not warnings()
    assert usable("cpu") and not usable("cuda") and not computing.called


@pytest.mark.parametrize("cause", FAULTS)
def test_a_card_that_cannot_compute(computing, warnings, cause):
    computing.side_effect = RuntimeError(FAULTS[cause])
    assert choose_device(None) == choose_device(None) == CPU
    assert warnings().count(cause) == 1 and "\n" not in warnings()
    with pytest.raises(UserError, match=f"{cause}.*--device cpu"):
        choose_device("cuda")
    assert not usable("cuda")


def test_a_full_card_is_reported_and_tried_again(computing):
    computing.side_effect = [RuntimeError("CUDA error: out of memory"), None]
    with pytest.raises(UserError, match="ran out of memory"):
        choose_device(None)
    assert choose_device(None) == CUDA


def test_mps_that_is_only_reported_is_not_usable(computing):
    computing.side_effect = RuntimeError("MPS backend out of memory (MPS allocated: 0 bytes)")
    assert not usable("mps")


def test_under_torchrun_a_process_tries_its_own_card(computing, monkeypatch):
    monkeypatch.setenv("LOCAL_RANK", "1")
    assert choose_device(None) == CUDA
    computing.assert_called_once_with(torch.device("cuda:1"))


def test_trying_a_device_draws_no_random_number():
    before = torch.get_rng_state()
    devices._compute_on(CPU)
    assert torch.equal(torch.get_rng_state(), before)


def test_the_environment_variable_applies_when_no_device_is_given(computing, monkeypatch):
    monkeypatch.setenv("PGTUTOR_DEVICE", "cpu")
    assert choose_device(None) == CPU and not computing.called
    assert choose_device("cuda") == choose_device("auto") == CUDA and usable("cuda")
    monkeypatch.setenv("PGTUTOR_DEVICE", "")
    assert choose_device(None) == CUDA
    monkeypatch.setenv("PGTUTOR_DEVICE", "gpu")
    with pytest.raises(UserError, match=r"PGTUTOR_DEVICE is set to 'gpu'\. There is no device"):
        choose_device(None)


@pytest.mark.parametrize(
    "driver, built, error, line",
    [
        (None, False, None, "JupyterLab: "),
        ("nvidia-smi", False, None, "NVIDIA card: not used, because this torch was built without"),
        ("nvidia-smi", True, RuntimeError("Old driver"), "cannot be used (Old driver)"),
        ("nvidia-smi", True, None, "NVIDIA card: it works"),
    ],
)
def test_doctor_says_why_a_card_is_not_used(computing, monkeypatch, driver, built, error, line):
    computing.side_effect = error
    monkeypatch.setattr(doctor.shutil, "which", lambda name: driver)
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: built)
    findings = doctor.findings(CPU)
    next(findings)
    fine, said = next(findings)
    assert fine and line in said


def test_a_loaded_model_is_evaluated_on_the_device_that_is_asked_for(small_data, monkeypatch):
    model = pgtutor.load("newswire-base")
    with pytest.raises(UserError, match="no device 'tpu'"):
        pgtutor.evaluate(small_data, model, device="tpu")
    monkeypatch.setattr("pgtutor.summarizer.choose_device", torch.device)
    moved = model.to("meta")
    assert (moved.model.v.device.type, model.model.v.device.type) == ("meta", "cpu")
    assert moved.model.mechanisms is model.model.mechanisms
