"""Write data/results/pretrained/: two pretrained transformers beside our models, for lesson 15.

    pip install transformers
    python tools/score_pretrained.py [NAME ...]

Every system gets one thread and the same 200 test articles. Times are processor seconds. T5 and
BART decode as their makers set them to for this data set.
"""

import argparse
import tempfile
from itertools import product
from pathlib import Path
from statistics import fmean
from time import process_time
from typing import Any

import torch
from recording import parse_with_names, record

import pgtutor
from pgtutor import resources
from pgtutor.corpora import open_corpus
from pgtutor.corpora.splitting import choose_stories
from pgtutor.fast.memory import reuse_freed_memory
from pgtutor.metrics.overlap import duplication
from pgtutor.support.files import write_json_lines
from pgtutor.text import sentences_of

SAMPLE, BATCH = 200, 12
OURS = {"pointer-generator": "pointer-generator", "afternoon": "afternoon", "default": None}
HUB = {"t5-small": "google-t5/t5-small", "bart-large-cnn": "facebook/bart-large-cnn"}
LONGEST_INPUT = 512  # subwords: about what our models read. BART could read 1,024.


class Pretrained:
    """A model of the Hub's, with the method `summarize_many` that ours have."""

    def __init__(self, name: str) -> None:
        from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

        self.tokenizer = AutoTokenizer.from_pretrained(HUB[name])
        self.model = AutoModelForSeq2SeqLM.from_pretrained(HUB[name]).eval()
        self.settings = dict(self.model.config.task_specific_params["summarization"])
        self.prefix = self.settings.pop("prefix", "")

    def encode(self, articles: list[str]) -> Any:
        texts = [self.prefix + " ".join(article.split()) for article in articles]
        limits = {"truncation": True, "max_length": LONGEST_INPUT}
        return self.tokenizer(texts, padding=True, return_tensors="pt", **limits)

    def summarize_many(self, articles: list[str], **settings: Any) -> list[str]:
        from transformers import DynamicCache, EncoderDecoderCache

        class Cache(EncoderDecoderCache):
            def reorder_cache(self, beam_idx: Any) -> None:
                # An article's hypotheses share its keys and values, which are slow to copy.
                self.self_attention_cache.reorder_cache(beam_idx)

        settings["past_key_values"] = Cache(DynamicCache(), DynamicCache())
        ids = self.model.generate(**self.encode(articles), **self.settings | settings)
        return self.tokenizer.batch_decode(ids, skip_special_tokens=True)


def summaries_of(system: Any, articles: dict[str, str], **settings: Any) -> dict[str, str]:
    """Each article's summary, under the same key. Articles of like length share a batch."""
    order = sorted(articles, key=lambda key: len(articles[key]))
    size = BATCH if isinstance(system, Pretrained) else len(order)  # Ours batch for themselves.
    summaries = []
    for start in range(0, len(order), size):
        batch = [articles[key] for key in order[start : start + size]]
        summaries += system.summarize_many(batch, **settings)
    return dict(zip(order, summaries, strict=True))


def copying_heads(system: Pretrained, samples: dict[str, str]) -> dict[str, Any]:
    """How often each cross-attention head looks hardest at the very subword that is written."""
    system.model.set_attn_implementation("eager")  # The fused kernel keeps no weights.
    hits, pictures = [], {}
    for name, article in samples.items():
        given = system.encode([article])
        written = system.model.generate(**given, **system.settings)[:, 1:].contiguous()
        layers = system.model(**given, labels=written, output_attentions=True).cross_attentions
        attention, source = torch.cat(layers), given["input_ids"][0]  # [layers, heads, tgt, src]
        hits.append(source[attention.argmax(dim=-1)] == written[0])
        pictures[name] = attention, source, written[0]
    share = 100 * torch.cat(hits, dim=-1).float().mean(dim=-1)
    layer, head = max(product(*map(range, share.shape)), key=lambda pair: share[pair])
    attention, source, written = pictures["ferry-rescue"]
    weights, pieces = attention[layer, head, :24], system.tokenizer.convert_ids_to_tokens
    first = max(range(len(source)), key=lambda start: weights[:, start : start + 48].sum())
    return {
        "share": share.tolist(),
        "layer": layer,
        "head": head,
        "article": pieces(source[first : first + 48]),
        "summary": pieces(written[:24]),
        "attention": [
            [round(a, 2) for a in row] for row in weights[:, first : first + 48].tolist()
        ],
    }


@torch.no_grad()
def score(name: str) -> dict[str, Any]:
    """A system's scores, speed and size, and its summaries of the sample articles."""
    stories, chosen = choose_stories(open_corpus("cnn_dailymail"), "test", SAMPLE)
    articles = {stories[index].id: stories[index].article for index in chosen}
    samples = {key: resources.sample_article(key) for key in resources.sample_names()}
    system: Any = Pretrained(name) if name in HUB else pgtutor.load(OURS[name])
    system.summarize_many([samples["river-flood"]])  # Compiling and loading are not timed.
    started = process_time()
    summaries = summaries_of(system, articles)
    seconds = (process_time() - started) / len(articles)
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, f"{name}.jsonl")
        write_json_lines(file, ({"id": key, "summary": text} for key, text in summaries.items()))
        found = pgtutor.evaluate("cnn_dailymail", predictions=file, sample=SAMPLE).report
    found |= {"seconds": seconds, "samples": summaries_of(system, samples)}
    found["parameters"] = sum(weight.numel() for weight in system.model.parameters())
    if name in HUB:
        unblocked = summaries_of(system, samples, no_repeat_ngram_size=0)
        repeats = (duplication(sentences_of(text))["3"] or 0 for text in unblocked.values())
        found |= {"decoding": system.settings, "unblocked_duplicates_in_samples": fmean(repeats)}
    if name == "t5-small":
        found["copying_heads"] = copying_heads(system, samples)
    return found


if __name__ == "__main__":
    torch.set_num_threads(1)
    reuse_freed_memory()  # Our models do this too.
    for name in parse_with_names(argparse.ArgumentParser(description=__doc__), OURS | HUB).names:
        record(f"pretrained/{name}", score(name))
