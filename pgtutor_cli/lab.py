"""`pgtutor lab`: copy the lessons into a learner's own folder, and open JupyterLab there."""

import hashlib
import json
import os
import subprocess
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from pgtutor import UserError, resources
from pgtutor.resources import MANIFEST
from pgtutor.support.files import read_stored, reading, sole_use_of, write_bytes, write_json
from pgtutor.support.progress import log
from pgtutor_cli.answers import (
    Copy,
    Notebook,
    carry_over,
    early_copies,
    exercises_in,
    fill_stubs,
    listing,
    short_hash,
    text_hash,
)

FORMAT_VERSION = 2


def lay_out(folder: Path) -> list[Path]:
    """Copy the lessons and the glossary into `folder`, and return the lessons' paths.

    A copy whose lesson has changed is updated. The learner's work is carried over, and the old
    copy is kept beside the new one.
    """
    if folder.resolve() == resources.NOTEBOOKS.resolve():
        raise UserError(f"{folder} holds the course's own lessons. Choose another folder.")
    newest = {path.name: learners_copy(path) for path in [*resources.lessons(), resources.GLOSSARY]}
    with sole_use_of(folder, "copying the lessons", wait=60):
        manifest = {}
        with suppress(UserError):  # The copies themselves say which cells are the learner's.
            manifest = read_stored(folder / MANIFEST)
        if manifest:  # A newer format is refused.
            manifest = read_stored(folder / MANIFEST, FORMAT_VERSION)
        waiting = manifest.pop("waiting", {}) | _displaced_answers(folder, manifest, newest)
        # They are noted before any lesson changes, so that a kill cannot strand them.
        missing = {name: "" for name in newest if not (folder / name).exists()}
        _write_manifest(folder, missing | manifest, waiting)

        handed_out = {}
        for name, content in newest.items():
            if _update(folder / name, content, manifest.get(name), waiting):
                handed_out[name] = _digest(content)
        placed = set().union(*(_exercises_of(name, newest[name]) for name in handed_out))
        waiting = {name: source for name, source in waiting.items() if name not in placed}
        _write_manifest(folder, handed_out, waiting)
    return [folder / lesson.name for lesson in resources.lessons()]


def learners_copy(path: Path) -> bytes:
    """A lesson without its stored outputs and test cells, which would answer its questions."""
    if path.suffix != ".ipynb":
        return path.read_bytes()
    lesson = read_stored(path)
    stamp = lesson.setdefault("metadata", {}).setdefault("pgtutor", {})
    stamp["as_built"] = stamp.get("text_hash") == text_hash(lesson["cells"])
    lesson["cells"] = [c for c in lesson["cells"] if "test" not in c["metadata"].get("tags", [])]
    for cell in lesson["cells"]:
        if cell["cell_type"] == "code":
            cell |= {"outputs": [], "execution_count": None}
    stamp["given"] = listing(lesson["cells"])
    return _as_bytes(lesson)


def _update(path: Path, newest: bytes, last_given: str | None, waiting: dict[str, str]) -> bool:
    """Bring one copy up to date. Return False if the file is not ours, and so was left alone."""
    content = _read(path)
    old, new = _parse(path.name, content), _parse(path.name, newest)
    is_lesson = old is not None and old.is_a_lesson()
    if content == newest:
        return True
    if content is not None and not is_lesson:  # the glossary, or a notebook that will not open
        if last_given is None:
            log.warning(f"{path} is your own file. To get the course's, rename yours and repeat.")
            return False
        if last_given == _digest(newest):
            return True

    if new:
        if old and old.given == new.given:
            return True
        cells = fill_stubs(carry_over(old, new) if old else new.cells, new, waiting)
        if old and text_hash(cells) == text_hash(old.cells):
            return True
        newest = _as_bytes(new.notebook | {"cells": cells})

    exercises = _exercises_of(path.name, newest)
    answered = exercises.intersection([*waiting, *(old.answers() if old else [])])
    said = f"Updated {path}."
    if answered:
        said = f"Updated {path}, with {len(answered)} of your answers carried over."
    if content is not None:
        is_early_copy = short_hash(content) in early_copies().get(path.name, {})
        if not is_early_copy and not (old and old.is_untouched()):
            said += f" Your old copy is kept as {_keep(path, content).name}."
    write_bytes(path, newest)
    if content is not None or answered:
        log.info(said)
    return True


def _keep(path: Path, content: bytes) -> Path:
    """Store `content` beside `path`, under a name that holds nothing else."""
    number = 1
    while True:
        kept = path.with_stem(f"{path.stem}.old-{number}")
        if not os.path.lexists(kept):
            write_bytes(kept, content)
        if kept.is_file() and _read(kept) == content:
            return kept
        number += 1


def _displaced_answers(
    folder: Path, manifest: dict[str, str], newest: dict[str, bytes]
) -> dict[str, str]:
    """The answers whose exercise has left their lesson. It may have moved to another."""
    displaced: dict[str, str] = {}
    for name in sorted({*manifest, *newest}):
        old = _parse(name, _read(folder / name))
        if old and old.is_a_lesson():
            remaining = _exercises_of(name, newest.get(name))
            displaced |= {n: source for n, source in old.answers().items() if n not in remaining}
    return displaced


def _exercises_of(name: str, content: bytes | None) -> set[str]:
    lesson = _parse(name, content)
    cells = lesson.cells if lesson else []
    return {exercise for cell in cells for exercise in exercises_in(cell)}


def _read(path: Path) -> bytes | None:
    with reading(path):
        return path.read_bytes() if path.exists() else None


def _parse(name: str, content: bytes | None) -> Copy | None:
    """None for a file that is missing or is no notebook."""
    try:
        return Copy(name, json.loads(content or b""))
    except (ValueError, KeyError, TypeError, AttributeError):
        return None


def _as_bytes(notebook: Notebook) -> bytes:
    text = json.dumps(notebook, indent=1, ensure_ascii=False)
    return f"{text}\n".encode(errors="backslashreplace")


def _write_manifest(folder: Path, files: dict[str, str], waiting: dict[str, str]) -> None:
    write_json(folder / MANIFEST, {"format_version": FORMAT_VERSION, **files, "waiting": waiting})


def open_lab(notebook: Path) -> None:
    """Run JupyterLab in the notebook's folder, until it is stopped."""
    if not find_spec("jupyterlab"):
        raise UserError(
            f"The lessons are in {notebook.parent}, but JupyterLab is not installed: "
            "pip install jupyterlab"
        )
    notebook = notebook.resolve()
    command = [sys.executable, "-m", "jupyterlab", f"--ServerApp.root_dir={notebook.parent}"]
    # Containers often have no other user, and Jupyter would refuse to start.
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--allow-root")
    with subprocess.Popen([*command, str(notebook)]) as server:
        while server.returncode is None:
            with suppress(KeyboardInterrupt):  # JupyterLab got it too, and asks before it stops.
                server.wait()
    if server.returncode:
        raise UserError(f"JupyterLab stopped with status {server.returncode}: see its message.")


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
