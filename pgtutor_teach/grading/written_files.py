"""Follow code that a notebook writes to a file with %%writefile, and then runs from that file."""

import ast
import re
from pathlib import PurePosixPath

from pgtutor_teach.statements import Statement, statements_of

_MAGIC = re.compile(r"get_ipython\(\)\.run_(?:cell|line)_magic(\(.*\))", re.DOTALL)
_STAR_IMPORT = re.compile(r"from ([\w.]+) import \*")
_EXEC = re.compile(r"exec\((?:open|(?:pathlib\.)?Path)\('([^']+)'.*\)\.read(?:_text)?\(.*\)\)")
_FILE_NAME = re.compile(r""""([^"]+)"|'([^']+)'|(?<!\S)([^-\s]\S*)""")


class WrittenFiles:
    """Reads a notebook's code cells in order, and remembers the files that they write."""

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
