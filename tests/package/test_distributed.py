"""Two processes under torchrun, on the CPU and the loopback interface."""

import os
import socket
import subprocess
import sys

import psutil
import pytest
import torch
from helpers import TINY, as_flags, wait_until

import pgtutor

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs gloo on Linux's loopback")
# 200 articles in batches of 9 leave a last batch of 2, and batches of 199 one of a single article.
SETTINGS = TINY | {
    "dropout": 0.0,
    "heads": 2,
    "pointer_dropout": 0.4,
    "pointing_loss": "word-prior",
}
SETTINGS |= {"steps": 32, "late_steps": 2, "batch_size": 9, "late_batch_size": 199}


def torchrun(out, data, settings, *flags):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    train = [
        "-m",
        "pgtutor",
        "train",
        "--out",
        out,
        "--data",
        data,
        "--preset",
        "toy",
        "--device",
        "cpu",
    ]
    command = [
        sys.executable,
        *launcher,
        f"--master-port={port}",
        *train,
        *flags,
        *as_flags(settings),
    ]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    return subprocess.Popen(
        list(map(str, command)), env=environment, stdout=subprocess.PIPE, text=True
    )


def assert_same_run(one, other):
    torch.testing.assert_close(
        one.model.state_dict(), other.model.state_dict(), atol=2e-4, rtol=1e-3
    )
    for key in ("step", "loss", "p_gen_used"):
        ours, theirs = ([line[key] for line in run.history] for run in (one, other))
        assert ours == pytest.approx(theirs, rel=1e-3)


def test_two_processes_agree_with_one(tmp_path, small_data):
    alone = pgtutor.train(tmp_path / "one", small_data, preset="toy", device="cpu", **SETTINGS)
    with torchrun(tmp_path / "two", small_data, SETTINGS) as process:
        assert process.communicate()[0] == f"{tmp_path / 'two'}\n" and process.returncode == 0
    assert_same_run(alone, pgtutor.load(tmp_path / "two"))
    assert (
        alone.history[-1]["coverage"] > 0
        and alone.history[0]["p_gen_used"] > alone.history[0]["p_gen"]
    )


@pytest.mark.slow
def test_a_run_resumes_after_a_worker_is_killed(tmp_path, small_data):
    settings = SETTINGS | {
        "steps": 120,
        "late_steps": 60,
        "late_batch_size": 7,
        "learning_rate": 3e-3,
    }
    settings |= {"late_learning_rate": 1e-3}
    alone = pgtutor.train(tmp_path / "one", small_data, preset="toy", device="cpu", **settings)
    out = tmp_path / "two"
    with torchrun(out, small_data, settings, "--save-every", 5) as process:
        metrics = out / "metrics.jsonl"
        wait_until(lambda: metrics.exists() and metrics.read_text().count("\n") > 8, process)
        workers = psutil.Process(process.pid).children()
        next(worker for worker in workers if worker.environ().get("RANK") == "1").kill()
        assert process.wait(120) != 0
    assert 10 < pgtutor.load(out).history[-1]["step"] < 120
    with torchrun(out, small_data, settings) as process:
        assert process.wait(300) == 0
    assert_same_run(alone, pgtutor.load(out))
