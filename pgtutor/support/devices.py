"""Choosing where the model runs, and on how many threads."""

import platform
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter

import torch

from pgtutor import UserError


def choose_device(name: str | None) -> torch.device:
    """A CUDA card if there is one, else the CPU. Apple's MPS is used only when asked for."""
    if name in (None, "auto"):
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    kind, _, number = str(name).partition(":")
    present = {"cpu": 1, "cuda": torch.cuda.device_count(), "mps": torch.mps.device_count()}
    if kind not in present or not (number or "0").isdecimal():
        raise UserError(f"There is no device '{name}'. Choose cpu, cuda, cuda:N or mps.")
    if 0 < present[kind] <= int(number or 0):
        raise UserError(
            f"There is no {name} device: this machine has {present[kind]}, counted from 0. "
            "Choose a lower number, or start fewer processes."
        )
    if not present[kind]:
        raise UserError(f"This torch finds no {name} device on this machine. Use --device cpu.")
    return torch.device(kind, int(number)) if number else torch.device(kind)


def machine(device: torch.device | None = None) -> str:
    """The hardware in words, to stand beside a measurement."""
    if device is not None and device.type == "cuda":
        return f"{torch.cuda.get_device_name(device)}, torch {torch.__version__}"
    cpu, info = platform.processor() or platform.machine(), Path("/proc/cpuinfo")
    if info.exists() and "model name" in (text := info.read_text()):
        cpu = text.split("model name")[1].splitlines()[0].strip("\t: ")
    features, threads = torch.backends.cpu.get_cpu_capability(), torch.get_num_threads()
    return f"{cpu} ({features}), {threads} thread{'s' * (threads > 1)}, torch {torch.__version__}"


def clock(device: torch.device) -> float:
    """Seconds, read once the device has done all that it was given."""
    if device.type != "cpu":
        torch.accelerator.synchronize(device)
    return perf_counter()


@contextmanager
def using_threads(threads: int | None) -> Iterator[None]:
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


@contextmanager
def naming_memory(advice: str) -> Iterator[None]:
    """Turn each device's way of running out of memory into a message that says what to change."""
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        said = "out of memory" in str(error) or "can't allocate memory" in str(error)
        if not (said or isinstance(error, torch.OutOfMemoryError | MemoryError)):
            raise
        raise UserError(
            f"The device ran out of memory. Stop other jobs on it, or {advice}."
        ) from error
