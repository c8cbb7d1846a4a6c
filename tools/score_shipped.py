"""Write data/results/shipped/, the scores that the README and the tour show.

    python tools/score_shipped.py [NAME ...] [--see FILE] [--threads N]

FILE holds the summaries that See et al. released of their coverage model, as `--predictions` takes.
"""

import argparse
from typing import Any

import pgtutor
from pgtutor import resources
from pgtutor.support.files import write_json

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="which to score (default: all)")
    parser.add_argument("--see", metavar="FILE")
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    systems: dict[str, dict[str, Any]] = {
        "afternoon": {"model": "afternoon", "block_trigrams": False},
        "afternoon-blocked": {"model": "afternoon"},
        "selected-sentences": {"model": "afternoon", "method": "selected-sentences"},
        "default": {},
        "pointer-generator": {"model": "pointer-generator"},
        "pointer-generator-blocked": {"model": "pointer-generator", "block_trigrams": True},
        "coverage": {"model": "coverage", "block_trigrams": False},
        "coverage-blocked": {"model": "coverage"},
    }
    if options.see:
        systems["see2017"] = {"predictions": options.see}
    if unknown := set(options.names) - set(systems):
        parser.error(f"Cannot score {', '.join(unknown)}. Choose from: {', '.join(systems)}.")
    for name in options.names or systems:
        evaluation = pgtutor.evaluate("cnn_dailymail", threads=options.threads, **systems[name])
        write_json(resources.RESULTS / "shipped" / f"{name}.json", evaluation.report)
        print(evaluation)
