"""Bring the lessons up to date: copy in the package's mechanisms, run them, store their outputs.

    python tools/build_lessons.py [NUMBER ...]

Without numbers it builds the lessons whose stored outputs are older than their code. Lessons 10
and 11 store timings, so build those on an idle machine, and 11 with PGTUTOR_CNNDM set.
"""

import argparse
import base64
import hashlib
import inspect
import io
import os
import re
from time import perf_counter

import nbformat
import stages
from nbclient import NotebookClient
from nbformat import NotebookNode
from PIL import Image

from pgtutor import resources, trainer
from pgtutor.classroom.comparisons import COMPARISONS, JOB_OF
from pgtutor.mechanisms import PLAIN
from pgtutor.resources import INSTALL
from pgtutor.support.files import write_text
from pgtutor_cli.answers import text_hash

STOPS = [  # each lesson's name on the map
    "tour", "words", "attention", "copying", "beam search", "coverage", "heads", "pointer dropout",
    "pointing losses", "judging", "speed", "real news", "beyond", "empty file", "your data",
    "transformers",
]  # fmt: skip


def code_cells(notebook: NotebookNode, tag: str | None = None) -> list[NotebookNode]:
    cells = (cell for cell in notebook.cells if cell.cell_type == "code")
    return [cell for cell in cells if tag is None or tag in cell.metadata.get("tags", [])]


def defined_in(source: str) -> list[str]:
    return re.findall(r"^(?:def|class) (\w+)", source, re.MULTILINE)


def definition(name: str) -> str:
    """A function's source, from the lesson that builds it."""
    for path in resources.lessons():
        for cell in code_cells(nbformat.read(path, as_version=4)):
            if name in defined_in(cell.source) and "carried" not in cell.metadata.get("tags", []):
                found = re.search(
                    rf"(?m)^(@.*\n)?def {name}\(.*\n(?:[ )].*\n|\n)*", cell.source + "\n"
                )
                return found[0].strip() if found else ""
    raise ValueError(f"No lesson defines {name}.")


def write_stages(notebook: NotebookNode) -> None:
    """Rewrite the cells whose metadata names a `stage` of the model class."""
    for cell in (cell for cell in notebook.cells if "stage" in cell.metadata):
        stage, tags = cell.metadata.stage, cell.metadata.tags
        if "changes" in tags:
            diff = stages.changes(cell.metadata.since, stage)
            title = f"What changed from {cell.metadata.since} to {stage}, line by line"
            cell.source = (
                f"<details><summary>{title}</summary>\n\n```diff\n{diff}\n```\n\n</details>"
            )
        elif "output-class" in tags:
            cell.source = stages.output_class(stage)
        else:
            cell.source = stages.source(stage)
            if "earlier" in tags:
                fold(cell, f"{stage}, the class that we start from. Run this cell.", "hide-input")


def synchronise(notebook: NotebookNode) -> None:
    """Rewrite the cells that are made from the package or from the rest of the lesson."""
    for cell in code_cells(notebook, "mechanism"):
        sources = (inspect.getsource(getattr(PLAIN, name)) for name in defined_in(cell.source))
        cell.source = "\n\n".join(sources).strip()
    for cell in code_cells(notebook, "objective"):
        cell.source = inspect.getsource(trainer.compute_loss).strip()
    for cell in code_cells(notebook, "carried"):
        names = defined_in(cell.source)
        cell.source = "\n\n\n".join(map(definition, names))
        fold(cell, "Functions from earlier lessons. Run this cell.", "hide-input")
    write_stages(notebook)
    for cell in code_cells(notebook, "install"):
        cell.source = INSTALL
    defined = {name for cell in code_cells(notebook) for name in defined_in(cell.source)}
    for cell in code_cells(notebook):
        if answers := [n for n in defined_in(cell.source) if {f"my_{n}", f"My{n}"} & defined]:
            code = re.sub(r"\n*\w+ = yours_or\(\w+\)", "", cell.source)
            cell.source = code + "\n\n" + "".join(f"\n{n} = yours_or({n})" for n in answers)
            title = (
                f"Our {' and '.join(answers)}. Try the exercise first. Run this cell either way."
            )
            fold(cell, title, "reference", "hide-input")
    for cell in code_cells(notebook, "near-answer"):
        fold(
            cell, "This is close to an exercise's answer. Run it, and read it later.", "hide-input"
        )
    for cell in code_cells(notebook, "test"):
        fold(cell, "A test of what the lesson says here.", "remove-cell")
    for cell in notebook.cells:
        if "map" in cell.metadata.get("tags", []):
            cell.source = map_of(notebook)


