"""Submissions to the `coverage` assignment, made by editing its worked notebook."""

import copy
import json
from functools import cache

from pgtutor.classroom.assignments.handout import notebook
from pgtutor.classroom.assignments.source import Assignment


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


def word_coverage(body):
    """An edit that gives `word_coverage` this body."""
    return "def word_coverage", f"def word_coverage(coverage, source):\n    {body}"
