"""ROUGE F1 from 0 to 100, computed by `rouge-score` with stemming and a sentence a line."""

from functools import lru_cache
from itertools import chain, groupby

from rouge_score import rouge_scorer, scoring, tokenizers

from pgtutor.metrics.overlap import Sentences
from pgtutor.text import split_sentences

ROUGES = ("rouge1", "rouge2", "rougeLsum")


class _AlreadyStemmed(tokenizers.Tokenizer):
    def tokenize(self, text: str) -> list[str]:
        return text.split()


_STEMMER = tokenizers.DefaultTokenizer(use_stemmer=True)
_NGRAMS = rouge_scorer.RougeScorer(["rouge1", "rouge2"], tokenizer=_AlreadyStemmed())
_SUBSEQUENCES = rouge_scorer.RougeScorer(["rougeLsum"], tokenizer=_AlreadyStemmed())


def rouge(summary: Sentences, reference: Sentences) -> dict[str, float]:
    """The very values of a plain `RougeScorer`, sooner: each word is stemmed once."""
    summary, reference = _stemmed(summary), _stemmed(reference)
    scores = _NGRAMS.score(_text(reference), _text(summary))
    ngram_scores = {name: 100 * score.fmeasure for name, score in scores.items()}
    return ngram_scores | {"rougeLsum": 100 * _rouge_l(summary, reference)}


def lead3(article: list[str]) -> Sentences:
    """The baseline that is hard to beat: the article's first three sentences."""
    return split_sentences(article)[:3]


def _rouge_l(summary: Sentences, reference: Sentences) -> float:
    """Unshared words cannot be in a common subsequence, so the quadratic search can do without.

    In the summary one is left of each run of them: that keeps the library's choice among ties.
    """
    lengths = sum(map(len, summary)), sum(map(len, reference))
    shared = set(chain(*summary)) & set(chain(*reference))
    if not shared:
        return 0.0
    reference = [[word for word in sentence if word in shared] for sentence in reference]
    summary = [
        [
            w
            for known, run in groupby(sentence, shared.__contains__)
            for w in (run if known else "_")
        ]
        for sentence in summary
    ]
    recall = _SUBSEQUENCES.score(_text(reference), _text(summary))["rougeLsum"].recall
    hits = round(recall * sum(map(len, reference)))
    return scoring.fmeasure(hits / lengths[0], hits / lengths[1])


def _stemmed(sentences: Sentences) -> Sentences:
    return [list(chain.from_iterable(map(_stems, sentence))) for sentence in sentences]


@lru_cache(maxsize=200_000)
def _stems(token: str) -> tuple[str, ...]:
    return tuple(_STEMMER.tokenize(token))


def _text(sentences: Sentences) -> str:
    return "\n".join(map(" ".join, sentences))
