"""Find each version of an answer in a notebook's code, with the statements that it needs.

A name can mean different things at different points of a notebook. The version that matters most
is the one that stood when the student called `check`.
"""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field

from pgtutor_teach.assignments.outline import Outline
from pgtutor_teach.grading.notebooks import Cell
from pgtutor_teach.grading.written_files import WrittenFiles
from pgtutor_teach.statements import Statement, required_statements, statements_of

MOST_VERSIONS = 8
_CHECKS = {"check", "examine", "preview"}


@dataclass(frozen=True)
class Version:
    expression: str  # what gives the function: usually just its name
    program: tuple[Statement, ...]
    cell: int = field(compare=False)  # where the program ends, counted from 1
    checked: bool = field(compare=False)  # whether a `check` stands there

    @property
    def uses(self) -> set[str]:
        return {name for statement in self.program for name in statement.uses}


class StudentCode:
    def __init__(self, cells: list[Cell], outline: Outline) -> None:
        self.cells, self.outline = cells, outline
        files = WrittenFiles()
        placed = [
            (number, statement)
            for number, cell in enumerate(cells)
            for statement in (files.statements_of(cell.source) if cell.is_code else [])
        ]
        self.missing_files = files.missing  # those that a cell runs, and no cell writes
        self.bound = {name for _, statement in placed for name in statement.binds}
        self.own = [statement for _, statement in placed if statement not in outline.statements]
        rewritten = {statement.defines for statement in self.own} - {None}
        # A stub that was left beside the student's own definition hides nothing.
        self.placed = [(n, s) for n, s in placed if s.defines not in rewritten or s in self.own]
        self.deleted = [s for s in outline.statements if s.binds and not s.binds <= self.bound]

    def versions(self, name: str) -> list[Version]:
        """Return the versions that hold any work of the student's, the likeliest first."""
        ends = [n + 1 for n, (_, s) in enumerate(self.placed) if name in s.binds and s in self.own]
        found = [
            *self._checked_versions(name),
            *(self._version(name, self.placed, end) for end in reversed(ends)),
            self._version(name, self.placed, len(self.placed)),
        ]
        return [own for own in dict.fromkeys(found) if self._has_work(own)][:MOST_VERSIONS]

    def everything_before(self, version: Version) -> Version:
        """The same version with all that ran before it, for what names alone do not reveal."""
        before = [s for n, s in self.placed if n < version.cell and _can_be_rerun(s)]
        later = [s for s in version.program if s not in before and s not in self.deleted]
        program = (*filter(_can_be_rerun, self.deleted), *before, *later)
        return Version(version.expression, program, version.cell, version.checked)

    def as_checked(self, name: str) -> Version:
        """The version at the last `check`, or at the end, even if it is only the handout's."""
        last = self._version(name, self.placed, len(self.placed))
        return next(self._checked_versions(name), last)

    def shows_a_pass(self, name: str) -> bool:
        """Whether a stored output says that a `check` of this question passed."""
        cells = (self.cells[self.placed[place][0]] for place, _ in self._checks(name, self.placed))
        return any(" is right. " in str(out.get("text")) for cell in cells for out in cell.outputs)

    def is_checked(self, name: str) -> bool:
        return bool(self._checks(name, self.placed))

    def _checked_versions(self, name: str) -> Iterator[Version]:
        ran = (pair for pair in self.placed if self.cells[pair[0]].run_as)
        as_run = sorted(ran, key=lambda pair: self.cells[pair[0]].run_as or 0)
        for order in (self.placed, as_run):
            for place, expression in reversed(self._checks(name, order)):
                yield self._version(expression, order, place, checked=True)

    def _checks(self, name: str, order: list[tuple[int, Statement]]) -> list[tuple[int, str]]:
        """Return the place of each call like check(f, TESTS["name"]), and its `f`."""
        return [
            (place, ast.unparse(call.args[0]))
            for place, (_, statement) in enumerate(order)
            if "TESTS" in statement.uses and not statement.defines
            for call in ast.walk(ast.parse(statement.code))
            if isinstance(call, ast.Call) and len(call.args) == 2
            if ast.unparse(call.args[1]) == f"TESTS[{name!r}]"
        ]

    def _version(
        self, expression: str, order: list[tuple[int, Statement]], end: int, checked: bool = False
    ) -> Version:
        statements = self.deleted + [statement for _, statement in order[:end]]
        # Cells can be run in any order, so a name that is still unknown comes from further down.
        known = {name for statement in statements for name in statement.binds}
        for _, statement in self.placed:
            is_new = statement.binds and not statement.binds & known
            if is_new and not statement.syntax_error:
                statements.append(statement)
                known |= statement.binds
        wanted = statements_of([expression])[0].uses
        last = order[end if checked else end - 1][0] if order else 0
        return Version(
            expression, tuple(required_statements(wanted, statements)), last + 1, checked
        )

    def _has_work(self, version: Version) -> bool:
        """An import of a library that the handout imports too is not an attempt at an answer."""
        own = (statement for statement in version.program if statement in self.own)
        return any(version.expression in s.binds or not s.is_import for s in own)


def _can_be_rerun(statement: Statement) -> bool:
    """Shell commands are never run, and nor are checks, which would run the other answers."""
    if "get_ipython" in statement.uses:
        return statement.code.startswith("get_ipython().run_cell_magic('writefile'")
    return not statement.syntax_error and not statement.uses & _CHECKS
