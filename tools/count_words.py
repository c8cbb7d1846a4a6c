"""Write data/results/words.json for lesson 01: what vocabularies miss, and what leads hold.

    python tools/count_words.py

Words are counted in the first 100,000 training stories. The next 3,000 are the unseen news, since
the other splits of our copy have lost the capitals that tell a name from a word.
"""

from collections import Counter
from itertools import islice
from statistics import fmean
from typing import Any

from pgtutor import resources
from pgtutor.corpora import Story, open_corpus
from pgtutor.metrics.rouge import rouge
from pgtutor.support.files import write_json
from pgtutor.text import article_tokens, sentences_of, split_sentences, summary_tokens
from pgtutor.text.tokenizer import cased_tokens

COUNTED, UNSEEN, SENTENCES = 100_000, 3_000, 12
SIZES = (1_000, 3_000, 10_000, 20_000, 50_000, 100_000, 200_000)


def names_in(summary: str) -> list[str]:
    """Capitalised words that do not open a line."""
    words = (word for line in summary.splitlines() for word, _ in cased_tokens(line)[1:])
    return [word.lower() for word in words if word.istitle()]


def missed(known: set[str], stories: list[Story]) -> dict[str, Any]:
    """The percentages that a vocabulary misses, and of missed tokens that the article has."""
    summaries = [summary_tokens(story.summary) for story in stories]
    sources = [set(article_tokens(story.article)[:400]) for story in stories]
    pairs = list(zip(summaries, sources, strict=True))
    shares = {
        "tokens": [token not in known for tokens in summaries for token in tokens],
        "names": [name not in known for story in stories for name in names_in(story.summary)],
        "summaries": [not known.issuperset(tokens) for tokens in summaries],
        "in_article": [t in source for tokens, source in pairs for t in tokens if t not in known],
    }
    return {"size": len(known)} | {name: 100 * fmean(flags) for name, flags in shares.items()}


def rouge_by_position(stories: list[Story]) -> list[float]:
    """ROUGE-1 of an article's first sentence alone, of its second alone, and so on."""
    pairs = [(split_sentences(article_tokens(s.article)), sentences_of(s.summary)) for s in stories]
    long_enough = [pair for pair in pairs if len(pair[0]) >= SENTENCES]
    return [
        fmean(rouge([article[n]], reference)["rouge1"] for article, reference in long_enough)
        for n in range(SENTENCES)
    ]


if __name__ == "__main__":
    stories = (story for story in open_corpus("cnn_dailymail").stories("train") if not story.blank)
    counts: Counter[str] = Counter()
    for story in islice(stories, COUNTED):
        counts.update(article_tokens(story.article) + summary_tokens(story.summary))
    unseen, ranked = list(islice(stories, UNSEEN)), [word for word, _ in counts.most_common()]
    results = {
        "counted": COUNTED,
        "unseen": len(unseen),
        "distinct": len(counts),
        "missed": [missed(set(ranked[:size]), unseen) for size in SIZES],
        "rouge1_by_sentence": rouge_by_position(unseen),
    }
    write_json(resources.RESULTS / "words.json", results)
