"""A split is tokenized and encoded once, into files that training maps into memory."""

import hashlib
import json
import shutil
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from pgtutor import UserError, resources
from pgtutor.batches import Example
from pgtutor.corpora.columns import plain_name
from pgtutor.corpora.corpus import Corpus, Story, content_hash
from pgtutor.support.progress import log, progress
from pgtutor.text import Vocabulary, article_tokens, summary_tokens, tokenizer

LAYOUT = 2
_PAIR = np.dtype([("article", "<i8"), ("summary", "<i8"), ("length", "<i8")])
MAX_COUNTED_WORDS = 1_000_000  # Past this the rarest are forgotten, so that memory stays bounded.


class EncodedSplit:
    """ids.bin holds each example's source, then its target; lengths.bin has their lengths."""

    def __init__(self, folder: Path) -> None:
        self._ids_file = folder / "ids.bin"
        lengths = np.fromfile(folder / "lengths.bin", dtype="<i4")
        self._offsets = np.concatenate([[0], lengths.cumsum(dtype=np.int64)])
        self.source_lengths = lengths[::2]
        self.skipped: int = json.loads((folder / "about.json").read_bytes())["skipped"]

    def __len__(self) -> int:
        return len(self.source_lengths)

    def take(self, indices: Any) -> list[Example]:
        # Mapped afresh each time: a lasting map would keep every page it has touched resident.
        ids = np.memmap(self._ids_file, dtype="<i4", mode="r")
        bounds = (self._offsets[2 * index : 2 * index + 3] for index in indices)
        return [Example(np.array(ids[a:b]), np.array(ids[b:c])) for a, b, c in bounds]


def build_vocabulary(corpus: Corpus, size: int, min_count: int = 1) -> Vocabulary:
    """The commonest words of the training split's articles and summaries."""

    def build(folder: Path) -> None:
        counts: Counter[str] = Counter()
        total = 0
        for source, targets in _tokenized(corpus, "train", "Counting words"):
            for tokens in [source, *targets] if targets else []:
                counts.update(tokens)
                total += len(tokens)
            if len(counts) > max(MAX_COUNTED_WORDS, 4 * size):
                counts = Counter(dict(counts.most_common(len(counts) // 2)))
        kept = Vocabulary(Vocabulary.commonest(counts, size, min_count).counts, total)
        (folder / "vocabulary.json").write_text(json.dumps(asdict(kept)), encoding="utf-8")

    folder = _cached(["vocabulary", corpus.fingerprint("train"), size, min_count], build)
    return Vocabulary(**json.loads((folder / "vocabulary.json").read_bytes()))


def encode_split(
    corpus: Corpus, split: str, vocabulary: Vocabulary, max_source: int, max_target: int
) -> EncodedSplit:
    def build(folder: Path) -> None:
        skipped = 0
        with (folder / "ids.bin").open("wb") as ids, (folder / "lengths.bin").open("wb") as lengths:
            for source, targets in _tokenized(corpus, split, f"Encoding {split}"):
                skipped += not targets
                for target in targets:  # Each alternative reference makes an example.
                    row = Example.encode(source, target, vocabulary, max_source, max_target)
                    ids.write(np.array([*row.source, *row.target], dtype="<i4").tobytes())
                    lengths.write(np.array([len(row.source), len(row.target)], "<i4").tobytes())
        (folder / "about.json").write_text(json.dumps({"skipped": skipped}), encoding="utf-8")

    key = ["encoded", corpus.fingerprint(split), vocabulary.words, max_source, max_target]
    encoded = EncodedSplit(_cached(key, build))
    if encoded.skipped:
        log.warning(f"Skipped {encoded.skipped} {split} rows with a blank article or summary.")
    return encoded


def rows_with(corpus: Corpus, split: str, column: str, value: str) -> NDArray[np.bool_]:
    """For each encoded row, whether it has this value. Capitals and outer spaces do not count."""
    column, value = plain_name(column), plain_name(value)

    def build(folder: Path) -> None:
        pairs = _pairs(corpus, split)
        found = (plain_name(story.labels.get(column, "")) == value for story, _ in pairs)
        np.fromiter(found, dtype=bool).tofile(folder / "rows.bin")

    folder = _cached(["rows", corpus.fingerprint(split), column, value], build)
    return np.fromfile(folder / "rows.bin", dtype=bool)


def survey(corpus: Corpus, split: str) -> NDArray[np.void]:
    """For each encoded row, hashes of its `article` and `summary`, and the summary's `length`."""

    def build(folder: Path) -> None:
        rows = (
            (content_hash(story.article), content_hash(summary), len(summary_tokens(summary)))
            for story, summary in _pairs(corpus, split)
        )
        np.fromiter(rows, dtype=_PAIR).tofile(folder / "pairs.bin")

    rows = np.fromfile(_cached(["survey", corpus.fingerprint(split)], build) / "pairs.bin", _PAIR)
    if not len(rows):
        raise UserError(f"The {split} split of {corpus.name} has no row with article and summary.")
    return rows


def content_digest(corpus: Corpus, split: str) -> str:
    """Unlike a fingerprint, this stays the same when a file is saved or read in another way."""
    rows = survey(corpus, split)
    return hashlib.sha256(rows["article"].tobytes() + rows["summary"].tobytes()).hexdigest()[:32]


def _pairs(corpus: Corpus, split: str) -> Iterator[tuple[Story, str]]:
    usable = (story for story in corpus.stories(split) if not story.blank)
    return ((story, reference) for story in usable for reference in story.references)


def _tokenized(
    corpus: Corpus, split: str, task: str
) -> Iterator[tuple[list[str], list[list[str]]]]:
    """Each row's article and references. A blank row has no references."""
    for story in progress(corpus.stories(split), desc=task, unit=" articles"):
        references = () if story.blank else story.references
        yield article_tokens(story.article), list(map(summary_tokens, references))


def _cached(key: list[Any], build: Callable[[Path], None]) -> Path:
    """The cache's folder for `key`. `build` fills a new one, which is renamed once complete."""
    digest = hashlib.sha256(json.dumps([LAYOUT, tokenizer.VERSION, *key]).encode()).hexdigest()
    folder = resources.cache_folder() / f"{key[0]}-{digest[:24]}"
    partial = folder.with_suffix(".partial")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):  # Jobs side by side share one preparation.
            if not _is_whole(folder):
                for stale in (folder, partial):
                    shutil.rmtree(stale, ignore_errors=True)
                partial.mkdir()
                build(partial)
                (partial / "sizes.json").write_text(json.dumps(_sizes(partial)), encoding="utf-8")
                partial.rename(folder)
    except OSError as error:
        raise UserError(
            f"Cannot write the cache in {folder.parent}: {error.strerror or error}. "
            "Set PGTUTOR_CACHE to use another folder."
        ) from error
    return folder


def _sizes(folder: Path) -> dict[str, int]:
    return {f.name: f.stat().st_size for f in folder.iterdir() if f.name != "sizes.json"}


def _is_whole(folder: Path) -> bool:
    try:
        return bool(json.loads((folder / "sizes.json").read_bytes()) == _sizes(folder))
    except (OSError, ValueError):
        return False
