"""Find a student's written answers by their headings, with the code and outputs near each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from pgtutor_teach.assignments.outline import ANSWER, PLACEHOLDER, STAMP, Outline
from pgtutor_teach.grading.notebooks import Cell

STRAY = ""  # the name under which text outside any answer is kept
_OUR_CODE = re.compile(r"(?m)^(TESTS = unpack\(|preview\(TESTS)")
_SENTENCE = re.compile(r"""[#'"].*?(?:[^\W\d]+[,;:.]? +){5}""")  # in a comment or a string


@dataclass
class Answer:
    """One written answer, with what stands around it."""

    text: str = ""
    attachments: dict[str, Any] = field(default_factory=dict)
    nearby: list[Cell] = field(default_factory=list)  # the code cells of its section
    below: list[Cell] = field(default_factory=list)  # the student's code right under its heading
    found: bool = False
    reason: str = ""  # for review


def written_answers(cells: list[Cell], outline: Outline) -> dict[str, Answer]:
    """An answer runs from its heading to the handout's next cell. Names are in lower case."""
    answers = {name.lower(): Answer() for name in [STRAY, *outline.written]}
    starts = set(map(_first_line, outline.texts)) - {""}
    answer = answers[STRAY]
    section: list[Cell] = []
    for cell in _split_at_headings(cells):
        text = cell.source
        added = "\n".join(_added_lines(cell, outline))
        heading = ANSWER.match(text)
        first_line = _first_line(text)
        if heading and heading[1].lower() in answers:
            answer, text = answers[heading[1].lower()], text[heading.end() :]
            answer.found, answer.nearby = True, section
        elif cell.is_code:
            is_ours = _OUR_CODE.search(text)
            if (added or cell.outputs) and not is_ours:
                section.append(cell)
            if text.strip() and not added:
                answer = answers[STRAY]
            elif added and answer is not answers[STRAY] and not is_ours:
                answer.below.append(cell)
            continue
        elif first_line in starts or STAMP.search(text):
            answer = answers[STRAY]
            # The title and the rules differ between editions. Other prompts may be typed into.
            text = "" if first_line.startswith("# ") or STAMP.search(text) else added
            if first_line.startswith("#"):
                section = []
        answer.text = f"{answer.text}\n\n{text.replace(PLACEHOLDER, '').strip()}".strip()
        answer.attachments |= cell.attachments
    for name in outline.written:
        _explain_blank(name, answers[name.lower()], answers[STRAY], outline)
    return answers


def _explain_blank(name: str, answer: Answer, stray: Answer, outline: Outline) -> None:
    """A blank answer counts as zero only if nothing suggests that it stands somewhere else."""
    if answer.text:
        return
    near = (line for cell in answer.nearby for line in _added_lines(cell, outline))
    if not answer.found:
        answer.reason = f"The line 'Answer: {name}' is missing."
    elif answer.below:
        answer.text = "\n\n".join(f"````\n{cell.source}\n````" for cell in answer.below)
        answer.reason = f"The answer '{name}' seems to be in a code cell."
    elif stray.text:
        answer.reason = f"The answer '{name}' is blank, but there is text outside any answer."
    elif any(map(_SENTENCE.search, near)):
        answer.reason = f"The answer '{name}' is blank, but the code near it holds sentences."


def _first_line(text: str) -> str:
    return text.strip().partition("\n")[0].strip()


def _added_lines(cell: Cell, outline: Outline) -> list[str]:
    filled = filter(str.strip, cell.source.splitlines())
    return [line for line in filled if line.strip() not in outline.lines]


def _split_at_headings(cells: list[Cell]) -> Iterator[Cell]:
    """Undo the merging of an answer's cell with the cell above it."""
    for cell in cells:
        parts = [cell.source] if cell.is_code else re.split(r"\n(?=\*\*Answer: )", cell.source)
        yield from (replace(cell, source=part) for part in parts)
