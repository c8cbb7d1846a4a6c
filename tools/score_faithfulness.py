"""Write data/results/faithfulness/, which holds scores and labels but none of the data's text.

    python tools/score_faithfulness.py --qags FILE      # agreement with crowd workers
    python tools/score_faithfulness.py --see FILE [NAME ...]   # the shipped models, and See's
    python tools/score_faithfulness.py --sheet FILE     # sentences with a new word, to be read

The first FILE has the CNN/DailyMail judgements of QAGS (Wang, Cho and Lewis 2020) as JSON Lines.
The sheet is shuffled. Hide its keys, which name the models, from the reader. Each verdict goes into
new-words.json, under its key.
"""

import argparse
import json
import random
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from scipy import stats

import pgtutor
from pgtutor import resources
from pgtutor.corpora import open_corpus
from pgtutor.decoding import AS_IN_PAPERS
from pgtutor.metrics.faithfulness import faithfulness, unsupported_sentences
from pgtutor.support.devices import machine
from pgtutor.support.files import write_json, write_json_lines
from pgtutor.text import article_tokens, sentences_of, tokenize

RESULTS, RUNS = resources.RESULTS / "faithfulness", resources.ROOT / "runs" / "faithfulness"
SAMPLE, READ = 500, 40  # test articles, and the sentences of a model that are read
STUDIED = ["no-pointer", "pointer", "coverage", "four-heads", "pointer-dropout"]
STUDIED += ["naive-loss", "word-prior-loss"]
SYSTEMS: dict[str, dict[str, Any]] = {name: {"model": name} | AS_IN_PAPERS for name in STUDIED}
SYSTEMS |= {name: {"model": name} for name in ("pointer-generator", "afternoon")} | {"default": {}}


def agreement(file: Path) -> dict[str, Any]:
    """A sentence counts as true if two of its three workers said so, as in the QAGS paper."""
    ours, theirs = [], []
    true_if_marked: dict[bool, list[bool]] = {True: [], False: []}
    for row in map(json.loads, file.read_bytes().splitlines()):
        article, judged = article_tokens(row["article"]), row["summary_sentences"]
        summary = [tokenize(own["sentence"]) for own in judged]
        true = [sum(r["response"] == "yes" for r in own["responses"]) >= 2 for own in judged]
        ours.append(faithfulness(summary, article))
        theirs.append(fmean(true))
        marked = unsupported_sentences(summary, article)
        for index, verdict in enumerate(true):
            true_if_marked[index in marked].append(verdict)
    pearson = stats.pearsonr(ours, theirs)
    return {
        "summaries": len(ours),
        "pearson": pearson.statistic,
        "pearson_interval": list(pearson.confidence_interval()),
        "spearman": stats.spearmanr(ours, theirs).statistic,
        **{
            kind: {"sentences": len(own), "judged_true": 100 * fmean(own)}
            for kind, own in (("marked", true_if_marked[True]), ("unmarked", true_if_marked[False]))
        },
    }


def score(name: str, system: dict[str, Any], articles: dict[str, str]) -> dict[str, Any]:
    evaluation = pgtutor.evaluate("cnn_dailymail", sample=SAMPLE, out=RUNS / name, **system)
    sentences = marked = with_new_word = 0
    for row in evaluation.articles:
        summary = sentences_of(row["summary"])
        sentences += len(summary)
        marked += len(unsupported_sentences(summary, article_tokens(articles[row["id"]])))
        with_new_word += sum(bool(new_words(row, sentence)) for sentence in summary)
    shares = {"marked": 100 * marked / sentences, "with_new_word": 100 * with_new_word / sentences}
    return evaluation.report | shares | {"machine": machine()}


def new_words(row: dict[str, Any], sentence: list[str]) -> list[str]:
    return [w for w in sentence if w in row["novel_words"] and w.isalnum() and w != "unk"]


def sheet(articles: dict[str, str]) -> list[dict[str, Any]]:
    lines, draw = [], random.Random(0)
    for name in ("coverage", "naive-loss", "word-prior-loss"):
        rows = map(json.loads, (RUNS / name / "articles.jsonl").read_bytes().splitlines())
        found = [
            {"key": f"{name}/{row['id']}/{index}", "sentence": " ".join(sentence)}
            | {"new_words": new, "summary": row["summary"], "article": articles[row["id"]]}
            for row in rows
            for index, sentence in enumerate(sentences_of(row["summary"]))
            if (new := new_words(row, sentence))
        ]
        lines += draw.sample(found, READ)
    return draw.sample(lines, len(lines))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="with --see (default: all)")
    group = parser.add_mutually_exclusive_group(required=True)
    for flag in ("--qags", "--see", "--sheet"):
        group.add_argument(flag, type=Path, metavar="FILE")
    options = parser.parse_args()
    if options.qags:
        write_json(RESULTS / "agreement.json", agreement(options.qags))
        raise SystemExit
    torch.set_num_threads(1)
    texts = {story.id: story.article for story in open_corpus("cnn_dailymail").stories("test")}
    if options.sheet:
        write_json_lines(options.sheet, sheet(texts))
        raise SystemExit
    systems = SYSTEMS | {"see2017": {"predictions": options.see}}
    for wanted in options.names or systems:
        write_json(RESULTS / f"{wanted}.json", score(wanted, systems[wanted], texts))
