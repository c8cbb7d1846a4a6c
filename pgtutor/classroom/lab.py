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
from pgtutor.support.files import read_stored, reading, write_bytes, write_json
from pgtutor.support.progress import log

MANIFEST = ".pgtutor-lab.json"  # the hash of each lesson when it was copied
# The first code cell of every lesson and handout.
INSTALL = """import importlib.util

if importlib.util.find_spec("pgtutor") is None:  # As on Colab, whose own torch is left alone.
    course = input("The course's git+https:// address, or the path of its wheel: ")
    %pip install --quiet "{course}\""""


def lay_out(folder: Path) -> list[Path]:
    """Copy the lessons and the glossary into `folder`, and return the lessons' paths.

    Edited copies are kept.
    """
    manifest, copies = {}, []
    with suppress(UserError):  # Without it, every lesson that differs from ours counts as edited.
        manifest = read_stored(folder / MANIFEST)
    for lesson in [*resources.lessons(), resources.GLOSSARY]:
        copy, newest = folder / lesson.name, learners_copy(lesson)
        with reading(copy):
            own = _digest(copy.read_bytes()) if copy.is_file() else None
        if own in (None, manifest.get(lesson.name), _digest(newest)):
            if own != _digest(newest):
                write_bytes(copy, newest)
            manifest[lesson.name] = _digest(newest)
        elif manifest.get(lesson.name) != _digest(newest):
            log.warning(f"Kept your {copy}. For the course's newer one, rename yours and repeat.")
        copies.append(copy)
    write_json(folder / MANIFEST, manifest)
    return copies[:-1]


def learners_copy(path: Path) -> bytes:
    """A lesson without its stored outputs and test cells, which would answer its questions."""
    if path.suffix != ".ipynb":
        return path.read_bytes()
    lesson = read_stored(path)
    lesson["cells"] = [c for c in lesson["cells"] if "test" not in c["metadata"].get("tags", [])]
    for cell in lesson["cells"]:
        if cell["cell_type"] == "code":
            cell |= {"outputs": [], "execution_count": None}
    return f"{json.dumps(lesson, indent=1, ensure_ascii=False)}\n".encode()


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
