"""From articles to summaries: which method each article gets, and in which batches."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain

import torch
from torch import Tensor

from pgtutor.batches import Batch, Example, padded
from pgtutor.beam_search import Hypothesis, beam_search
from pgtutor.config import DecodingConfig
from pgtutor.decoding.batched_search import Decoder, batched_beam_search
from pgtutor.decoding.lengths import TOO_SHORT, fitted, is_too_short, trimmed
from pgtutor.decoding.streams import even_batches, in_streams, stream_count
from pgtutor.extensions.key_sentences import key_sentences
from pgtutor.extensions.key_sentences.candidates import story_sentences
from pgtutor.extensions.penalties import Penalties
from pgtutor.extensions.selector import best_sentences, expected_words, word_chances
from pgtutor.model import PointerGenerator
from pgtutor.text import END, PAD, ExtendedVocabulary, Vocabulary
from pgtutor.text.written import as_written

# Hypotheses decoded together. A plain `step` holds [batch, tgt, src, hidden], so it takes fewer.
FAST_BATCH, PLAIN_BATCH = 1024, 192
COPIED_BATCH = 32
# For each article of a batch: the positions shown, its vocabulary, its ids and its hypotheses.
Found = tuple[list[list[int]], list[ExtendedVocabulary], Tensor, list[list[Hypothesis]]]


@dataclass(frozen=True)
class Article:
    """A text that is to be summarised."""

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
    """An article's summary, as the search found it."""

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
    """One request's way through the articles."""

    model: PointerGenerator
    vocabulary: Vocabulary
    rerank: Callable[[Tensor, list[Hypothesis]], Hypothesis]
    batched: Decoder | None = None  # None decodes one article at a time

    def results(
        self, articles: Sequence[Article], config: DecodingConfig, given: Collection[str]
    ) -> Iterator[Result]:
        """A result for each article, in no particular order. `given` names the user's settings."""
        groups: dict[DecodingConfig, list[Article]] = defaultdict(list)
        for article in sorted(articles, key=lambda article: len(article.source)):
            if is_too_short(article.tokens, config, given):
                yield self._unchanged(article)
            else:
                groups[fitted(config, given, article.length)].append(article)
        if config.method == "decoder":
            yield from self._decode(groups)
            return
        for group in groups.values():
            for batch in even_batches(group, COPIED_BATCH, streams=1):
                yield from self._copy(batch, config, fixed="max_length" in given)

    def _decode(self, groups: dict[DecodingConfig, list[Article]]) -> Iterator[Result]:
        """Search in batches. Each group of articles has a config of its own."""
        ordered = list(chain.from_iterable(groups.values()))
        size, streams = 1, 1
        if len(ordered) > 1:
            from pgtutor.decoding.fast_decoder import choose_decoder  # Numba takes a second.

            config = list(groups)[-1]  # that of the longest articles
            extremes = [ordered[0], ordered[-1]]  # the shortest and the longest
            _, source = self._encoded(extremes, self._selected(extremes, config.select))
            self.batched = choose_decoder(self.model, source, config)
            if self.batched is self.model:
                size = PLAIN_BATCH // max(config.beam, 4)
            elif self.batched:
                size = FAST_BATCH // max(config.beam, 4)
                streams = stream_count(len(ordered), size)
        batches = [
            (batch, config)
            for config, group in groups.items()
            for batch in even_batches(group, size, streams)
        ]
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
            expected = expected_words(self.model, self.vocabulary, sentences)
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
        ids = [row[row != PAD].tolist() for row in source]
        batch = Batch.of([Example(words, [*words, END]) for words in ids]).to(source.device)
        output = self.model.eval()(batch)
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
        rows = word_chances(self.model, source).tolist()
        return [row[: len(article.source)] for row, article in zip(rows, articles, strict=True)]

    def _encoded(
        self, articles: list[Article], shown: list[list[int]]
    ) -> tuple[list[ExtendedVocabulary], Tensor]:
        extended, ids = [], []
        for article, positions in zip(articles, shown, strict=True):
            tokens = [article.source[i] for i in positions]
            extended.append(ExtendedVocabulary(self.vocabulary, tokens))
            ids.append(extended[-1].encode(tokens))
        return extended, padded(ids).to(self.model.v.device)
