"""Reasons to think that an answer lost marks which it may deserve, for a person to look at."""

import ast
import re

from pgtutor.classroom.grading.versions import StudentCode
from pgtutor.classroom.statements import Statement

# {a pattern of an error: its likely cause}. These can go away on another machine.
_MACHINE = {
    r"^(ModuleNotFound|Import)Error": "needs a library or a module that the grader lacks",
    r"CUDA|NVIDIA|\bMPS\b|\bmps\b": "needs a GPU, and the grader has none",
    r"^AttributeError: module": "may need another version of a library",
    r"^(FileNotFound|Permission|OS|Connection|URL)Error": "needs a file or the network",
    r"^MemoryError|can't allocate memory": "ran out of memory",
}


def blame_on_machine(name: str, errors: list[str]) -> str:
    for pattern, cause in _MACHINE.items():
        if error := next((error for error in errors if re.search(pattern, error)), None):
            return f"`{name}` {cause} ({error.splitlines()[0][:200]})."
    return ""


def doubt_about_errors(name: str, failed_statements: list[str], errors: list[str]) -> str:
    if failed_statements:
        return f"`{name}` depends on a line that failed ({failed_statements[0][:200]})."
    if error := next((error for error in errors if error.startswith("NameError")), None):
        return f"`{name}` may depend on a cell that was deleted ({error.splitlines()[0]})."
    return ""


def syntax_error(name: str, code: StudentCode) -> str:
    """The student's Python may be newer than the grader's, or one key may have slipped."""
    needed = {name, *code.as_checked(name).uses}
    broken = next((s for s in code.own if s.syntax_error and s.defines in needed), None)
    return f"`{broken.defines}` has a syntax error ({broken.syntax_error})." if broken else ""


def doubt_about_blank(name: str, code: StudentCode) -> str:
    """Look for an answer that stands somewhere the grader does not run."""
    if name not in code.bound:
        return f"It has no function called `{name}`."
    if any(statement.defines == name for statement in code.own):
        return f"`{name}` was changed, but it still raises NotImplementedError."
    for number, cell in enumerate(code.cells, 1):
        start = r"#[ #]*" if cell.is_code else r"\W*"
        is_ours = cell.source in code.outline.texts
        if not is_ours and re.search(rf"(?m)^{start}def {name}\(", cell.source):
            return f"`{name}` is not attempted, but cell {number} has it as text or a comment."
    used = {used for other in code.outline.functions for used in code.as_checked(other).uses}
    stub = next(statement for statement in code.outline.statements if statement.defines == name)
    for own in (each for each in code.own if each.defines not in {*used, *code.outline.functions}):
        if own.defines and (name in own.defines or _parameter_count(own) == _parameter_count(stub)):
            return f"`{name}` is not attempted, but `{own.defines}` may be meant for it."
    return ""


def _parameter_count(definition: Statement) -> int | None:
    node = None if definition.syntax_error else ast.parse(definition.code).body[0]
    return len(node.args.args) if isinstance(node, ast.FunctionDef) else None
