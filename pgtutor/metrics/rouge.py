"""ROUGE F1 from 0 to 100, computed by `rouge-score` with stemming and a sentence a line."""

from collections import Counter
from functools import lru_cache
from itertools import chain, groupby
from types import SimpleNamespace

from rouge_score import rouge_scorer, scoring, tokenizers

from pgtutor.metrics.overlap import Sentences
from pgtutor.text.sentences import article_sentences

ROUGE_TITLES = {"rouge1": "ROUGE-1", "rouge2": "ROUGE-2", "rougeLsum": "ROUGE-L"}
ROUGES = tuple(ROUGE_TITLES)
_STEMMER = tokenizers.DefaultTokenizer(use_stemmer=True)
# Its input is stemmed already, so its tokenizer only splits at spaces.
_NGRAMS = rouge_scorer.RougeScorer(ROUGES[:2], tokenizer=SimpleNamespace(tokenize=str.split))


def rouge(summary: Sentences, reference: Sentences) -> dict[str, float]:
    """Return ROUGE-1, -2 and -Lsum. They equal `RougeScorer`'s, but stems are cached for speed."""
    summary, reference = _stemmed(summary), _stemmed(reference)
    scores = _NGRAMS.score(" ".join(chain(*reference)), " ".join(chain(*summary)))
    ngram_scores = {name: 100 * score.fmeasure for name, score in scores.items()}
    return ngram_scores | {"rougeLsum": 100 * _rouge_l(summary, reference)}


def best_rouge(summary: Sentences, references: list[Sentences]) -> dict[str, float]:
    """Return each ROUGE against its best reference, as `RougeScorer.score_multi` does."""
    scores = [rouge(summary, reference) for reference in references]
    return {name: max(score[name] for score in scores) for name in ROUGES}


def lead3(article: list[str]) -> Sentences:
    """Return the lead-3 baseline: the article's first three sentences."""
    return article_sentences(article)[:3]


def _rouge_l(summary: Sentences, reference: Sentences) -> float:
    """Return rougeLsum, the F1 of words in a longest common subsequence with some sentence."""
    matched: Counter[str] = Counter()
    for wanted in reference:
        places = {place for sentence in summary for place in _common_subsequence(wanted, sentence)}
        matched.update(wanted[place] for place in places)
    hits = (matched & Counter(chain(*summary))).total()
    if not hits:
        return 0.0
    return scoring.fmeasure(hits / sum(map(len, summary)), hits / sum(map(len, reference)))


def _common_subsequence(wanted: list[str], sentence: list[str]) -> list[int]:
    """Return the positions in `wanted` of its longest common subsequence with `sentence`.

    The library's search is quadratic, so unshared words are dropped first. In `sentence` each run
    of them leaves one placeholder, so that ties are broken as they would be otherwise.
    """
    shared = set(wanted).intersection(sentence)
    places = [place for place, word in enumerate(wanted) if word in shared]
    if not places:
        return []
    runs = groupby(sentence, shared.__contains__)
    shortened = [word for is_shared, run in runs for word in (run if is_shared else [""])]
    return [places[i] for i in rouge_scorer.lcs_ind([wanted[place] for place in places], shortened)]


def _stemmed(sentences: Sentences) -> Sentences:
    return [list(chain.from_iterable(map(_stems, sentence))) for sentence in sentences]


@lru_cache(maxsize=200_000)
def _stems(token: str) -> tuple[str, ...]:
    return tuple(_STEMMER.tokenize(token))
