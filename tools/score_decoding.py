"""Write data/results/decoding.json for lesson 04: one model under several ways of searching.

python tools/score_decoding.py
"""

from typing import Any

import pgtutor
from pgtutor import resources
from pgtutor.devices import machine
from pgtutor.files import write_json

SAMPLE = 500
PAPERS: dict[str, Any] = {"beam": 4, "min_length": 35, "block_trigrams": False, "unk": True}
SEARCHES: dict[str, dict[str, Any]] = {
    "greedy": {"beam": 1},
    "beam 4": {},
    "beam 8": {"beam": 8},
    "beam 4, no minimum length": {"min_length": 0},
    "beam 4, trigrams blocked": {"block_trigrams": True},
}

if __name__ == "__main__":
    where: dict[str, Any] = {"split": "validation", "sample": SAMPLE}
    reports = {
        name: pgtutor.evaluate("cnn_dailymail", "pointer", **where | PAPERS | changes).report
        for name, changes in SEARCHES.items()
    }
    write_json(resources.RESULTS / "decoding.json", {"machine": machine(), "searches": reports})
