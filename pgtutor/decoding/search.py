"""From articles to summaries: which method each article gets, and in which batches."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from pgtutor.batches import Batch, Example, padded
from pgtutor.beam_search import Hypothesis, beam_search
from pgtutor.config import DecodingConfig
from pgtutor.decoding.agreement import check_step
from pgtutor.decoding.lengths import TOO_SHORT, fitted, is_too_short, trimmed
from pgtutor.decoding.streams import even_batches, in_streams, stream_count
from pgtutor.extensions.candidates import story_sentences
from pgtutor.extensions.key_sentences import key_sentences
from pgtutor.extensions.model import ExtendedModel
from pgtutor.extensions.penalties import Penalties
from pgtutor.extensions.selector import best_sentences, expected_words, word_chances
from pgtutor.fast.beam import batched_beam_search
from pgtutor.fast.dispatch import for_batched_search
from pgtutor.model import PointerGenerator
from pgtutor.text import END, ExtendedVocabulary, Vocabulary
from pgtutor.text.written import as_written

# Hypotheses decoded together. The plain path holds [batch, tgt, src, hidden], so it takes fewer.
FAST_BATCH, PLAIN_BATCH = 1024, 192
COPIED_BATCH = 32
# For each article of a batch: the positions shown, its vocabulary, its ids and its hypotheses.
Found = tuple[list[list[int]], list[ExtendedVocabulary], Tensor, list[list[Hypothesis]]]


@dataclass(frozen=True)
class Article:
    index: int  # among those that were given
    text: str
    tokens: list[str]
    source: list[str]  # the tokens that the model reads

    @property
    def length(self) -> int:
        return len(self.tokens)

    def whole(self) -> "Article":
        """The same article, for a method that reads all of it."""
        return replace(self, source=self.tokens)


@dataclass(frozen=True)
class Result:
    article: Article
    shown: list[int]  # the positions of the source that the summary was made from
    extended: ExtendedVocabulary
    best: Hypothesis
    method: str  # one of the config's, or "unchanged" for a text that is too short
    note: str | None = None
    verbatim: str | None = None  # the summary as the article writes it, if it was copied whole

    @property
    def tokens(self) -> list[str]:
        return self.extended.decode(self.best.words)

    @property
    def unread(self) -> int:
        """How many of the article's last tokens the model did not read."""
        return self.article.length - len(self.article.source)


