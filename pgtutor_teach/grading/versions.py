"""Find each version of an answer in a notebook's code, with the statements that it needs.

A name can mean different things at different points of a notebook. The version that matters most
is the one that stood when the student called `check`.
"""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from pgtutor_teach.assignments.outline import Outline
from pgtutor_teach.grading.notebooks import Cell
from pgtutor_teach.statements import Statement, required_statements, statements_of

MOST_VERSIONS = 8
_CHECKS = {"check", "examine", "preview"}
_MAGIC = re.compile(r"get_ipython\(\)\.run_(?:cell|line)_magic(\(.*\))", re.DOTALL)
_STAR_IMPORT = re.compile(r"from ([\w.]+) import \*")
_EXEC = re.compile(r"exec\((?:open|(?:pathlib\.)?Path)\('([^']+)'.*\)\.read(?:_text)?\(.*\)\)")
_FILE_NAME = re.compile(r""""([^"]+)"|'([^']+)'|(?<!\S)([^-\s]\S*)""")


@dataclass(frozen=True)
class Version:
    """One state of an answer, as a program that defines it."""

    expression: str  # what gives the function: usually just its name
    program: tuple[Statement, ...]
    cell: int = field(compare=False)  # where the program ends, counted from 1
    checked: bool = field(compare=False)  # whether a `check` stands there

    @property
    def uses(self) -> set[str]:
        return {name for statement in self.program for name in statement.uses}


class StudentCode:
    """A notebook's statements. Those that the handout lacks are the student's work: `added`."""

    def __init__(self, cells: list[Cell], outline: Outline) -> None:
        self.cells, self.outline = cells, outline
        files = WrittenFiles()
        placed = [  # each statement, after the number of its cell
            (number, statement)
            for number, cell in enumerate(cells)
            for statement in (files.statements_of(cell.source) if cell.is_code else [])
        ]
        self.missing_files = files.missing  # those that a cell runs, and no cell writes
        self.bound = {name for _, statement in placed for name in statement.binds}
        self.added = [statement for _, statement in placed if statement not in outline.statements]
        rewritten = {statement.defines for statement in self.added} - {None}
        # A stub that was left beside the student's own definition hides nothing.
        self.placed = [(n, s) for n, s in placed if s.defines not in rewritten or s in self.added]
        # The handout's statements that the student removed are put back when something needs them.
        self.deleted = [s for s in outline.statements if s.binds and not s.binds <= self.bound]

    def versions(self, name: str) -> list[Version]:
        """Return the versions that hold any work of the student's, the likeliest first."""
        ends = [
            place + 1
            for place, (_, statement) in enumerate(self.placed)
            if name in statement.binds and statement in self.added
        ]
        found = [
            *self._checked_versions(name),
            *(self._version(name, self.placed, end) for end in reversed(ends)),
            self._version(name, self.placed, len(self.placed)),
        ]
        return list(filter(self._has_work, dict.fromkeys(found)))[:MOST_VERSIONS]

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
        added = (statement for statement in version.program if statement in self.added)
        return any(version.expression in s.binds or not s.is_import for s in added)


def _can_be_rerun(statement: Statement) -> bool:
    """Shell commands are never run, and nor are checks, which would run the other answers."""
    if "get_ipython" in statement.uses:
        return statement.code.startswith("get_ipython().run_cell_magic('writefile'")
    return not statement.syntax_error and not statement.uses & _CHECKS


class WrittenFiles:
    """Follows code that a notebook writes to a file with %%writefile, and then runs from there."""

    def __init__(self) -> None:
        self.contents: dict[str, str] = {}
        self.missing: list[str] = []

    def statements_of(self, cell: str) -> list[Statement]:
        """Return a cell's statements. A line that runs a file gives way to the file's own."""
        found = []
        for statement in statements_of([cell]):
            file = self._file_run_by(statement.code)
            if file and _key(file) in self.contents:
                found += statements_of([self.contents[_key(file)]])
            else:
                found.append(statement)
                if file and not statement.is_import:
                    self.missing.append(file)
        return found

    def _file_run_by(self, code: str) -> str:
        """Return the name of the file that a statement runs, and note any that it writes."""
        imported, executed = _STAR_IMPORT.fullmatch(code), _EXEC.fullmatch(code)
        if imported:
            return imported[1].replace(".", "/")
        if executed:
            return executed[1]
        magic, line, body = _magic_in(code)
        name = _FILE_NAME.search(line)
        file = name[0].strip("\"'") if name else ""
        if magic in ("writefile", "file"):
            appends = not {"-a", "--append"}.isdisjoint(line.split())
            before = self.contents.get(_key(file), "") if appends else ""
            self.contents[_key(file)] = before + body
        return file if magic in ("run", "load") else ""


def _magic_in(code: str) -> tuple[str, str, str]:
    """Return a magic's name, its line and its cell's body, which are empty for other code."""
    call = _MAGIC.fullmatch(code)
    try:
        name, line, *body = ast.literal_eval(call[1]) if call else ("", "")
    except (ValueError, TypeError, SyntaxError):  # The call was written by hand, with variables.
        return "", "", ""
    return str(name), str(line), "".join(map(str, body))


def _key(file: str) -> str:
    return str(PurePosixPath(file)).removesuffix(".py")
