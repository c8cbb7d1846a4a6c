"""VERT: how near a summary is to its reference in meaning, from 0 to 1.

The original rests on InferSent and word2vec, 9 GB of downloads. This one uses a small sentence
model for both of its halves, so its values CANNOT be compared with the published ones.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache
from importlib.util import find_spec

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from pgtutor import UserError
from pgtutor.text import tokenize

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
DISTANCE_CAP = math.sqrt(2)  # between unrelated unit vectors; the original's word2vec needs 5
Embed = Callable[[list[str]], NDArray[np.float32]]


def vert_formula(similarity: float, distance: float, cap: float = DISTANCE_CAP) -> float:
    """Combine the texts' cosine similarity and their Word Mover's Distance."""
    return (1 + similarity - min(distance, cap) / cap) / 2


class Vert:
    """Scores summaries against references. Embeddings are cached, since many texts recur."""

    def __init__(self, embed: Embed, stop_words: Iterable[str]) -> None:
        self._embed, self._stop_words = embed, frozenset(stop_words)
        self._vectors: dict[str, NDArray[np.float32]] = {}

    def __call__(self, summaries: list[str], references: list[str]) -> list[float]:
        summaries = [" ".join(tokenize(text)) for text in summaries]
        references = [" ".join(tokenize(text)) for text in references]
        texts = summaries + references
        self._cache_vectors(texts)
        self._cache_vectors(word for text in texts for word in self._bag_of_words(text))
        return [
            vert_formula(float(self._vectors[a] @ self._vectors[b]), self._movers_distance(a, b))
            for a, b in zip(summaries, references, strict=True)
        ]

    def _cache_vectors(self, texts: Iterable[str]) -> None:
        new = sorted(set(texts) - self._vectors.keys())
        if new:
            vectors = self._embed(new)
            unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
            self._vectors.update(zip(new, unit, strict=True))

    def _bag_of_words(self, text: str) -> Counter[str]:
        return Counter(w for w in text.split() if w[0].isalnum() and w not in self._stop_words)

    def _movers_distance(self, one: str, other: str) -> float:
        """Return the Word Mover's Distance between two texts, without their stop words."""
        import ot

        bags = self._bag_of_words(one), self._bag_of_words(other)
        if not all(bags):
            return DISTANCE_CAP
        masses = (np.array(list(bag.values())) / bag.total() for bag in bags)
        costs = cdist(*([self._vectors[word] for word in bag] for bag in bags))
        return float(ot.emd2(*masses, costs))


def is_installed() -> bool:
    """Whether the libraries of the extra `vert` are there."""
    return all(map(find_spec, ("sentence_transformers", "ot")))


@cache
def load_vert() -> Vert:
    """Return the VERT scorer. The first call downloads its sentence model, of 90 MB."""
    if not is_installed():
        raise UserError(
            'VERT is an optional extra. In the project\'s folder: pip install -e ".[vert]"'
        )
    from sentence_transformers import SentenceTransformer
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    try:
        model = SentenceTransformer(MODEL)
    except Exception as error:  # Each layer under it has exceptions of its own.
        raise UserError(f"Cannot load {MODEL} for VERT ({error}). Use --no-vert.") from error
    return Vert(lambda texts: model.encode(texts, show_progress_bar=False), ENGLISH_STOP_WORDS)
