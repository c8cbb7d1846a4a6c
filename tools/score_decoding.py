"""Write data/results/decoding/, for lessons and cards: a model under several ways of searching.

python tools/score_decoding.py [MODEL ...]
"""

import argparse
from typing import Any

from recording import parse_with_names, record

import pgtutor
from pgtutor.decoding import AS_IN_PAPERS

SAMPLE, TUNING_SAMPLE = 500, 1500
SEARCHES: dict[str, dict[str, dict[str, Any]]] = {
    "pointer": {
        "greedy": {"beam": 1},
        "beam 4": {},
        "beam 8": {"beam": 8},
        "beam 4, no minimum length": {"min_length": 0},
        "beam 4, trigrams blocked": {"block_trigrams": True},
    },
    "coverage": {"beam 4": {}, "beam 4, trigrams blocked": {"block_trigrams": True}},
    "pointer-generator": {
        f"at least {length} tokens": {"min_length": length, "unk": False, "sample": TUNING_SAMPLE}
        for length in (35, 55, 65)
    },
}

if __name__ == "__main__":
    usual: dict[str, Any] = AS_IN_PAPERS | {"split": "validation", "sample": SAMPLE}
    for model in parse_with_names(argparse.ArgumentParser(description=__doc__), SEARCHES).names:
        reports = {
            name: pgtutor.evaluate("cnn_dailymail", model, **usual | changes).report
            for name, changes in SEARCHES[model].items()
        }
        record(f"decoding/{model}", {"searches": reports})