def fold(cell: NotebookNode, title: str, *tags: str) -> None:
    """Hide the source under a title. JupyterLab and Colab read the metadata, and the site tags."""
    cell.source = f"# @title {title}\n" + re.sub(r"\A# @title .*\n", "", cell.source)
    cell.metadata.update(jupyter={"source_hidden": True}, cellView="form")
    cell.metadata.tags = list(dict.fromkeys([*cell.metadata.get("tags", []), *tags]))


def map_of(notebook: NotebookNode) -> str:
    """Where the lesson stands in the course, and its sections with their exercises."""
    stops = []
    for path in resources.lessons():
        number, name = path.stem[:2], STOPS[int(path.stem[:2])]
        here = notebook.cells[0].source.startswith(f"# {number} ")
        stops.append(f"**{number} {name}**" if here else f"[{name}]({path.name})")
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    lines = []
    for title, text in re.findall(r"(?ms)^## (\d+\. .*?)$(.*?)(?=^## )", prose):
        minutes = list(map(int, re.findall(r"### (?:Your turn|Stage) \d.*\((\d+) minutes", text)))
        count = "an exercise" if len(minutes) == 1 else f"{len(minutes)} exercises"
        lines.append(f"{title} *({count}, {sum(minutes)} minutes)*" if minutes else title)
    return f"**The course:** {' → '.join(stops)}\n\n**This lesson:**\n\n" + "\n".join(lines)


def code_hash(notebook: NotebookNode) -> str:
    """Of the code cells, and of the shipped models and recorded results that they name."""
    code = "\0".join(cell.source for cell in code_cells(notebook))
    digest = hashlib.sha256(code.encode())
    # Lower case only: on Windows and macOS, a chart's title "Coverage" would name a model too.
    names = set(re.findall(r'"([a-z\d_./-]+)"', code))
    names |= {job for name, job in JOB_OF.items() if name in names}
    names |= {job for name, jobs in COMPARISONS.items() if name in code for job in jobs.values()}
    for name in sorted(names):
        for path in (
            resources.MODELS / name / "model.safetensors",
            resources.RESULTS / f"{name}.json",
            resources.RESULTS / "study" / "scores" / f"{name}.json",
        ):
            digest.update(path.read_bytes() if path.is_file() else b"")
    return digest.hexdigest()[:16]


def is_fresh(notebook: NotebookNode) -> bool:
    return notebook.metadata.get("pgtutor", {}).get("code_hash") == code_hash(notebook)


def with_palette(png: str) -> str:
    """The same base64 picture in 256 colours, which makes it a third of the size."""
    image = Image.open(io.BytesIO(base64.b64decode(png))).convert("RGB")
    content = io.BytesIO()
    image.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(content, "png")
    return base64.b64encode(content.getvalue()).decode()


def run(notebook: NotebookNode) -> None:
    folder = {"metadata": {"path": str(resources.NOTEBOOKS)}}
    NotebookClient(
        notebook, resources=folder, timeout=900, record_timing=False, coalesce_streams=True
    ).execute(env=os.environ | {"PGTUTOR_KEEP_RUNS": "0"})
    for cell in code_cells(notebook, "no-stored-output"):  # It shows text that is not ours to keep.
        cell.outputs = []
    for cell in code_cells(notebook):  # Before a chart's data, say what there is to see in it.
        pictures = [output for output in cell.outputs if "image/png" in output.get("data", {})]
        for picture in pictures:
            picture.data["image/png"] = with_palette(picture.data["image/png"])
        if "alt" in cell.metadata:
            about = pictures[-1].metadata["image/png"]
            about["alt"] = f"{cell.metadata.alt} {about['alt']}"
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
            print(f"{path.name}: {perf_counter() - started:.0f} s")
        if is_fresh(notebook):  # Its map may have changed, even if its code has not.
            notebook.metadata.pgtutor.text_hash = text_hash(notebook.cells)
            write_text(path, nbformat.writes(notebook) + "\n")


if __name__ == "__main__":
    main()
