"""Write data/results/pretrained/: two pretrained transformers beside our models, for lesson 15.

    pip install transformers
    python tools/score_pretrained.py [NAME ...]

Every system gets one thread and the same 200 test articles. Times are processor seconds. T5 and
BART decode as their makers set them to for this data set. A stopped run picks up from runs/.
"""

import argparse
import json
from collections.abc import Callable
from itertools import product
from statistics import fmean
from time import process_time
from typing import Any

import torch

import pgtutor
from pgtutor import resources
from pgtutor.api import choose_stories
from pgtutor.corpora import open_corpus
from pgtutor.fast.memory import reuse_freed_memory
from pgtutor.metrics.overlap import duplication
from pgtutor.support.devices import machine
from pgtutor.support.files import write_json, write_json_lines
from pgtutor.text import sentences_of

RESULTS, RUNS = resources.RESULTS / "pretrained", resources.ROOT / "runs" / "pretrained"
SAMPLE, BATCH = 200, 12
OURS = {"pointer-generator": "pointer-generator", "afternoon": "afternoon", "default": None}
HUB = {"t5-small": "google-t5/t5-small", "bart-large-cnn": "facebook/bart-large-cnn"}
LONGEST_INPUT = 512  # subwords: about what our models read. BART could read 1,024.


class Pretrained:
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


def in_batches(
    name: str, summarize: Callable[[list[str]], list[str]], articles: dict[str, str], size: int
) -> tuple[dict[str, str], float]:
    """Each article's summary, and the mean seconds. Finished batches are kept in RUNS."""
    order, seconds = sorted(articles, key=lambda key: len(articles[key])), 0.0
    summaries: dict[str, str] = {}
    for start in range(0, len(order), size):
        keys, path = order[start : start + size], RUNS / name / f"{start}.json"
        if not path.exists():
            started = process_time()
            texts = summarize([articles[key] for key in keys])
            write_json(path, {"texts": texts, "seconds": process_time() - started})
        done = json.loads(path.read_bytes())
        summaries |= dict(zip(keys, done["texts"], strict=True))
        seconds += done["seconds"]
    return summaries, seconds / len(order)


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
    stories, chosen = choose_stories(open_corpus("cnn_dailymail"), "test", SAMPLE)
    articles = {stories[index].id: stories[index].article for index in chosen}
    samples = {own: resources.sample_article(own) for own in resources.sample_names()}
    system: Any = Pretrained(name) if name in HUB else pgtutor.load(OURS[name])
    system.summarize_many([samples["river-flood"]])  # Compiling and loading are not timed.
    size = BATCH if name in HUB else SAMPLE
    summaries, seconds = in_batches(name, system.summarize_many, articles, size)
    rows = ({"id": key, "summary": text} for key, text in summaries.items())
    write_json_lines(file := RUNS / f"{name}.jsonl", rows)
    found = pgtutor.evaluate("cnn_dailymail", predictions=file, sample=SAMPLE).report
    found |= {"seconds": seconds, "machine": machine()}
    found["parameters"] = sum(weight.numel() for weight in system.model.parameters())
    found["samples"] = in_batches(f"{name}-samples", system.summarize_many, samples, size)[0]
    if name in HUB:
        unblocked, _ = in_batches(
            f"{name}-unblocked",
            lambda texts: system.summarize_many(texts, no_repeat_ngram_size=0),
            samples,
            BATCH,
        )
        repeats = (duplication(sentences_of(text))["3"] or 0 for text in unblocked.values())
        found |= {"decoding": system.settings, "unblocked_duplicates_in_samples": fmean(repeats)}
    if name == "t5-small":
        found["copying_heads"] = copying_heads(system, samples)
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join([*OURS, *HUB])}")
    names = parser.parse_args().names
    if unknown := set(names) - {*OURS, *HUB}:
        parser.error(f"There is no system {', '.join(unknown)}.")
    torch.set_num_threads(1)
    reuse_freed_memory()  # Our models do this too.
    for wanted in names or [*OURS, *HUB]:
        write_json(RESULTS / f"{wanted}.json", score(wanted))
