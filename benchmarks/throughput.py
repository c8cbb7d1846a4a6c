"""Examples a second of a preset's two phases, on any device, in one process or in several.

python benchmarks/throughput.py PRESET [--data SOURCE] [--device cuda] [--steps N]
torchrun --standalone --nproc-per-node 2 benchmarks/throughput.py PRESET
"""

import argparse
import json
import shutil
from time import perf_counter
from typing import Any

import pgtutor
from pgtutor import resources
from pgtutor.support.devices import machine
from pgtutor.training.distributed import rank, world_size
from pgtutor.training.presets import PRESETS

RUN = resources.cache_folder() / "throughput"  # Every process must be given the same folder.


def throughput(preset: str, data: str, device: str, steps: int) -> dict[str, Any]:
    """Each phase's rate is taken from the second half of its steps, so compiling is left out."""
    times = {}

    def watch(history: list[dict[str, Any]]) -> None:
        times[history[-1]["step"]] = perf_counter()

    settings: dict[str, Any] = {"steps": 2 * steps, "late_steps": steps, "curriculum": False}
    settings |= {"log_every": 1, "save_every": 10**6, "validate_every": 10**6}
    model = pgtutor.train(RUN, data, preset=preset, device=device, watch=watch, **settings)

    def steps_a_second(start: int) -> float:
        first, last = start + steps // 2, start + steps - 1  # The phase's last step validates.
        return (last - first) / (times[last] - times[first])

    training = model.config.training
    return {
        "machine": machine(model.model.v.device),
        "processes": world_size(),
        "base_examples_a_second": training.batch_size * steps_a_second(0),
        "late_examples_a_second": training.late_batch_size * steps_a_second(steps),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("preset", choices=list(PRESETS))
    parser.add_argument("--data", default="cnn_dailymail", metavar="SOURCE")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--steps", type=int, default=200, help="of each phase, and at least 4")
    if rank() == 0:
        shutil.rmtree(RUN, ignore_errors=True)
    results = throughput(**vars(parser.parse_args()))
    if rank() == 0:
        print(json.dumps(results, indent=2))
