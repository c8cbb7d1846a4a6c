"""Choosing where the model runs, and on how many threads."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from pgtutor.errors import UserError


def choose_device(name: str | None) -> torch.device:
    """A CUDA card if there is one, else the CPU. Apple's MPS is used only when asked for."""
    if name in (None, "auto"):
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    kind, _, number = str(name).partition(":")
    present = {"cpu": 1, "cuda": torch.cuda.device_count(), "mps": torch.mps.device_count()}
    if kind not in present or not (number or "0").isdecimal():
        raise UserError(f"There is no device '{name}'. Choose cpu, cuda, cuda:N or mps.")
    if int(number or 0) >= present[kind]:
        raise UserError(f"This torch finds no {name} device on this machine. Use --device cpu.")
    return torch.device(kind, int(number)) if number else torch.device(kind)


@contextmanager
def using_threads(threads: int | None) -> Iterator[None]:
    if threads is not None and threads < 1:
        raise UserError(f"--threads must be at least 1, not {threads}.")
    before = torch.get_num_threads()
    torch.set_num_threads(threads or before)
    try:
        yield
    finally:
        torch.set_num_threads(before)
