"""The page on which written answers are read: each one rendered, beside the student's code."""

import re
from html import escape, unescape
from typing import Any

from pgtutor.classroom.assignments import Bug, Written
from pgtutor_teach.assignments.outline import ANSWER
from pgtutor_teach.assignments.source import Assignment
from pgtutor_teach.grading.grades import CHANGED, Grade
from pgtutor_teach.grading.written import STRAY
from pgtutor_teach.markup import CODE_CSS, answer_html, code_html, outputs_html

# Students' text is cleaned before it gets here. The policy is a second line of defence.
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; form-action 'none'"
_CSS = """
body { font: 16px/1.45 system-ui, sans-serif; max-width: 90em; margin: auto; padding: 0 1em 3em }
h2 { margin-top: 2em }
.rubric { position: sticky; top: 0; z-index: 1; background: #fff6d6; padding: .5em .8em; margin: 0 }
.model { background: #f3f3f3; padding: .5em .8em }
article { display: grid; grid-template-columns: 1fr 1fr; gap: 0 1.5em; border-top: 1px solid #999;
  margin-top: 1em }
article > h3, article > p { grid-column: 1 / -1; margin: .4em 0 }
h3 small { font-weight: normal; color: #555 }
.reason { color: #9b1c1c }
.comment { white-space: pre-wrap }
.typed { color: #555; font-size: 13px; border-left: 3px solid #ddd; padding-left: .5em }
.typed::before { content: "As typed: "; font-weight: bold }
.answer, .work { min-width: 0; overflow: auto; contain: paint }
.work { max-height: 32em; font-size: 13px }
.code { border: 1px solid #ddd; margin-top: .5em; padding: 0 .5em }
.output { padding: 0 .5em }
pre { white-space: pre-wrap; overflow-wrap: anywhere; margin: .4em 0 }
img { max-width: 100% }
table { border-collapse: collapse } th, td { border: 1px solid #bbb; padding: .15em .6em }
@media (max-width: 50em) { article { display: block } }
"""


def marking_page(assignment: Assignment, grades: list[Grade], anonymous: bool) -> str:
    """Return written.html. A group's work is shown once."""
    named = {g.work.alias if anonymous else g.work.student: g for g in grades}
    students = {name: named[name] for name in sorted(named) if named[name].record.result.readable}
    title = f"Written answers: {escape(assignment.name)}"
    links = (f'<a href="#{q.name}">{q.name}</a>' for q in assignment.written)
    parts = [
        f'<!doctype html>\n<html lang="en"><meta charset="utf-8"><title>{title}</title>',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<style>{CODE_CSS}{_CSS}</style><body><h1>{title}</h1>",
        "<p>Enter the marks in marks.csv, and run the same command again. The outputs are those "
        f"that each notebook stored. The questions are: {', '.join(links)}.</p>",
    ]
    for bug in (question for question in assignment.coded if isinstance(question, Bug)):
        parts.append(
            f"<p>The bug in <code>{bug.name}</code>: {escape(assignment.planted(bug))}</p>"
        )
    if assignment.varied:
        settings = ", ".join(f"{name} = {value!r}" for name, value in assignment.varied.items())
        parts.append(f"<p>This class's handout has <code>{escape(settings)}</code>.</p>")
    for question in assignment.written:
        parts += [
            f'<section><h2 id="{question.name}">{question.name} ({question.points:g} points)</h2>',
            f'<div class="prompt">{answer_html(_prompt(assignment, question))}</div>',
            f'<p class="rubric"><b>Rubric for {question.name}.</b> {escape(question.rubric)}</p>',
            '<div class="model"><b>Model answer</b>',
            answer_html(assignment.model_answer(question)),
            "</div>",
        ]
        for name, grade in students.items():
            if question in grade.questions:
                parts.append(_answer(name, grade, question))
        parts.append("</section>")
    return "\n".join([*parts, "</body></html>\n"])


def _prompt(assignment: Assignment, question: Written) -> str:
    """Return the text that stands between a written answer and the heading or answer before it."""
    texts: list[str] = []
    for cell in assignment.cells:
        answer = ANSWER.match(cell.source)
        if answer and answer[1] == question.name:
            break
        if answer:
            texts = []
        elif cell.cell_type == "markdown":
            texts = [cell.source] if cell.source.startswith("#") else [*texts, cell.source]
    return "\n\n".join(texts)


def _answer(student: str, grade: Grade, question: Written) -> str:
    result, points = grade.record.result, grade.points[question.name]
    mark = "not marked yet" if points is None else f"{points:g} of {question.points:g}"
    parts = [f"<article><h3>{escape(student)} <small>{mark}</small></h3>"]
    # Reasons that concern files are left out, since they would name the student.
    reason = result.question_review.get(question.name)
    if question.name in grade.changed:
        reason = CHANGED.format(question.name)
    if reason:
        parts.append(f'<p class="reason">{escape(reason)}</p>')
    if grade.typed.get(question.name):
        parts.append(f'<p class="comment"><b>Comment:</b> {escape(grade.typed[question.name])}</p>')

    text = _text(grade, question.name.lower()) or "<p><i>Blank.</i></p>"
    stray = _text(grade, STRAY)
    if stray:
        shown = " open" if question.name in result.question_review else ""
        text += f"<details{shown}><summary>Text outside any answer</summary>{stray}</details>"
    cells = result.shown.get(question.name.lower(), {}).get("cells", [])
    parts.append(f'<div class="answer">{text}</div>')
    parts.append(f'<div class="work" tabindex="0">{"".join(map(_cell, cells))}</div></article>')
    return "".join(parts)


def _text(grade: Grade, name: str) -> str:
    """Render an answer. If that takes away any of its characters, show it as typed too."""
    result = grade.record.result
    text = result.written.get(name, "")
    typed = f'<pre class="typed">{escape(text)}</pre>'
    try:
        rendered = answer_html(text, result.shown.get(name, {}).get("attachments"))
    except (TypeError, AttributeError, ValueError):  # A damaged image must not hide the answer.
        return typed
    if unescape(re.sub(r"<[^>]*>", "", rendered)).split() == text.split():
        return rendered
    return rendered + typed


def _cell(cell: dict[str, Any]) -> str:
    try:
        outputs = outputs_html(cell["outputs"])
    except (TypeError, AttributeError, ValueError):
        outputs = "<p><i>Its stored output is damaged.</i></p>"
    return code_html(cell["source"]) + outputs
