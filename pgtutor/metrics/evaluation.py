"""Score a set of summaries article by article, average the scores, and save or read them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from statistics import fmean
from typing import Any

from tabulate import tabulate

from pgtutor import UserError
from pgtutor.corpora import Story
from pgtutor.corpora.corpus import content_hash
from pgtutor.corpora.tables import read_json_lines
from pgtutor.metrics.faithfulness import faithfulness
from pgtutor.metrics.overlap import UNITS, duplication, novelty, trigram_overlap
from pgtutor.metrics.rouge import ROUGE_TITLES, ROUGES, best_rouge, lead3
from pgtutor.support.files import claim_output, read_stored, write_output
from pgtutor.text import article_tokens, sentences_of

FORMAT_VERSION = 1
MEANS_FILE, ARTICLES_FILE = "evaluation.json", "articles.jsonl"


def score_story(story: Story, summary: str | None) -> dict[str, Any]:
    """Return all measures of `summary`, and lead-3's ROUGE. If it is None, lead-3 is scored."""
    article, references = article_tokens(story.article), list(map(sentences_of, story.references))
    lead = lead3(article)
    sentences = lead if summary is None else sentences_of(summary)
    return {
        "id": story.id,
        "row_hash": _row_hash(story),
        "summary": "\n".join(map(" ".join, sentences)),
        **best_rouge(sentences, references),
        "lead3": best_rouge(lead, references),
        "faithfulness": faithfulness(sentences, article),
        "novel_ngrams": novelty(sentences, article),
        "duplicate_ngrams": duplication(sentences),
        "from_lead3": trigram_overlap(sentences, lead),
        "novel_words": sorted(set(chain(*sentences)) - set(article)),
        "length": sum(map(len, sentences)),
    }


def _row_hash(story: Story) -> str:
    """Identifies the article together with its references, in whatever order those come."""
    hashes = [content_hash(story.article), *sorted(set(map(content_hash, story.references)))]
    return f"{content_hash(' and '.join(map(str, hashes))):014x}"


def score_stories(pairs: Sequence[tuple[Story, str | None]]) -> list[dict[str, Any]]:
    """A worker's share. Workers import this module, so it must not import torch."""
    return [score_story(*pair) for pair in pairs]


def mean_scores(rows: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Average each numeric measure over the rows, nested ones included, skipping None."""
    means: dict[str, Any] = {}
    for name, example in rows[0].items():
        values = [row[name] for row in rows if row[name] is not None]
        if isinstance(example, dict):
            means[name] = mean_scores(values)
        elif not isinstance(example, str | list):
            means[name] = fmean(values) if values else None
    return means


@dataclass(frozen=True)
class Evaluation:
    """The result of `pgtutor.evaluate`. `evaluation["rouge1"]` reads a mean from `report`."""

    report: dict[str, Any]  # what was scored, and the means
    articles: list[dict[str, Any]]  # each article's summary and scores

    def __getitem__(self, name: str) -> Any:
        return self.report[name]

    def __repr__(self) -> str:
        def table(header: list[str], rows: list[list[Any]]) -> str:
            return tabulate(rows, header, "plain", ".2f", missingval="-", disable_numparse=[0])

        report = self.report
        systems = (report["system"], report), ("lead-3", report["lead3"])
        rouges = [[system, *(scores[name] for name in ROUGES)] for system, scores in systems]
        shares = [[f"{k} %", *report[f"{k}_ngrams"].values()] for k in ("novel", "duplicate")]
        facts = f"Length {report['length']:.1f} tokens"
        if report.get("faithfulness") is not None:
            facts += f", faithfulness {report['faithfulness']:.1f}"
        if report.get("from_lead3") is not None:
            facts += f", {report['from_lead3']:.0f}% of 3-grams from lead-3"
        if "p_gen" in report:
            facts += f", p_gen {report['p_gen']:.2f}, UNK {report['unk']:.2f}% of tokens"
        facts += "".join(f"\nWarning: {warning}" for warning in report.get("warnings", []))
        tables = table(["", *ROUGE_TITLES.values()], rouges), table(["", *UNITS], shares)
        return "\n\n".join([self.scope, *tables, facts])

    @property
    def scope(self) -> str:
        """Which articles were scored, in words."""
        left_out = self.report.get("training_rows_left_out")
        kind = "held-out" if left_out else self["split"]
        scope = f"{self['n']:,} {kind} articles of {self['data']}"
        if left_out:
            scope += f", without the {left_out:,} that the model was trained on"
        if self.report.get("training_rows"):
            scope += f". The model was trained on {self['training_rows']:,} of these {self['n']:,}"
        return scope

    @staticmethod
    def claim(folder: Path, predictions: str | Path | None = None) -> None:
        """Create the output folder, so that a bad --out is reported before any scoring."""
        if predictions and Path(predictions).resolve() == (folder / ARTICLES_FILE).resolve():
            raise UserError(f"--out {folder} would overwrite the predictions. Choose another.")
        claim_output(folder / ARTICLES_FILE)
        claim_output(folder / MEANS_FILE)

    def save(self, folder: Path) -> None:
        self.claim(folder, None)
        rows = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in self.articles)
        means = {"format_version": FORMAT_VERSION, **self.report}
        write_output(folder / ARTICLES_FILE, rows)
        write_output(folder / MEANS_FILE, json.dumps(means, indent=2, ensure_ascii=False) + "\n")

    @classmethod
    def read(cls, folder: str | Path) -> "Evaluation":
        path = Path(folder) / MEANS_FILE
        report = read_stored(path, FORMAT_VERSION, "Evaluate again.")
        return cls(report, [row for _, row in read_json_lines(path.with_name(ARTICLES_FILE))])
