"""Prepare a corpus of CNN/DailyMail's size.

    python tools/stand_in_hub.py make FOLDER
    python tools/stand_in_hub.py run FOLDER -- python benchmarks/full_size.py

Run it on a Linux machine that is doing nothing else. It prints JSON. Memory is the peak of the sum
over a process and its workers, which counts twice the libraries that they share.
"""

import argparse
import json
import logging
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from time import sleep
from typing import Any

import psutil
from measuring import timed

import pgtutor
from pgtutor.corpora import open_corpus
from pgtutor.support.devices import machine


def prepare(out: Path) -> dict[str, Any]:
    """All that `train` does before its first step, and that step. The download is not timed."""
    pgtutor.train(out / "warm", preset="toy", steps=2, late_steps=0, device="cpu")
    corpus = open_corpus("cnn_dailymail")
    corpus.fingerprint("train")
    settings: dict[str, Any] = {"steps": 1, "late_steps": 0, "validation_size": 8, "device": "cpu"}
    seconds, _ = timed(lambda: pgtutor.train(out / "run", corpus, preset="laptop", **settings))
    return {"seconds": round(seconds, 1)}


def download(out: Path) -> dict[str, Any]:
    open_corpus("cnn_dailymail").fingerprint("train")
    return {}


def measure(work: str) -> dict[str, Any]:
    """Do the work in a new process with an empty cache, and add its peak memory."""
    with tempfile.TemporaryDirectory() as out:
        environment = os.environ | {"PGTUTOR_CACHE": str(Path(out, "cache"))}
        command = [sys.executable, __file__, "--work", work, "--into", out]
        process, peak = psutil.Popen(command, env=environment, stdout=subprocess.DEVNULL), 0
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            sleep(0.25)
        return json.loads(Path(out, "found.json").read_bytes()) | {"peak GB": round(peak / 1e9, 2)}


if __name__ == "__main__":
    logging.getLogger("pgtutor").setLevel(logging.ERROR)
    works = {work.__name__: work for work in (prepare, download)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", choices=works, help=argparse.SUPPRESS)
    parser.add_argument("--into", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.into:
        found = works[options.work](options.into)
        (options.into / "found.json").write_text(json.dumps(found), encoding="utf-8")
    else:
        measure("download")
        print(json.dumps({"machine": machine(), **measure("prepare")}, indent=2))
