"""Reasons to think that an answer lost marks which it may deserve, for a person to look at."""

import ast
import re

from pgtutor_teach.grading.versions import StudentCode
from pgtutor_teach.statements import Statement

# {a pattern of an error: its likely cause}. These can go away on another machine.
_MACHINE = {
    r"^(ModuleNotFound|Import)Error": "needs a library or a module that the grader lacks",
    r"CUDA|NVIDIA|\bMPS\b|\bmps\b": "needs a GPU, and the grader has none",
    r"^AttributeError: module": "may need another version of a library",
    r"^(FileNotFound|Permission|OS|Connection|URL)Error": "needs a file, a program or the network",
    r"^MemoryError|can't allocate memory": "ran out of memory",
}


def blame_on_machine(name: str, errors: list[str], quotable: list[str]) -> str:
    """Name what the grader lacks, if an error suggests it. Only a `quotable` error is quoted."""
    for pattern, cause in _MACHINE.items():
        for error in errors:
            if re.search(pattern, error):
                return f"`{name}` {cause}{_quoted(error, quotable)}."
    return ""


def failed_dependency(name: str, failed: list[str], errors: list[str], quotable: list[str]) -> str:
    """Say so if one of the statements that an answer needs has `failed`, or seems to be gone."""
    if failed:
        return f"`{name}` depends on a line that failed{_quoted(failed[0], quotable)}."
    for error in errors:
        if error.startswith("NameError"):
            return f"`{name}` may depend on a cell that was deleted{_quoted(error, quotable)}."
    return ""


def _quoted(error: str, quotable: list[str]) -> str:
    first_line = error.partition("\n")[0]
    return f" ({first_line[:200]})" if error in quotable else ""


def syntax_error(name: str, code: StudentCode) -> str:
    """The student's Python may be newer than the grader's, or a key was hit by mistake."""
    needed = {name, *code.as_checked(name).uses}
    broken = next((s for s in code.added if s.syntax_error and s.defines in needed), None)
    return f"`{broken.defines}` has a syntax error ({broken.syntax_error})." if broken else ""


def misplaced_answer(name: str, code: StudentCode) -> str:
    """Look for an answer that stands somewhere the grader does not run."""
    if any(statement.defines == name for statement in code.added):
        return f"`{name}` was changed, but it still raises NotImplementedError."
    elsewhere = _where_it_is_not_run(name, code)
    if elsewhere:
        return elsewhere
    if name not in code.bound:
        return f"It has no function called `{name}`."
    in_use = set(code.outline.functions)
    for other in code.outline.functions:
        in_use |= code.as_checked(other).uses
    stub = next(statement for statement in code.outline.statements if statement.defines == name)
    for added in code.added:
        if not added.defines or added.defines in in_use:
            continue
        if name in added.defines or _parameter_count(added) == _parameter_count(stub):
            return f"`{name}` is not attempted, but `{added.defines}` may be meant for it."
    return ""


def _where_it_is_not_run(name: str, code: StudentCode) -> str:
    for number, cell in enumerate(code.cells, 1):
        if cell.source in code.outline.texts:
            continue
        start = r"#[ #]*" if cell.is_code else r"\W*"
        if re.search(rf"(?m)^{start}def {name}\(", cell.source):
            how = "has it as a comment" if cell.is_code else "has it, but is not a code cell"
            return f"`{name}` is not in any code that runs: cell {number} {how}."
        magic = re.match(r"\s*(%%(?!time\b|capture\b)\w+)", cell.source)
        if magic and re.search(rf"(?m)^def {name}\(", cell.source):
            return f"`{name}` is not in any code that runs: cell {number} has it under {magic[1]}."
    if code.missing_files:
        return f"`{name}` may be in {code.missing_files[0]}, which is not part of the notebook."
    return ""


def _parameter_count(definition: Statement) -> int | None:
    node = None if definition.syntax_error else ast.parse(definition.code).body[0]
    return len(node.args.args) if isinstance(node, ast.FunctionDef) else None
