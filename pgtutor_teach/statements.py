"""Split a notebook's code into top-level statements, and find those that a function needs."""

import ast
import re
import symtable
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from IPython.core.inputtransformer2 import TransformerManager

_IPYTHON = TransformerManager()
_DEFINITION = re.compile(r"^(?:@.*\n)*(?:def|class|import|from) ", re.MULTILINE)
_STATEMENT = re.compile(r"^[^\s)\]}#]", re.MULTILINE)


@dataclass(frozen=True)
class Statement:
    """One top-level statement of a cell."""

    code: str  # in a standard form, without comments
    binds: frozenset[str]  # the global names that it sets or alters; "*" for a star import
    uses: frozenset[str]
    defines: str | None = None  # the function's name, if the statement is a `def`
    syntax_error: str | None = None

    @property
    def is_import(self) -> bool:
        return self.code.startswith(("import ", "from "))


def statements_of(cells: Iterable[str]) -> list[Statement]:
    """Return the statements of these code cells, with IPython's magics turned into calls."""
    cells = (re.sub(r"\A\s*%%(time|capture)\b.*", "", cell) for cell in cells)
    with warnings.catch_warnings(action="ignore"):  # The parser warns about invalid escapes.
        return [statement for cell in cells for statement in _parse(cell)]


def required_statements(names: Iterable[str], statements: list[Statement]) -> list[Statement]:
    """Return, in order, the statements that define `names` and everything that those use."""
    wanted = {*names, "*"}
    while True:
        chosen = [s for s in statements if s.binds & wanted and not s.syntax_error]
        grown = wanted.union(*(statement.uses for statement in chosen))
        if grown == wanted:
            return chosen
        wanted = grown


def _parse(code: str, splitters: tuple = (_DEFINITION, _STATEMENT)) -> Iterator[Statement]:
    """Parse code. After a syntax error, split it and parse each piece, to keep the good ones."""
    try:
        yield from [_analyze(node) for node in ast.parse(_IPYTHON.transform_cell(code)).body]
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        if splitters:
            starts = [found.start() for found in splitters[0].finditer(code)]
            for start, end in pairwise([0, *starts, len(code)]):
                yield from _parse(code[start:end], splitters[1:])
            return
        name = re.match(r"\s*(?:def|class) (\w+)", code)
        if name:
            cause = f"{getattr(error, 'msg', error)}: {(getattr(error, 'text', '') or '').strip()}"
            yield Statement(code, frozenset([name[1]]), frozenset(), name[1], cause)


def _analyze(node: ast.stmt) -> Statement:
    code = ast.unparse(node)
    table = symtable.symtable(code, "<cell>", "exec")
    binds = {s.get_name() for s in table.get_symbols() if s.is_assigned() or s.is_imported()}
    if isinstance(node, ast.ImportFrom) and node.names[0].name == "*":
        binds.add("*")
    if not isinstance(node, ast.FunctionDef | ast.ClassDef):
        for part in ast.walk(node):  # table[key] = value alters `table`
            if not isinstance(part, ast.Subscript | ast.Attribute):
                continue
            if isinstance(part.ctx, ast.Store) and isinstance(part.value, ast.Name):
                binds.add(part.value.id)
    name = node.name if isinstance(node, ast.FunctionDef) else None
    return Statement(code, frozenset(binds), frozenset(_globals_used(table)), name)


def _globals_used(table: symtable.SymbolTable) -> Iterator[str]:
    yield from (s.get_name() for s in table.get_symbols() if s.is_referenced() and s.is_global())
    for child in table.get_children():
        yield from _globals_used(child)
