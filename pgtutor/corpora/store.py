"""The entries of the cache: folders that get their name only once they are whole."""

import hashlib
import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from filelock import FileLock

from pgtutor import UserError, resources
from pgtutor.text import tokenizer

LAYOUT = 2


def cached(key: list[Any], build: Callable[[Path], None]) -> Path:
    """The folder for `key`. `build` fills it, and may find there what an interrupted one left."""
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