@dataclass
class Search:
    model: PointerGenerator
    vocabulary: Vocabulary
    rerank: Callable[[Tensor, list[Hypothesis]], Hypothesis]
    batched: PointerGenerator | None = None

    def results(
        self, articles: Sequence[Article], config: DecodingConfig, given: Collection[str]
    ) -> Iterator[Result]:
        """A result for each article, in no particular order. `given` names the user's settings."""
        if type(self.model) not in (PointerGenerator, ExtendedModel):
            check_step(self.model, len(self.vocabulary))
        groups: dict[DecodingConfig, list[Article]] = defaultdict(list)
        for article in sorted(articles, key=lambda article: len(article.source)):
            if is_too_short(article.tokens, config, given):
                yield self._unchanged(article)
            else:
                groups[fitted(config, given, article.length)].append(article)
        # For one article, loading the fast path would take longer than it saves.
        self.batched = for_batched_search(self.model, config) if len(articles) > 1 else None
        hypotheses = PLAIN_BATCH if self.batched is self.model else FAST_BATCH
        size = hypotheses // max(config.beam, 4) if self.batched else 1
        copying, streams = config.method != "decoder", 1
        if copying:
            size = min(size, COPIED_BATCH)
        elif hypotheses == FAST_BATCH and self.batched and self.model.v.is_cpu:
            streams = stream_count(len(articles), size)
        batches = [
            (batch, own_config)
            for own_config, group in groups.items()
            for batch in even_batches(group, size, streams)
        ]
        if copying:
            for batch in batches:
                yield from self._copy(*batch, fixed="max_length" in given)
        else:
            with closing(in_streams(self._search, batches, streams)) as searched:
                for batch, found in zip(batches, searched, strict=True):
                    yield from self._choose(*batch, found)

    def _search(self, articles: list[Article], config: DecodingConfig) -> Found:
        shown = self._selected(articles, config.select)
        extended, source = self._encoded(articles, shown)
        penalty = Penalties(config, self.vocabulary)
        if self.batched:
            finished = batched_beam_search(self.batched, source, config, penalty)
        else:
            finished = [beam_search(self.model, source, config, penalty)]
        return shown, extended, source, finished

    def _choose(
        self, articles: list[Article], config: DecodingConfig, found: Found
    ) -> Iterator[Result]:
        """`rerank` may be anybody's code, so this part stays in the caller's thread."""
        shown, extended, source, finished = found
        for row, article in enumerate(articles):
            best = self.rerank(source[row], finished[row])
            best, note = trimmed(best, extended[row].decode(best.words), config, article.length)
            yield Result(article, shown[row], extended[row], best, "decoder", note)

    def _copy(
        self, articles: list[Article], config: DecodingConfig, fixed: bool
    ) -> Iterator[Result]:
        if config.method == "selected-sentences":
            shown = self._selected(articles, config.select or config.min_length or 1)
            yield from self._copies(articles, shown, config.method)
            return
        kept, window = [], self.model.config.max_source
        for article in articles:
            sentences = story_sentences(article.text, window)
            if not sentences:  # A text without full stops has no sentence to copy.
                yield from self._choose([article], config, self._search([article], config))
                continue
            expected = expected_words(self.batched or self.model, self.vocabulary, sentences)
            chosen, note = key_sentences(
                sentences, expected, config.min_length, config.max_length, fixed
            )
            kept.append((article.whole(), chosen, note))
        if kept:
            wholes, summaries, notes = zip(*kept, strict=True)
            shown = [[i for sentence in chosen for i in sentence.positions] for chosen in summaries]
            copies = self._copies(list(wholes), shown, config.method)
            for copy, chosen, note in zip(copies, summaries, notes, strict=True):
                yield replace(copy, note=note, verbatim=as_written(chosen, copy.article.text))

    def _unchanged(self, article: Article) -> Result:
        (result,) = self._copies([article.whole()], [list(range(article.length))], "unchanged")
        return replace(result, note=TOO_SHORT, verbatim=article.text.strip())

    @torch.no_grad()
    def _copies(self, articles: list[Article], shown: list[list[int]], method: str) -> list[Result]:
        """Copy these positions. Teacher forcing gives the numbers that decoding would have."""
        extended, source = self._encoded(articles, shown)
        ids = [row[: len(own)] for row, own in zip(source.tolist(), shown, strict=True)]
        batch = Batch.of([Example(own, [*own, END]) for own in ids]).to(source.device)
        output = (self.batched or self.model).eval()(batch)
        results = []
        for row, article in enumerate(articles):
            steps = row, slice(len(ids[row]) + 1)
            numbers = output.log_likelihood[steps].tolist(), output.p_gen[steps].tolist()
            best = Hypothesis([*ids[row], END], *numbers)
            results.append(Result(article, shown[row], extended[row], best, method))
        return results

    def _selected(self, articles: list[Article], wanted: int) -> list[list[int]]:
        """The positions of each article's best `wanted` tokens, or all of them if that is 0."""
        if not wanted:
            return [list(range(len(article.source))) for article in articles]
        pairs = zip(articles, self._chances(articles), strict=True)
        return [best_sentences(article.source, chances, wanted) for article, chances in pairs]

    def _chances(self, articles: list[Article]) -> list[list[float]]:
        _, source = self._encoded(articles, self._selected(articles, 0))
        rows = word_chances(self.batched or self.model, source).tolist()
        return [row[: len(article.source)] for row, article in zip(rows, articles, strict=True)]

    def _encoded(
        self, articles: list[Article], shown: list[list[int]]
    ) -> tuple[list[ExtendedVocabulary], Tensor]:
        texts = [[a.source[i] for i in own] for a, own in zip(articles, shown, strict=True)]
        extended = [ExtendedVocabulary(self.vocabulary, tokens) for tokens in texts]
        ids = [own.encode(tokens) for own, tokens in zip(extended, texts, strict=True)]
        return extended, padded(ids).to(self.model.v.device)
