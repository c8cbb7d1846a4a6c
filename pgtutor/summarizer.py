"""A trained model with its vocabulary and decoding defaults: text in, summary out."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from pgtutor import UserError
from pgtutor.batches import padded
from pgtutor.beam_search import Hypothesis, beam_search
from pgtutor.config import Config
from pgtutor.corpora.marks import without_marks
from pgtutor.corpora.suitability import warning_about
from pgtutor.decoding.trace import Trace, trace_fields
from pgtutor.extensions.model import build_model
from pgtutor.extensions.penalties import Penalties
from pgtutor.extensions.selector import best_sentences, word_chances
from pgtutor.fast.beam import batched_beam_search
from pgtutor.fast.dispatch import for_batched_search
from pgtutor.fast.memory import reuse_freed_memory
from pgtutor.mechanisms import Mechanisms
from pgtutor.model import PointerGenerator
from pgtutor.support.files import MAX_ARTICLE_BYTES
from pgtutor.support.progress import log, progress
from pgtutor.text import ExtendedVocabulary, article_tokens, detokenize
from pgtutor.training.run_folder import RunFolder

# Hypotheses decoded together. The plain path holds [batch, tgt, src, hidden], so it takes fewer.
FAST_BATCH, PLAIN_BATCH = 1024, 192


class Summary(Trace):
    """`str()` gives its text; a notebook shows it coloured by what was copied."""

    def _repr_html_(self) -> str:
        from pgtutor.show.viewer import summary_html

        return summary_html(self)


@dataclass(frozen=True)
class Draft:
    """A summary from batched decoding, which keeps no attention."""

    tokens: list[str]
    p_gen: list[float]
    warning: str | None = None  # how its article does not suit the model


class Summarizer:
    def __init__(
        self, folder: Path, device: torch.device, model_class: type[PointerGenerator] | None = None
    ) -> None:
        self.folder = RunFolder(folder)
        self.run_config = self.folder.read_config()
        self.vocabulary = self.folder.read_vocabulary()
        with torch.random.fork_rng(devices=[]):
            self.model = build_model(self.config.model, self.vocabulary, model_class=model_class)
        self.folder.read_model(self.model)
        self.model.to(device).eval()

    @property
    def config(self) -> Config:
        return self.run_config.config

    @property
    def name(self) -> str:
        return self.folder.path.resolve().name

    @property
    def history(self) -> list[dict[str, Any]]:
        """The lines of metrics.jsonl."""
        return self.folder.read_metrics()

    def __repr__(self) -> str:
        return f"<Summarizer {self.name}: {self.run_config.preset} preset>"

    def using(self, **functions: Any) -> "Summarizer":
        """The same weights with your own functions in the place of these mechanisms."""
        return self.with_mechanisms(self.model.mechanisms.replace(**functions))

    def with_mechanisms(self, mechanisms: Mechanisms) -> "Summarizer":
        """The same weights with another bundle of mechanisms."""
        twin = copy.copy(self)
        twin.model = copy.copy(self.model)
        twin.model.mechanisms = mechanisms
        return twin

    def summarize(self, text: str, **decoding: Any) -> Summary:
        """Summarise one article. `decoding` takes settings such as `beam` and `max_length`."""
        tokens, limit = _checked_tokens(text), self.config.model.max_source
        if len(tokens) > limit:
            log.info(f"The model reads the first {limit} of this article's {len(tokens):,} tokens.")
        if warning := warning_about(tokens[:limit], self.vocabulary):
            log.warning(f"The article {warning}. Do not trust its summary.")
        ((_, extended, shown, best),) = self._search([tokens[:limit]], decoding)
        return Summary(
            without_marks(text), **trace_fields(self.model, extended, tokens[:limit], shown, best)
        )

    def summarize_many(self, texts: Sequence[str], **decoding: Any) -> list[str]:
        """The text of each article's summary, decoded in batches."""
        drafts = self.draft(texts, **decoding)
        return [
            detokenize(draft.tokens, without_marks(text))
            for draft, text in zip(drafts, texts, strict=True)
        ]

    def draft(self, texts: Sequence[str], **decoding: Any) -> list[Draft]:
        """Tokens and `p_gen` for each article, decoded in batches."""
        if isinstance(texts, str):
            raise UserError("This takes a list of articles. For one article, use summarize().")
        reuse_freed_memory()
        sources = [_checked_tokens(text)[: self.config.model.max_source] for text in texts]
        found = self._search(sources, decoding)
        drafts = {
            index: Draft(
                extended.decode(best.words),
                best.p_gen[: len(best.words)],
                warning_about(sources[index], self.vocabulary),
            )
            for index, extended, _, best in progress(found, total=len(texts), desc="Summarising")
        }
        return [drafts[index] for index in range(len(texts))]

    def export(self, folder: str | Path) -> None:
        """Write a copy to hand on: half-precision weights, and no state for resuming."""
        target = RunFolder(Path(folder))
        if target.config_file.exists() or target.model_file.exists():
            raise UserError(f"{folder} already holds a model. Choose another folder.")
        target.write_model(self.model, half=True)
        target.write_rows(self.folder.read_rows())
        target.write_metrics(self.history)
        target.write_config(self.run_config, self.vocabulary)

    def rerank(self, source: Tensor, finished: list[Hypothesis]) -> Hypothesis:
        """Choose among an article's finished hypotheses. A subclass can judge them differently."""
        return finished[0]

    def _search(
        self, sources: list[list[str]], decoding: dict[str, Any]
    ) -> Iterator[tuple[int, ExtendedVocabulary, list[int], Hypothesis]]:
        """For each article: its index, its words, the positions shown, and the best summary."""
        config = replace(self.config, decoding=self.config.decoding.updated(**decoding)).decoding
        penalty = Penalties(config, self.vocabulary)
        # For one article, loading the fast path would take longer than it saves.
        batched = for_batched_search(self.model, config) if len(sources) > 1 else None
        hypotheses = PLAIN_BATCH if batched is self.model else FAST_BATCH
        size = hypotheses // max(config.beam, 4) if batched else 1
        order = sorted(range(len(sources)), key=lambda index: len(sources[index]))
        for start in range(0, len(order), size):
            indices = order[start : start + size]
            articles = [sources[index] for index in indices]
            shown = self._shown(batched or self.model, articles, config.select)
            extended, source = self._encoded(
                [[tokens[i] for i in own] for tokens, own in zip(articles, shown, strict=True)]
            )
            if batched:
                finished = batched_beam_search(batched, source, config, penalty)
            else:
                finished = [beam_search(self.model, source, config, penalty)]
            yield from zip(
                indices, extended, shown, map(self.rerank, source, finished), strict=True
            )

    def _shown(
        self, model: PointerGenerator, articles: list[list[str]], wanted: int
    ) -> list[list[int]]:
        """The positions of each article that the decoder gets to see."""
        if not wanted:
            return [list(range(len(tokens))) for tokens in articles]
        chances = word_chances(model, self._encoded(articles)[1]).tolist()
        return [best_sentences(*pair, wanted) for pair in zip(articles, chances, strict=True)]

    def _encoded(self, articles: list[list[str]]) -> tuple[list[ExtendedVocabulary], Tensor]:
        extended = [ExtendedVocabulary(self.vocabulary, tokens) for tokens in articles]
        ids = [own.encode(tokens) for own, tokens in zip(extended, articles, strict=True)]
        return extended, padded(ids).to(self.model.v.device)


def _checked_tokens(text: str) -> list[str]:
    if not isinstance(text, str):
        raise UserError(f"An article must be text, not {type(text).__name__}.")
    if len(text.encode(errors="replace")) > MAX_ARTICLE_BYTES:
        raise UserError("The article is over the limit of 1 MB.")
    if not (tokens := article_tokens(without_marks(text))):
        raise UserError("The article is empty.")
    return tokens
