"""Bring the lessons up to date: copy in the package's mechanisms, run them, store their outputs.

    python tools/build_lessons.py [NUMBER ...]

Without numbers it builds the lessons whose stored outputs are older than their code. Lessons 10
and 11 store timings, so build those on an idle machine, and 11 with PGTUTOR_CNNDM set.
"""

import argparse
import hashlib
import inspect
import re
from time import perf_counter

import nbformat
from nbclient import NotebookClient
from nbformat import NotebookNode

from pgtutor import resources
from pgtutor.mechanisms import PLAIN
from pgtutor.support.files import write_text

INSTALL = """import importlib.util

if importlib.util.find_spec("pgtutor") is None:  # As on Colab, whose own torch is left alone.
    course = input("The course's git+https:// address, or the path of its wheel: ")
    %pip install --quiet "{course}\""""


def code_cells(notebook: NotebookNode, tag: str | None = None) -> list[NotebookNode]:
    cells = (cell for cell in notebook.cells if cell.cell_type == "code")
    return [cell for cell in cells if tag is None or tag in cell.metadata.get("tags", [])]


def defined_in(source: str) -> list[str]:
    return re.findall(r"^def (\w+)", source, re.MULTILINE)


def synchronise(notebook: NotebookNode) -> None:
    """A cell tagged `mechanism` gets the package's lines for the functions that it defines."""
    for cell in code_cells(notebook, "mechanism"):
        sources = (inspect.getsource(getattr(PLAIN, name)) for name in defined_in(cell.source))
        cell.source = "\n\n".join(sources).strip()
    for cell in code_cells(notebook, "install"):
        cell.source = INSTALL


def code_hash(notebook: NotebookNode) -> str:
    """Of the code cells, and of the shipped models and recorded results that they name."""
    code = "\0".join(cell.source for cell in code_cells(notebook))
    digest = hashlib.sha256(code.encode())
    for name in sorted(set(re.findall(r'"([\w./-]+)"', code))):
        for path in (
            resources.MODELS / name / "model.safetensors",
            resources.RESULTS / f"{name}.json",
            resources.RESULTS / "study" / "scores" / f"{name}.json",
        ):
            digest.update(path.read_bytes() if path.is_file() else b"")
    return digest.hexdigest()[:16]


def is_fresh(notebook: NotebookNode) -> bool:
    return notebook.metadata.get("pgtutor", {}).get("code_hash") == code_hash(notebook)


def run(notebook: NotebookNode) -> None:
    folder = {"metadata": {"path": str(resources.NOTEBOOKS)}}
    NotebookClient(
        notebook, resources=folder, timeout=900, record_timing=False, coalesce_streams=True
    ).execute()
    for cell in code_cells(notebook, "no-stored-output"):  # It shows text that is not ours to keep.
        cell.outputs = []
    notebook.metadata.language_info = {"name": "python"}
    notebook.metadata.pgtutor = {"code_hash": code_hash(notebook)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("numbers", nargs="*", type=int, metavar="NUMBER")
    numbers = parser.parse_args().numbers
    for path in resources.lessons():
        notebook = nbformat.read(path, as_version=4)
        synchronise(notebook)
        if int(path.name[:2]) in numbers or not (numbers or is_fresh(notebook)):
            started = perf_counter()
            run(notebook)
            write_text(path, nbformat.writes(notebook) + "\n")
            print(f"{path.name}: {perf_counter() - started:.0f} s")


if __name__ == "__main__":
    main()
