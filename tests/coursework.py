"""Submissions to the `coverage` assignment, made by editing its worked notebook."""

import copy
import csv
import json
from functools import cache

from pgtutor_teach.assignments.handout import notebook
from pgtutor_teach.assignments.source import Assignment


@cache
def made(name="coverage", worked=True, seed=0):
    return notebook(Assignment(name, seed), worked)


def text(cells=None, **options):
    whole = made(**options)
    return json.dumps(whole | {"cells": whole.cells if cells is None else cells})


def code(source):
    return {"cell_type": "code", "source": source, "metadata": {}, "outputs": []}


def changed(*edits, worked=True):
    """Each edit is the start of one cell, and the sources of the cells that take its place."""
    cells = copy.deepcopy(made(worked=worked).cells)
    for start, *sources in edits:
        (place,) = (n for n, cell in enumerate(cells) if cell["source"].startswith(start))
        cells[place : place + 1] = [cells[place] | {"source": source} for source in sources]
    return cells


def source_of(start, worked=True):
    return next(cell.source for cell in made(worked=worked).cells if cell.source.startswith(start))


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def grades_in(out):
    return {row["student"]: row for row in rows_of(out / "grades.csv")}


def feedback(out, student):
    (path,) = (out / "feedback").glob(f"{student}-??????.txt")
    return path.read_text(encoding="utf-8")


def enter_marks(out, mark_of):
    """As a German spreadsheet saves them: sorted anew, in Windows-1252, with semicolons."""
    rows = [row | {"mark": mark_of(row), "comment": "schön"} for row in rows_of(out / "marks.csv")]
    with (out / "marks.csv").open("w", encoding="cp1252", errors="replace", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=";")
        writer.writeheader()
        writer.writerows(reversed(rows))


def enter_overrides(out, *rows):
    with (out / "overrides.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("student", "what", "value", "reason"), *rows])


def hand_in(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def word_coverage(body):
    """An edit that gives `word_coverage` this body."""
    return "def word_coverage", f"def word_coverage(coverage, source):\n    {body}"
