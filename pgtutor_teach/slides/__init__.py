"""Make slides from the lessons' own cells and stored outputs. No lesson is run or changed."""

from collections.abc import Sequence
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from pgtutor import UserError, resources
from pgtutor.support.files import claim_output, reading, write_output
from pgtutor.support.progress import log
from pgtutor_teach.slides.outline import outline
from pgtutor_teach.slides.page import deck_html, index_html


def write_slides(out: str | Path, lessons: Sequence[str] = ()) -> list[Path]:
    """Write one HTML deck for each lesson, given by its number or by the path of a notebook.

    Without lessons, write the whole course and an index.html. Return the files written.
    """
    out = Path(out)
    decks = {}
    for path in dict.fromkeys(map(_find, lessons)) or resources.lessons():
        if (name := f"{path.stem}.html") in decks:
            raise UserError(f"Two notebooks would both become {name}. Rename one of them.")
        decks[name] = outline(_read(path).cells, path.stem)
    pages = {name: deck_html(topics) for name, topics in decks.items()}
    if not lessons:
        pages["index.html"] = index_html({name: topics[0].title for name, topics in decks.items()})
    for name in pages:
        claim_output(out / name)
    for name, page in pages.items():
        write_output(out / name, page)
    return [out / name for name in pages]


def _find(lesson: str) -> Path:
    if not lesson.isdecimal():
        return Path(lesson)
    numbered = {int(path.name[:2]): path for path in resources.lessons()}
    if int(lesson) not in numbered:
        raise UserError(f"There is no lesson {lesson}. The lessons are 0 to {max(numbered)}.")
    return numbered[int(lesson)]


def _read(path: Path) -> NotebookNode:
    with reading(path):
        content = path.read_bytes()
    try:
        notebook = nbformat.reads(content.decode("utf-8-sig"), as_version=4)
        outputs = [cell.outputs for cell in notebook.cells if cell.cell_type == "code"]
    except Exception as error:  # What nbformat raises depends on how the file is wrong.
        advice = "Give a lesson's number, or the path of an .ipynb file."
        raise UserError(f"{path} is not a Jupyter notebook. {advice}") from error
    if outputs and not any(outputs):
        advice = "Run all its cells, save it, and make the slides again."
        log.warning(f"{path} has no stored outputs, so its slides have no figures. {advice}")
    elif any(output.output_type == "error" for own in outputs for output in own):
        log.warning(f"A cell of {path} ended in an error, so its slides may lack some results.")
    return notebook
