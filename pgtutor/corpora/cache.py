"""A split is tokenized once. Its vocabulary, and the ids that training reads, come from that."""

import hashlib
import json
import shutil
import struct
from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from itertools import count, islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock
from numpy.typing import NDArray

from pgtutor import UserError, resources
from pgtutor.batches import Example
from pgtutor.corpora.chunks import PAIR, Chunk, tokenize_chunk
from pgtutor.corpora.columns import plain_name
from pgtutor.corpora.corpus import Corpus, Story
from pgtutor.support.files import write_bytes
from pgtutor.support.progress import log, progress
from pgtutor.support.workers import in_workers
from pgtutor.text import Vocabulary, tokenizer

LAYOUT = 2  # Part of every key: raise it whenever an entry's files change.
CHUNK_ROWS = 1000  # A worker's task, and the unit in which an interrupted preparation is kept.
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


def tokenized(corpus: Corpus, split: str) -> list[Chunk]:
    """The split's tokens. They are made by as many processes as torch has threads."""

    def build(folder: Path) -> None:
        stories, started = iter(corpus.stories(split)), deque[tuple[Path, int]]()
        bar = progress(total=corpus.size(split), desc=f"Tokenizing {split}", unit=" articles")

        def tasks() -> Iterator[tuple[list[Story], list[str]]]:
            for number in count():
                rows = list(islice(stories, CHUNK_ROWS))
                if not rows:
                    return
                path = folder / f"{number:06}.npz"
                if path.exists():
                    bar.update(len(rows))
                    continue
                started.append((path, len(rows)))
                columns = sorted({name for story in rows for name in story.labels})
                yield [replace(story, labels={}) for story in rows], columns

        with bar:
            for content in in_workers(tokenize_chunk, tasks(), torch.get_num_threads()):
                path, rows = started.popleft()
                write_bytes(path, content)
                bar.update(rows)

    folder = _cached(["tokens", corpus.fingerprint(split), CHUNK_ROWS], build)
    return list(map(Chunk, sorted(folder.glob("*.npz"))))


def build_vocabulary(corpus: Corpus, size: int, min_count: int = 1) -> Vocabulary:
    """The commonest words of the training split's articles and summaries."""

    def build(folder: Path) -> None:
        counts: Counter[str] = Counter()
        total = 0
        for chunk in progress(tokenized(corpus, "train"), desc="Counting words", unit=" chunks"):
            in_chunk = chunk.counts()
            counts.update(in_chunk)
            total += sum(in_chunk.values())
            if len(counts) > max(MAX_COUNTED_WORDS, 4 * size):
                counts = Counter(dict(counts.most_common(len(counts) // 2)))
        kept = Vocabulary(Vocabulary.commonest(counts, size, min_count).counts, total)
        (folder / "vocabulary.json").write_text(json.dumps(asdict(kept)), encoding="utf-8")

    folder = _cached(["vocabulary", corpus.fingerprint("train"), size, min_count], build)
    return Vocabulary(**json.loads((folder / "vocabulary.json").read_bytes()))


def encode_split(
    corpus: Corpus, split: str, vocabulary: Vocabulary, max_source: int, max_target: int
) -> EncodedSplit:
    """Each of a row's alternative references makes an example."""

    def build(folder: Path) -> None:
        chunks = tokenized(corpus, split)
        with (folder / "ids.bin").open("wb") as ids, (folder / "lengths.bin").open("wb") as lengths:
            for chunk in progress(chunks, desc=f"Encoding {split}", unit=" chunks"):
                for source, target in chunk.examples(vocabulary, max_source, max_target):
                    ids.write(source.tobytes() + target.tobytes())
                    lengths.write(struct.pack("<2i", len(source), len(target)))
        skipped = sum(chunk.about["blank"] for chunk in chunks)
        (folder / "about.json").write_text(json.dumps({"skipped": skipped}), encoding="utf-8")

    key = ["encoded", corpus.fingerprint(split), vocabulary.words, max_source, max_target]
    encoded = EncodedSplit(_cached(key, build))
    if encoded.skipped:
        log.warning(f"Skipped {encoded.skipped} {split} rows with a blank article or summary.")
    return encoded


def rows_with(corpus: Corpus, split: str, column: str, value: str) -> NDArray[np.bool_]:
    """For each encoded row, whether it has this value. Capitals and outer spaces do not count."""
    column, value = plain_name(column), plain_name(value)
    if not any(column in chunk.about["columns"] for chunk in tokenized(corpus, split)):
        return np.zeros(len(survey(corpus, split)), dtype=bool)

    def build(folder: Path) -> None:
        usable = (story for story in corpus.stories(split) if not story.blank)
        labels = (story.labels.get(column, "") for story in usable for _ in story.references)
        found = (plain_name(label) == value for label in labels)
        np.fromiter(found, dtype=bool).tofile(folder / "rows.bin")

    folder = _cached(["rows", corpus.fingerprint(split), column, value], build)
    return np.fromfile(folder / "rows.bin", dtype=bool)


def survey(corpus: Corpus, split: str) -> NDArray[np.void]:
    """For each encoded row, hashes of its `article` and `summary`, and the summary's `length`."""
    rows = np.concatenate([np.empty(0, PAIR), *map(Chunk.pairs, tokenized(corpus, split))])
    if not len(rows):
        raise UserError(f"The {split} split of {corpus.name} has no row with article and summary.")
    return rows


def content_digest(corpus: Corpus, split: str) -> str:
    """Unlike a fingerprint, this stays the same when a file is saved or read in another way."""
    rows = survey(corpus, split)
    return hashlib.sha256(rows["article"].tobytes() + rows["summary"].tobytes()).hexdigest()[:32]


def _cached(key: list[Any], build: Callable[[Path], None]) -> Path:
    """The folder for `key`, which gets its name only once it is whole.

    `build` fills it, and may find there what an interrupted one left.
    """
    digest = hashlib.sha256(json.dumps([LAYOUT, tokenizer.VERSION, *key]).encode()).hexdigest()
    folder = resources.cache_folder() / f"{key[0]}-{digest[:24]}"
    partial = folder.with_suffix(".partial")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):  # Jobs side by side share one preparation.
            if not _is_whole(folder):
                shutil.rmtree(folder, ignore_errors=True)
                partial.mkdir(exist_ok=True)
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
