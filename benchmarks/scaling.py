"""How preparing a corpus, and training's own memory, follow the corpus's size.

    python benchmarks/scaling.py [--sizes 100000 1000000]

Each corpus is generated `newswire`, read from a JSON Lines file, with a cache of its own.
"""

import argparse
import json
import logging
import os
import tempfile
from pathlib import Path

from measuring import in_own_process, peak_gb, timed

import pgtutor
from pgtutor.corpora import Newswire, open_corpus
from pgtutor.corpora.cache import build_vocabulary, encode_split
from pgtutor.support.devices import machine
from pgtutor.training.presets import PRESETS

logging.getLogger("pgtutor").setLevel(logging.ERROR)
STEPS = 300


def encode(path: Path) -> dict[str, float]:
    corpus, toy = open_corpus(path), PRESETS["toy"]

    def both_passes() -> None:
        vocabulary = build_vocabulary(corpus, toy.model.vocab_size, toy.model.min_count)
        encode_split(corpus, "train", vocabulary, toy.model.max_source, toy.training.max_target)

    return {"encoding_seconds": timed(both_passes)[0], "encoding_peak_gb": peak_gb()}


def train(path: Path) -> dict[str, float]:
    pgtutor.train(path.with_name("run"), path, preset="toy", steps=STEPS, device="cpu")
    return {"training_peak_gb": peak_gb()}


def measure(size: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["PGTUTOR_CACHE"] = str(Path(scratch, "cache"))
        path = Path(scratch, "train.jsonl")
        with path.open("w", encoding="utf-8") as file:
            file.writelines(json.dumps(vars(s)) + "\n" for s in Newswire(size).stories("train"))
        return in_own_process(encode, path) | in_own_process(train, path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100_000, 1_000_000])
    sizes = {size: measure(size) for size in parser.parse_args().sizes}
    print(json.dumps({"machine": machine(), "articles": sizes}, indent=2))
