"""Write data/results/scitldr.json: fine-tuning against training from scratch, on SciTLDR-A.

    python tools/score_scitldr.py FOLDER [NAME ...]

FOLDER holds train.jsonl and dev.jsonl of Cachola et al. (2020). Each system takes one thread.
Scores are on the dev split, against the best of each paper's references.
"""

import argparse
import tempfile
from pathlib import Path
from statistics import fmean
from time import perf_counter
from typing import Any

import torch
from recording import parse_with_names

import pgtutor
from pgtutor import resources
from pgtutor.corpora import Corpus, open_corpus
from pgtutor.support.devices import machine
from pgtutor.support.files import read_stored, write_json, write_json_lines
from pgtutor.text import article_tokens, split_sentences, summary_tokens

RESULTS = resources.RESULTS / "scitldr.json"
TRAINED: dict[str, dict[str, Any]] = {
    "fine-tuned": {"init": "coverage"},
    # The laptop preset's 4,000 steps would be 58 epochs of so few papers.
    "from-scratch": {"steps": 750, "validate_every": 50},
}
NAMES = ["first-sentence", "not-fine-tuned", *TRAINED]


def score(name: str, corpus: Corpus, scratch: Path) -> dict[str, Any]:
    """Score one system, after training it in `scratch` if it is one of TRAINED."""
    stories = list(corpus.stories("validation"))
    if name == "first-sentence":
        firsts = (split_sentences(article_tokens(story.article))[0] for story in stories)
        file = scratch / name
        write_json_lines(file, ({"summary": " ".join(s)} for s in firsts))
        lengths = [len(summary_tokens(text)) for story in stories for text in story.references]
        report = pgtutor.evaluate(corpus, predictions=file, split="validation").report
        return report | {"reference_length": fmean(lengths)}
    if name == "not-fine-tuned":
        return pgtutor.evaluate(corpus, "coverage", split="validation").report
    started = perf_counter()
    model = pgtutor.train(scratch / name, corpus, **TRAINED[name])
    about = {"minutes": (perf_counter() - started) / 60, "settings": model.config.settings()}
    about |= {"vocabulary": len(model.vocabulary), "curve": model.history}
    # One abstract is in both splits. It stays in, so that all systems have the same rows.
    evaluation = pgtutor.evaluate(corpus, model, split="validation", include_training_rows=True)
    return evaluation.report | about


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    options = parse_with_names(parser, NAMES)
    torch.set_num_threads(1)
    data = open_corpus(options.folder, "source", "target", "alternatives")
    for system in options.names:
        with tempfile.TemporaryDirectory() as folder:
            scores = score(system, data, Path(folder)) | {"machine": machine()}
        earlier = read_stored(RESULTS) if RESULTS.exists() else {}
        write_json(RESULTS, earlier | {system: scores})
