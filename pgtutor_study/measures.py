"""Compute what the study stores of each model: means, curves and per-article scores."""

from collections import Counter
from statistics import fmean
from typing import Any

import numpy as np
import torch

from pgtutor.batches import Batch, Example
from pgtutor.corpora import Story
from pgtutor.metrics.divergence import head_divergence
from pgtutor.metrics.evaluation import Evaluation
from pgtutor.metrics.overlap import novelty
from pgtutor.metrics.significance import COMPARED, column
from pgtutor.summarizer import Summarizer
from pgtutor.text import PAD, article_tokens, summary_tokens
from pgtutor_study.folder import Arrays
from pgtutor_study.vert import load_vert

SAMPLE = 2000  # articles, for the small runs and for the costlier measures
HIGH_P_GEN = 0.5
PER_ARTICLE = (*COMPARED, "novel_ngrams/1", "p_gen_by_kind/common", "p_gen_by_kind/unknown")


def measure_model(
    model: Summarizer, evaluation: Evaluation, stories: list[Story], vert: bool
) -> tuple[dict[str, Any], Arrays]:
    """Return a model's scores and per-article arrays. `stories` are in `evaluation`'s order."""
    rows = evaluation.articles
    per_article = {name: column(rows, name) for name in PER_ARTICLE}
    picks = sorted(np.random.default_rng(0).permutation(len(rows))[:SAMPLE])
    novel = Counter(word for row in rows for word in row["novel_words"] if word[0].isalnum())
    scores = evaluation.report | {
        "commonest_novel_words": dict(novel.most_common(20)),
        "high_p_gen_sentences": _high_p_gen_sentences([(rows[i], stories[i]) for i in picks]),
        "parameters": sum(weight.numel() for weight in model.model.parameters()),
        "settings": model.config.settings(),
        "earlier_steps": model.run_config.earlier_steps,
        "curve": model.history,
    }
    if vert:
        pairs = [rows[i]["summary"] for i in picks], [stories[i].summary for i in picks]
        per_article["vert"] = np.array(load_vert()(*pairs))
        scores["vert"] = float(per_article["vert"].mean())
    return scores, per_article


def _high_p_gen_sentences(scored: list[tuple[dict[str, Any], Story]]) -> dict[str, int]:
    """Count the sentences with a high mean p_gen, and those of them that were copied whole."""
    counts = {"all": 0, "copied_whole": 0}
    for row, story in scored:
        p_gen, article = iter(row["token_p_gen"]), article_tokens(story.article)
        for sentence in map(str.split, row["summary"].splitlines()):
            values = [value for _, value in zip(sentence, p_gen, strict=False)]
            if values and fmean(values) > HIGH_P_GEN:
                counts["all"] += 1
                counts["copied_whole"] += novelty([sentence], article)["sentences"] == 0
    return counts


@torch.no_grad()
def measure_heads(
    several: Summarizer, single: Summarizer, stories: list[Story]
) -> tuple[dict[str, Any], Arrays]:
    """Return the KL between all heads under teacher forcing. `single`'s head comes last."""
    limits = several.config.model.max_source, several.config.training.max_target
    matrices = []
    for start in range(0, len(stories), 32):
        chunk = stories[start : start + 32]
        texts = ((article_tokens(s.article), summary_tokens(s.summary)) for s in chunk)
        batch = Batch.of([Example.encode(*pair, several.vocabulary, *limits) for pair in texts])
        batch = batch.to(several.model.v.device)
        attention = torch.cat([each.model(batch).attention for each in (several, single)], dim=1)
        matrices.append(head_divergence(attention, batch.targets != PAD).cpu())
    kl = torch.cat(matrices).numpy()
    return {"n": len(kl), "kl": kl.mean(axis=0).round(4).tolist()}, {"kl": kl}
