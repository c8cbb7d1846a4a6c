"""Where articles come from, and how they become batches."""

from pathlib import Path

from pgtutor.corpora.corpus import SPLITS, Corpus, Story
from pgtutor.corpora.hub import cnn_dailymail
from pgtutor.corpora.local import LocalCorpus
from pgtutor.corpora.newswire import Newswire
from pgtutor.errors import UserError

__all__ = ["SPLITS", "Corpus", "LocalCorpus", "Newswire", "Story", "open_corpus"]


def open_corpus(source: str | Path | Corpus) -> Corpus:
    """`newswire`, `cnn_dailymail`, or the path of a file or folder."""
    if isinstance(source, Corpus):
        return source
    if source == "newswire":
        return Newswire()
    if source == "cnn_dailymail":
        return cnn_dailymail()
    if not Path(source).exists():
        raise UserError(
            f"There is no data at '{source}'. Give a file, a folder, 'newswire' or 'cnn_dailymail'."
        )
    return LocalCorpus(Path(source))
