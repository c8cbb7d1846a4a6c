"""Time OpenNMT-py's own training steps. `speed.py` runs this with another environment's Python.

    python opennmt_step.py FOLDER THREADS STEPS

FOLDER holds train.src, train.tgt and vocab.txt. The last line printed is JSON.
"""

import json
import resource
import sys
import time
from pathlib import Path
from typing import Any

import torch
from onmt.bin.train import main
from onmt.trainer import Trainer

folder, threads, steps = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
corpus = {"path_src": str(folder / "train.src"), "path_tgt": str(folder / "train.tgt")}
options = {
    "data": {"corpus_1": corpus},
    "src_vocab": str(folder / "vocab.txt"),
    "save_model": str(folder / "model"),
    "keep_checkpoint": 0,
    "share_vocab": True,
    "share_embeddings": True,
    "src_vocab_size": 50_000,
    "word_vec_size": 128,
    "encoder_type": "brnn",
    "layers": 1,
    "hidden_size": 512,  # Its decoder must be as wide as both directions of the encoder together.
    "bridge": True,
    "global_attention": "mlp",
    "copy_attn": True,
    "reuse_copy_attn": True,
    "dropout": [0.0],
    "optim": "adagrad",
    "learning_rate": 0.15,
    "adagrad_accumulator_init": 0.1,
    "max_grad_norm": 2,
    "batch_size": 16,
    "bucket_size": 16,  # So that its batches are the ones in the file.
    "num_workers": 0,
    "train_steps": steps + 1,
    "seed": 1,
}
(folder / "config.yaml").write_text(json.dumps(options), encoding="utf-8")

seconds: list[float] = []
parameters: list[int] = []
untimed_step = Trainer._gradient_accumulation


def timed_step(trainer: Trainer, *arguments: Any) -> None:
    started = time.perf_counter()
    untimed_step(trainer, *arguments)
    seconds.append(time.perf_counter() - started)
    parameters.append(sum(weight.numel() for weight in trainer.model.parameters()))


Trainer._gradient_accumulation = timed_step
torch.set_num_threads(threads)
sys.argv[1:] = ["-config", str(folder / "config.yaml")]
main()
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
    1 if sys.platform == "darwin" else 1024
)
mean = sum(seconds[1:]) / len(seconds[1:])  # The first step warms up.
print(json.dumps({"seconds": mean, "peak_gb": peak / 1e9, "parameters": parameters[0]}))
