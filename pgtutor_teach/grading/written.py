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
    text: str = ""
    attachments: dict[str, Any] = field(default_factory=dict)
    nearby: list[Cell] = field(default_factory=list)  # the code cells of its section
    below: list[Cell] = field(default_factory=list)  # the student's code right under its heading
    found: bool = False
    doubt: str = ""


def written_answers(cells: list[Cell], outline: Outline) -> dict[str, Answer]:
    """An answer runs from its heading to the handout's next cell. Names are in lower case."""
    answers = {name.lower(): Answer() for name in [STRAY, *outline.written]}
    starts = {text.strip().partition("\n")[0].strip() for text in outline.texts} - {""}
    answer, section = answers[STRAY], list[Cell]()
    for cell in _split_at_headings(cells):
        text, own = cell.source, "\n".join(_own_lines(cell, outline))
        if (heading := ANSWER.match(text)) and heading[1].lower() in answers:
            answer, text = answers[heading[1].lower()], text[heading.end() :]
            answer.found, answer.nearby = True, section
        elif cell.is_code:
            if (own or cell.outputs) and not _OUR_CODE.search(text):
                section.append(cell)
            if text.strip() and not own:
                answer = answers[STRAY]
            elif own and answer is not answers[STRAY] and not _OUR_CODE.search(text):
                answer.below.append(cell)
            continue
        elif (start := text.strip().partition("\n")[0].strip()) in starts or STAMP.search(text):
            # The title and the rules differ between editions. Other prompts may be typed into.
            answer, text = answers[STRAY], "" if start[:2] == "# " or STAMP.search(text) else own
            section = [] if start.startswith("#") else section
        answer.text = f"{answer.text}\n\n{text.replace(PLACEHOLDER, '').strip()}".strip()
        answer.attachments |= cell.attachments
    for name in outline.written:
        _explain_blank(name, answers[name.lower()], answers[STRAY], outline)
    return answers


def _explain_blank(name: str, answer: Answer, stray: Answer, outline: Outline) -> None:
    """A blank answer counts as zero only if nothing suggests that it stands somewhere else."""
    if answer.text:
        return
    near = (line for cell in answer.nearby for line in _own_lines(cell, outline))
    if not answer.found:
        answer.doubt = f"The line 'Answer: {name}' is missing."
    elif answer.below:
        answer.text = "\n\n".join(f"````\n{cell.source}\n````" for cell in answer.below)
        answer.doubt = f"The answer '{name}' seems to be in a code cell."
    elif stray.text:
        answer.doubt = f"The answer '{name}' is blank, but there is text outside any answer."
    elif any(map(_SENTENCE.search, near)):
        answer.doubt = f"The answer '{name}' is blank, but the code near it holds sentences."


def _own_lines(cell: Cell, outline: Outline) -> list[str]:
    filled = filter(str.strip, cell.source.splitlines())
    return [line for line in filled if line.strip() not in outline.lines]


def _split_at_headings(cells: list[Cell]) -> Iterator[Cell]:
    """Undo the merging of an answer's cell with the cell above it."""
    for cell in cells:
        parts = [cell.source] if cell.is_code else re.split(r"\n(?=\*\*Answer: )", cell.source)
        yield from (replace(cell, source=part) for part in parts)
