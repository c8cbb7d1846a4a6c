"""A corpus in a file or a folder. A file belongs to the split that its name or its folder's has."""

import copy
import hashlib
import json
from collections.abc import Callable, Iterator
from pathlib import Path

from pgtutor import UserError
from pgtutor.corpora.columns import Columns, Rows, Wanted
from pgtutor.corpora.corpus import Corpus, Story, split_named
from pgtutor.corpora.dataset_formats import (
    articles_beside,
    read_archive,
    read_bin,
    read_parallel,
    read_story,
    summaries_beside,
)
from pgtutor.corpora.encodings import suffix_of
from pgtutor.corpora.tables import read_arrow, read_csv, read_json, read_workbook
from pgtutor.support.files import reading
from pgtutor.support.progress import warn_once

READERS: dict[str, Callable[[Path, Wanted], Rows]] = {
    **dict.fromkeys([".parquet", ".arrow"], read_arrow),
    **dict.fromkeys([".jsonl", ".json", ".ndjson"], read_json),
    **dict.fromkeys([".csv", ".tsv"], read_csv),
    ".xlsx": read_workbook,
    ".story": read_story,
    **dict.fromkeys([".tgz", ".tar", ".zip"], read_archive),
    ".bin": read_bin,
    **dict.fromkeys([".source", ".src"], read_parallel),
}
_NOT_DATA = ("dataset_info.json", "dataset_infos.json", "dataset_dict.json")


class LocalCorpus(Corpus):
    """The stories of a data file, or of all the data files in a folder."""

    def __init__(self, path: Path, name: str | None = None, columns: Columns | None = None) -> None:
        self.path, self.columns = path, columns or Columns()
        self.name = name or path.resolve().name
        with reading(path):
            self.files = list(_data_files(path)) if path.is_dir() else [_single_file(path)]
        if not self.files or not _reader_of(self.files[0]):
            raise UserError(f"{path} holds no data that can be read: {', '.join(READERS)} files.")
        self._by_split: dict[str | None, list[Path]] = {}
        for file in self.files:
            self._by_split.setdefault(self._split_of(file), []).append(file)
        unnamed = self._by_split.get(None)
        if unnamed and len(self._by_split) > 1:
            warn_once(
                f"Ignoring {len(unnamed)} files that belong to no split, such as {unnamed[0]}."
            )

    def has_own(self, split: str) -> bool:
        return split in self._by_split

    def unsplit(self) -> Corpus | None:
        """A file that is named outright can be split whatever it is called: test-cricket.csv."""
        if self.path.is_dir():
            return super().unsplit()
        whole = copy.copy(self)
        whole._by_split = {None: self.files}
        return whole

    def stories(self, split: str) -> Iterator[Story]:
        return self._stories_in(self._files_of(split))

    def all_stories(self) -> Iterator[Story]:
        return self._stories_in(self.files)

    def fingerprint(self, split: str) -> str:
        digest = hashlib.sha256(self.columns.fingerprint.encode())
        for file in self._files_of(split):
            for part in filter(None, (file, summaries_beside(file))):
                with reading(part), part.open("rb") as content:
                    digest.update(hashlib.file_digest(content, "sha256").digest())
        return digest.hexdigest()[:32]

    def _stories_in(self, files: list[Path]) -> Iterator[Story]:
        wanted = self.columns.wanted
        rows = (row for file in files for row in (_reader_of(file) or read_csv)(file, wanted))
        return self.columns.stories(rows)

    def _files_of(self, split: str) -> list[Path]:
        has_splits = list(self._by_split) != [None]
        split_files = self._by_split.get(split) if has_splits else self.files
        if not split_files:
            names = ", ".join(file.name for file in self.files[:6])
            raise UserError(
                f"{self.path} has no {split} split: no '{split}' in the name of {names}."
            )
        seen: dict[str, Path] = {}
        for file in split_files:  # as in a download with one folder for each version
            if seen.setdefault(file.name, file) != file:
                raise UserError(
                    f"{seen[file.name]} and {file} may be the same data. Give one folder."
                )
        return split_files

    def _split_of(self, file: Path) -> str | None:
        *folders, name = file.relative_to(self.path).parts if self.path.is_dir() else [file.name]
        names = folders if suffix_of(file) == ".story" else [*folders, name]  # train-crash.story
        return next(filter(None, map(split_named, reversed(names))), None)


def _reader_of(file: Path) -> Callable[[Path, Wanted], Rows] | None:
    if suffix_of(file) in READERS:
        return READERS[suffix_of(file)]
    if summaries_beside(file):
        return read_parallel
    return read_csv if suffix_of(file) == ".txt" else None  # a spreadsheet's "Unicode text"


def _single_file(path: Path) -> Path:
    """The file to read. Given the summaries of a parallel pair, it is the file of articles."""
    return path if suffix_of(path) in READERS else articles_beside(path) or path


def _data_files(folder: Path) -> Iterator[Path]:
    """The folder's files and its splits' subfolders. If it has no files, all its subfolders."""
    state = folder / "state.json"
    if state.is_file():  # from `save_to_disk`; caches may lie beside it
        try:
            for file in json.loads(state.read_bytes())["_data_files"]:
                yield folder / file["filename"]
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(f"{state} is not what `save_to_disk` writes ({error}).") from error
        return
    found = [p for p in sorted(folder.iterdir()) if not p.name.startswith((".", "~$", "__MACOSX"))]
    files = [path for path in found if path.is_file() and path.name not in _NOT_DATA]
    data = [file for file in files if suffix_of(file) in READERS]
    data = data or [file for file in files if summaries_beside(file)]
    yield from data
    for inner in filter(Path.is_dir, found):
        if not data or split_named(inner.name):
            yield from _data_files(inner)
        elif next(_data_files(inner), None):
            warn_once(f"Reading the files in {folder}, and not those in {inner}.")
