"""Examples a second of whole training runs: on any device, in one process or in several."""

import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter
from typing import Any

import torch

import pgtutor
from pgtutor.support.devices import choose_device, machine
from pgtutor.training.presets import PRESETS

LOG_EVERY, PAPERS_EXAMPLES = 10, 3_776_000


def throughput(source: str, preset: str, device: str, processes: int, steps: int) -> dict[str, Any]:
    """Each phase's rate is taken from its last lines of metrics, so compiling is left out."""
    training = PRESETS[preset].training
    if steps < 4 * LOG_EVERY:
        raise pgtutor.UserError(f"--steps must be at least {4 * LOG_EVERY}.")
    with tempfile.TemporaryDirectory() as scratch:
        launcher = ["-m", "torch.distributed.run", "--standalone", f"--nproc-per-node={processes}"]
        command = [sys.executable, *launcher * (processes > 1), __file__]
        subprocess.run([*command, scratch, source, preset, device, str(steps)], check=True)
        times = dict(line.split() for line in Path(scratch, "times").read_text().splitlines())

    def rate(first: int, batch_size: int) -> float:
        logged = [n for n in map(int, times) if first + steps // 2 <= n < first + steps]
        seconds = float(times[str(logged[-1])]) - float(times[str(logged[0])])
        return batch_size * (logged[-1] - logged[0]) / seconds

    base, late = rate(0, training.batch_size), rate(steps, training.late_batch_size)
    late_share = training.late_steps / training.steps
    return {
        "machine": machine(choose_device(device)),
        "preset": preset,
        "processes": processes,
        "base_examples_a_second": base,
        "late_examples_a_second": late,
        "minutes_for_the_papers_examples": PAPERS_EXAMPLES
        / 60
        * ((1 - late_share) / base + late_share / late),
    }


def _run(scratch: str, source: str, preset: str, device: str, steps: str) -> None:
    def watch(history: list[dict[str, Any]]) -> None:
        if not torch.distributed.is_initialized() or torch.distributed.get_rank() == 0:
            with Path(scratch, "times").open("a") as times:
                print(history[-1]["step"], perf_counter(), file=times)

    settings: dict[str, Any] = {
        "steps": 2 * int(steps),
        "late_steps": int(steps),
        "curriculum": False,
    }
    settings |= {"log_every": LOG_EVERY, "save_every": 10**6, "validate_every": 10**6}
    pgtutor.train(
        Path(scratch, "run"), source, preset=preset, device=device, watch=watch, **settings
    )


if __name__ == "__main__":
    _run(*sys.argv[1:])
