"""Choosing where the model runs, and on how many threads."""

import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from time import perf_counter

import torch

from pgtutor import UserError
from pgtutor.support.progress import warn_once


def choose_device(name: str | None) -> torch.device:
    """The named device, or else that in PGTUTOR_DEVICE, or else a working CUDA card or the CPU.

    Apple's MPS is used only when asked for.
    """
    preferred = os.environ.get("PGTUTOR_DEVICE")
    if name is None and preferred:
        try:
            return choose_device(preferred)
        except UserError as error:
            raise UserError(f"PGTUTOR_DEVICE is set to '{preferred}'. {error}") from error
    if name in (None, "auto"):
        if not torch.cuda.device_count():
            return torch.device("cpu")
        fault = _fault(torch.device("cuda"))
        if fault:
            warn_once(f"The CUDA card cannot be used ({fault}), so the CPU is used.")
        return torch.device("cpu" if fault else "cuda")
    device = _present_device(str(name))
    fault = None if device.type == "cpu" else _fault(device)
    if fault:
        raise UserError(f"The {name} device cannot be used ({fault}). Use --device cpu.")
    return device


def _present_device(name: str) -> torch.device:
    kind, _, number = name.partition(":")
    if kind not in ("cpu", "cuda", "mps") or not (number or "0").isdecimal():
        raise UserError(f"There is no device '{name}'. Choose cpu, cuda, cuda:N or mps.")
    present = getattr(torch, kind).device_count()
    if not present:
        raise UserError(f"This torch finds no {name} device on this machine. Use --device cpu.")
    if present <= int(number or 0):
        raise UserError(
            f"There is no {name} device: this machine has {present}, counted from 0. "
            "Choose a lower number, or start fewer processes."
        )
    return torch.device(kind, int(number)) if number else torch.device(kind)


@cache
def _fault(device: torch.device) -> str | None:
    """Why the device cannot compute, or None. Torch also lists devices that it cannot use."""
    rank = os.environ.get("LOCAL_RANK", "")
    if device == torch.device("cuda") and rank.isdecimal():
        # Under torchrun each process tries its own card, or all would take memory on the first.
        device = torch.device("cuda", int(rank) % torch.cuda.device_count())
    with naming_memory("use --device cpu"):
        try:
            _compute_on(device)
        except Exception as error:
            if is_out_of_memory(error):
                raise
            if "no kernel image" in str(error):
                card = torch.cuda.get_device_name(device)
                return f"torch {torch.__version__} was not built for the {card}"
            first_line = str(error).strip().partition("\n")[0]  # Torch's messages are long.
            return first_line.rstrip(".") or type(error).__name__
    return None


def _compute_on(device: torch.device) -> None:
    """Run an LSTM, which needs cuDNN too. Its weights are not drawn, so no seed is disturbed."""
    lstm = torch.nn.LSTM(2, 2, device="meta").to_empty(device=device)
    lstm(torch.ones(2, 2, 2, device=device))[0].sum().item()


def machine(device: torch.device | None = None) -> str:
    """The hardware in words, to stand beside a measurement."""
    if device is not None and device.type == "cuda":
        return f"{torch.cuda.get_device_name(device)}, torch {torch.__version__}"
    cpu, info = platform.processor() or platform.machine(), Path("/proc/cpuinfo")
    text = info.read_text() if info.exists() else ""
    if "model name" in text:
        cpu = text.split("model name")[1].splitlines()[0].strip("\t: ")
    features, threads = torch.backends.cpu.get_cpu_capability(), torch.get_num_threads()
    noun = "threads" if threads > 1 else "thread"
    return f"{cpu} ({features}), {threads} {noun}, torch {torch.__version__}"


def clock(device: torch.device) -> float:
    """Seconds, read once the device has done all that it was given."""
    if device.type != "cpu":
        torch.accelerator.synchronize(device)
    return perf_counter()


@contextmanager
def using_threads(threads: int | None) -> Iterator[None]:
    """Let torch use this many threads for a while. None changes nothing."""
    if threads is not None and threads < 1:
        raise UserError(f"--threads must be at least 1, not {threads}.")
    if threads is not None and threads > 1024:
        raise UserError(f"--threads must be at most 1024, not {threads}.")
    before = torch.get_num_threads()
    torch.set_num_threads(threads or before)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def is_out_of_memory(error: BaseException | None) -> bool:
    """Whether memory ran out. Another error may have been raised in handling that."""
    if error is None:
        return False
    signs = "out of memory", "can't allocate memory", "_ALLOC_FAILED"
    said = isinstance(error, RuntimeError) and any(sign in str(error) for sign in signs)
    is_kind = isinstance(error, torch.OutOfMemoryError | MemoryError)
    return said or is_kind or is_out_of_memory(error.__context__)


@contextmanager
def naming_memory(advice: str) -> Iterator[None]:
    """Turn each device's way of running out of memory into a message that says what to change."""
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        raise UserError(
            f"The device ran out of memory. Stop other jobs on it, or {advice}."
        ) from error
