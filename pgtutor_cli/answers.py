"""Tell a learner's cells from the course's, and carry them into a newer version of a lesson.

This file knows nothing about folders. A learner's copy lists in its metadata the id and the hash
of each cell that it was given, so any other cell is the learner's. An answer is matched to its
exercise by the `my_name` or `MyName` that it defines, wherever that exercise now stands.
"""

import hashlib
import json
import re
from functools import cache
from pathlib import Path
from typing import Any

Cell = dict[str, Any]
Notebook = dict[str, Any]
_ANSWER_NAME = re.compile(r"^(?:def|class) +(my_\w+|My[A-Z]\w*)", re.MULTILINE)


def source_of(cell: Cell) -> str:
    """The cell's text, which a notebook may store as a list of lines."""
    return "".join(cell["source"])


def short_hash(content: bytes) -> str:
    """Enough of a SHA-256 to tell versions apart."""
    return hashlib.sha256(content).hexdigest()[:12]


def text_hash(cells: list[Cell]) -> str:
    """A hash of the cells' text. A built lesson stores it, so an edit in the checkout shows."""
    return short_hash(json.dumps([source_of(cell) for cell in cells]).encode())


def listing(cells: list[Cell]) -> list[str]:
    """The id and the hash of each cell, with a space between them."""
    return [f"{cell.get('id')} {text_hash([cell])}" for cell in cells]


@cache
def early_copies() -> dict[str, dict[str, list[str]]]:
    """What `lab` gave before copies listed their cells: by file name and hash, the listing."""
    return json.loads(Path(__file__).with_name("early_copies.json").read_bytes())


def exercises_in(cell: Cell) -> list[str]:
    """The names of the exercises whose stub or answer is in this cell."""
    return _ANSWER_NAME.findall(source_of(cell)) if cell["cell_type"] == "code" else []


def _closest_early_copy(name: str, cells: list[Cell]) -> list[str]:
    hashes = {text_hash([cell]) for cell in cells}

    def shared(given: list[str]) -> int:
        return sum(entry.split()[-1] in hashes for entry in given)

    return max(early_copies().get(name, {}).values(), key=shared, default=[])


class Copy:
    """A learner's copy of the lesson in the file called `name`."""

    def __init__(self, name: str, notebook: Notebook) -> None:
        self.notebook, self.cells = notebook, notebook["cells"]
        stamp = notebook.get("metadata", {}).get("pgtutor", {})
        self.is_stamped = "given" in stamp
        self.given = stamp["given"] if self.is_stamped else _closest_early_copy(name, self.cells)
        # If not, the learner may have written in notebooks/ before the copy was made.
        self.given_as_built = stamp.get("as_built", True)
        self._given_hashes = {entry.split()[-1] for entry in self.given}
        self.learners_cells = [cell for cell in self.cells if self._is_learners(cell)]

    def was_given(self, cell: Cell) -> bool:
        """Whether the copy came with this cell's text."""
        return text_hash([cell]) in self._given_hashes

    def _is_learners(self, cell: Cell) -> bool:
        if not source_of(cell).strip():
            return False
        if not self.was_given(cell):
            return True
        is_answered = bool(exercises_in(cell)) and "NotImplementedError" not in source_of(cell)
        return is_answered and not self.given_as_built

    def is_a_lesson(self) -> bool:
        """False for a notebook of the learner's that only shares a lesson's name."""
        return self.is_stamped or any(map(self.was_given, self.cells))

    def is_untouched(self) -> bool:
        """Whether it certainly holds nothing of the learner's, not even outputs."""
        has_run = any(cell.get("outputs") for cell in self.cells)
        return self.given_as_built and not self.learners_cells and not has_run

    def answers(self) -> dict[str, str]:
        """The source of each answer, by its exercise's name."""
        return {name: source_of(c) for c in self.learners_cells for name in exercises_in(c)}

    def originals_of(self, cell: Cell) -> list[str]:
        """The hash that this cell had when it was given. A cell that the learner added has none."""
        return [entry.split()[-1] for entry in self.given if entry.split()[0] == cell.get("id")]


def carry_over(old: Copy, new: Copy) -> list[Cell]:
    """Return the new lesson's cells, with the learner's work wherever it still has a place."""
    place_of_text = {text_hash([cell]): place for place, cell in enumerate(new.cells)}
    place_of_exercise = {
        name: place for place, cell in enumerate(new.cells) for name in exercises_in(cell)
    }
    arriving: dict[int, list[Cell]] = {place: [] for place in range(len(new.cells))}
    replaced = set()
    added: list[Cell] = []  # cells that the learner added since the last place that both share
    last_place = 0
    for cell in old.cells:
        place = place_of_text.get(text_hash([cell]))
        if cell in old.learners_cells and place is None:
            originals = old.originals_of(cell)
            places = [place_of_exercise[n] for n in exercises_in(cell) if n in place_of_exercise]
            places += [place_of_text[text] for text in originals if text in place_of_text]
            if places and old.was_given(cell) and new.cells[places[0]] in new.learners_cells:
                continue  # It came from notebooks/, which now has a later version of it.
            if places:
                # Added cells go with the answer below them, which may need what they define.
                last_place = places[0]
                arriving[last_place] += [*added, cell]
                added = []
                if _gives_way(new, last_place, cell):
                    replaced.add(last_place)
            elif not originals:
                added.append(cell)
        elif source_of(cell).strip():
            arriving[last_place] += added
            added = []
            if place is not None:
                last_place = place
    if new.cells:
        arriving[last_place] += added

    cells = []
    for place, new_cell in enumerate(new.cells):
        if place not in replaced:
            cells.append(new_cell)
        heir = _heir(old, arriving[place], new_cell) if place in replaced else None
        for cell in arriving[place]:
            if cell is heir:
                cells.append(cell | {"id": new_cell.get("id", "cell")})
            else:
                cells.append(cell | {"id": f"yours-{len(cells)}-{text_hash([cell])}"})
    return cells


def _gives_way(new: Copy, place: int, cell: Cell) -> bool:
    """Whether the learner's `cell` replaces the new one. If that has more to it, both stay."""
    target = new.cells[place]
    if target in new.learners_cells:  # another answer, which was written in notebooks/
        return False
    exercises = set(exercises_in(target))
    answered = exercises.intersection(exercises_in(cell))
    return not answered or answered == exercises


def _heir(old: Copy, cells: list[Cell], new_cell: Cell) -> Cell:
    """Which of the cells that arrive in one place takes over the id of the cell they replace."""
    exercises = set(exercises_in(new_cell))
    return next(c for c in cells if old.originals_of(c) or exercises & set(exercises_in(c)))


def fill_stubs(cells: list[Cell], new: Copy, answers: dict[str, str]) -> list[Cell]:
    """Put `answers`, which come from other lessons, in the place of their untouched stubs."""
    filled = []
    for cell in cells:
        names = exercises_in(cell)
        is_stub = cell in new.cells and cell not in new.learners_cells
        sources = dict.fromkeys(answers[name] for name in names if name in answers)
        if is_stub and sources:
            unanswered = [] if set(names) <= answers.keys() else [source_of(cell)]
            text = "\n\n\n".join([*unanswered, *sources])
            cell = cell | {"source": text.splitlines(keepends=True)}
        filled.append(cell)
    return filled
