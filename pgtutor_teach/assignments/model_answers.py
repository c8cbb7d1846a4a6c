"""Tell the cells of a model answer from the cells that students are meant to get."""

import re
from itertools import takewhile

from nbformat import NotebookNode

ANSWER = re.compile(r"\A\W*Answer:\s*([\w-]+)[*_:.]*", re.IGNORECASE)


def join_model_answers(cells: list[NotebookNode]) -> tuple[list[NotebookNode], list[str]]:
    """Join each model answer that runs over several cells. Return the cells, and any guesses.

    The text cells between an answer and the next heading may go on with that answer, or may set
    the next task. The tags `answer` and `prompt` say which. Without them, only a cell that stands
    directly before code or another answer is taken for a prompt.
    """
    joined, guesses, rest = [], [], list(cells)
    while rest:
        joined.append(cell := rest.pop(0))
        if not ANSWER.match(cell.source):
            continue
        unclear = list(takewhile(_may_continue, rest))
        following = rest[len(unclear) :]
        tasked = following and (
            following[0].cell_type == "code" or ANSWER.match(following[0].source)
        )
        if tasked and unclear and not _has_tag(unclear[-1], "answer"):
            guesses.append(f"{_start(unclear.pop())} looks like a prompt, but may be an answer.")
        for part in unclear:
            cell.source += f"\n\n{rest.pop(0).source}"
            cell.metadata.setdefault("parts", []).append(part.source)
            if not _has_tag(part, "answer"):
                guesses.append(f"{_start(part)} looks like part of an answer, but may be a prompt.")
    return joined, guesses


def _may_continue(cell: NotebookNode) -> bool:
    if ANSWER.match(cell.source) or _has_tag(cell, "prompt"):
        return False
    return _has_tag(cell, "answer") or not (cell.cell_type == "code" or cell.source.startswith("#"))


def _has_tag(cell: NotebookNode, tag: str) -> bool:
    return tag in cell.metadata.get("tags", [])


def _start(cell: NotebookNode) -> str:
    return f'The cell "{" ".join(cell.source.split())[:50]}"'
