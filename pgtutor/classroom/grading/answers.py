"""Find a student's answers in a notebook by name, whatever the cells' order and metadata."""

import json
import re

from pgtutor import UserError
from pgtutor.classroom.assignments.handout import PLACEHOLDER, notebook
from pgtutor.classroom.assignments.source import ANSWER, Assignment
from pgtutor.classroom.statements import Statement, required_statements, statements_of


class Handout:
    """The notebook that the class was given, to tell a student's own work from ours."""

    def __init__(self, assignment: Assignment) -> None:
        cells = notebook(assignment).cells
        self.sources = {_normalize_space(cell.source) for cell in cells}
        self.statements = statements_of(cell.source for cell in cells if cell.cell_type == "code")


class Answers:
    def __init__(self, content: bytes, handout: Handout) -> None:
        self.cells, self.handout = _read_cells(content), handout
        self.statements = statements_of(source for kind, source in self.cells if kind == "code")

    def defines(self, name: str) -> bool:
        return any(statement.defines == name for statement in self.statements)

    def definition(self, name: str) -> Statement | None:
        """Return the student's last definition of `name`, preferring those that parse."""
        own = [s for s in self.statements if s.defines == name and s not in self.handout.statements]
        return max(reversed(own), key=lambda s: not s.syntax_error, default=None)

    def program(self, name: str) -> list[str]:
        """Return the code that `name` needs, using the handout's for any that was deleted."""
        own = [s for s in self.statements if not s.defines or s not in self.handout.statements]
        return [
            statement.code
            for statement in required_statements([name], self.handout.statements + own)
        ]

    def has_own_work(self, name: str) -> bool:
        """Whether the student wrote or changed a function or class that `name` needs."""
        needed = required_statements([name], self.statements)
        own = (statement for statement in needed if statement not in self.handout.statements)
        return any(statement.code.startswith(("def ", "class ", "@")) for statement in own)

    def syntax_errors(self) -> list[str]:
        return [f"{s.defines} ({s.syntax_error})" for s in self.statements if s.syntax_error]

    def written(self) -> dict[str, str]:
        """Return each written answer: the text from its heading to the handout's next cell.

        Text outside any answer goes under the key "", so that the instructor still sees it.
        """
        found, name = {"": ""}, ""
        for kind, source in self.cells:
            if heading := ANSWER.match(source):
                name, source = heading[1].lower(), source[heading.end() :]
            elif _normalize_space(source) in self.handout.sources:
                name = ""
                continue
            elif kind == "code":
                continue
            text = source.replace(PLACEHOLDER, "").strip()
            found[name] = f"{found.get(name, '')}\n\n{text}".strip()
        return found

    def stamps(self) -> list[str]:
        text = "\n".join(source for _, source in self.cells)
        return re.findall(r"Assignment `[^`\n]+`, class seed -?\d+\.", text)


def _normalize_space(source: str) -> str:
    return " ".join(source.split())


def _read_cells(content: bytes) -> list[tuple[str, str]]:
    """Return each cell's type and source. Unlike nbformat, this tolerates bad metadata."""
    if not content.strip():
        raise UserError("The file is empty.")
    for start, what in ((b"%PDF", "a PDF"), (b"PK\x03\x04", "a zip or an Office file")):
        if content.startswith(start):
            raise UserError(f"The file is {what}, not a notebook.")
    try:
        cells = json.loads(content)["cells"]
        return [(str(cell["cell_type"]), "".join(cell.get("source", ""))) for cell in cells]
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise UserError(
            "The file is not a whole notebook: it is cut short, or of another kind."
        ) from error
