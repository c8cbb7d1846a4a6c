"""What the grader must know about a handout in order to find a student's own work in it."""

import re
from dataclasses import dataclass
from functools import cached_property

from pgtutor_teach.statements import Statement, statements_of

STAMP = re.compile(r"Assignment `([^`\n]+)`, class seed (-?\d+)(?:, edition (\d+))?\.")
ANSWER = re.compile(r"\A\W*Answer:\s*([\w-]+)[*_:.]*", re.IGNORECASE)
PLACEHOLDER = "*Write your answer here, and keep the line above.*"


@dataclass(frozen=True)
class Outline:
    """It holds no secret, so a handout carries a copy for its last cell."""

    name: str
    seed: int
    edition: int
    functions: list[str]  # the names of the questions that ask for code
    written: list[str]
    texts: list[str]  # the sources of the handout's text cells
    code: list[str]

    @property
    def stamp(self) -> str:
        """The line in a handout that tells the grader which handout it is."""
        edition = f", edition {self.edition}" if self.edition > 1 else ""
        return f"Assignment `{self.name}`, class seed {self.seed}{edition}."

    @cached_property
    def statements(self) -> list[Statement]:
        return statements_of(self.code)

    @cached_property
    def lines(self) -> set[str]:
        return {line.strip() for cell in self.texts + self.code for line in cell.splitlines()}
