"""Store a learner's folder as an earlier release makes it, with that release on PYTHONPATH.

python tests/lab_folders/make.py COMMIT
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import nbformat

from pgtutor.classroom.lab import lay_out

ANSWERS = {
    "def my_context_vectors": "return attention @ states  # my answer",
    "def my_attention_weights": "# my first thoughts\n    raise NotImplementedError",
}


def main(commit):
    archive = Path(__file__).resolve().with_name(commit)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        lessons = lay_out(Path())
        attention = lessons.pop(2)
        for lesson in lessons:
            lesson.unlink()
        notebook = nbformat.read(attention, as_version=4)
        for cell in notebook.cells:
            if cell.cell_type == "code":
                cell.outputs = []  # to keep the archive small
                for start, answer in ANSWERS.items():
                    if cell.source.startswith(start):
                        cell.source = cell.source.replace("raise NotImplementedError", answer)
                if "# my answer" in cell.source:
                    exec(f"from pgtutor.classroom import check\n{cell.source}", {})
        notebook.cells.insert(9, nbformat.v4.new_markdown_cell("my note"))
        nbformat.write(notebook, attention)
        shutil.make_archive(str(archive), "zip", folder)
        os.chdir(archive.parent)


if __name__ == "__main__":
    main(sys.argv[1])
