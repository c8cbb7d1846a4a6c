"""Write data/results/decoding/, for lessons and cards: a model under several ways of searching.

python tools/score_decoding.py [MODEL ...]
"""

import sys
from typing import Any

import pgtutor
from pgtutor import resources
from pgtutor.decoding import AS_IN_PAPERS
from pgtutor.support.devices import machine
from pgtutor.support.files import write_json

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
    where: dict[str, Any] = {"split": "validation", "sample": SAMPLE}
    for model in sys.argv[1:] or SEARCHES:
        reports = {
            name: pgtutor.evaluate("cnn_dailymail", model, **where | AS_IN_PAPERS | changes).report
            for name, changes in SEARCHES[model].items()
        }
        results = {"machine": machine(), "searches": reports}
        write_json(resources.RESULTS / "decoding" / f"{model}.json", results)
