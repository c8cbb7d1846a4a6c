"""The page on which written answers are read: each one rendered, beside the student's code."""

from html import escape
from typing import Any

from pgtutor.classroom.assignments import Bug, Written
from pgtutor.classroom.assignments.source import Assignment
from pgtutor.classroom.grading.grades import CHANGED, Grade
from pgtutor.classroom.grading.written import STRAY
from pgtutor.show.markup import CODE_CSS, code_html, outputs_html, text_html

# Students' text is cleaned before it gets here. The policy is a second line of defence.
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; form-action 'none'"
_CSS = """
body { font: 16px/1.45 system-ui, sans-serif; max-width: 90em; margin: auto; padding: 0 1em 3em }
h2 { margin-top: 2em }
.rubric { position: sticky; top: 0; z-index: 1; background: #fff6d6; padding: .5em .8em; margin: 0 }
.model { background: #f3f3f3; padding: .5em .8em }
article { display: grid; grid-template-columns: 1fr 1fr; gap: 0 1.5em; border-top: 1px solid #999;
  margin-top: 1em }
article > h3, article > .doubt { grid-column: 1 / -1; margin: .4em 0 }
h3 small { font-weight: normal; color: #555 }
.doubt { color: #9b1c1c }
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
    named = {g.record.alias if anonymous else g.record.student: g for g in grades}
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
    if settings := ", ".join(f"{name} = {value!r}" for name, value in assignment.varied.items()):
        parts.append(f"<p>This class's handout has <code>{escape(settings)}</code>.</p>")
    for question in assignment.written:
        parts += [
            f'<section><h2 id="{question.name}">{question.name} ({question.points:g} points)</h2>',
            f'<p class="rubric"><b>Rubric for {question.name}.</b> {escape(question.rubric)}</p>',
            f'<div class="model"><b>Model answer</b>{text_html(assignment.model_answer(question))}',
            "</div>",
            *(
                _answer(name, g, question)
                for name, g in students.items()
                if question in g.questions
            ),
            "</section>",
        ]
    return "\n".join([*parts, "</body></html>\n"])


def _answer(student: str, grade: Grade, question: Written) -> str:
    result, points = grade.record.result, grade.points[question.name]
    text = _text(grade, question.name.lower()) or "<p><i>Blank.</i></p>"
    if stray := _text(grade, STRAY):
        shown = " open" if question.name in result.doubts else ""
        text += f"<details{shown}><summary>Text outside any answer</summary>{stray}</details>"
    cells = result.shown.get(question.name.lower(), {}).get("cells", [])
    mark = "not marked yet" if points is None else f"{points:g} of {question.points:g}"
    doubt = escape(
        result.doubts.get(question.name, "")
    )  # Those about files would name the student.
    doubt = CHANGED.format(question.name) if question.name in grade.changed else doubt
    return (
        f"<article><h3>{escape(student)} <small>{mark}</small></h3>"
        + (f'<p class="doubt">{doubt}</p>' if doubt else "")
        + f'<div class="answer">{text}</div>'
        + f'<div class="work" tabindex="0">{"".join(map(_cell, cells))}</div></article>'
    )


def _text(grade: Grade, name: str) -> str:
    text, shown = grade.record.result.written.get(name, ""), grade.record.result.shown.get(name, {})
    try:
        return text_html(text, shown.get("attachments"))
    except (TypeError, AttributeError, ValueError):  # A damaged image must not hide the answer.
        return f"<pre>{escape(text)}</pre>"


def _cell(cell: dict[str, Any]) -> str:
    try:
        outputs = outputs_html(cell["outputs"])
    except (TypeError, AttributeError, ValueError):
        outputs = "<p><i>Its stored output is damaged.</i></p>"
    return code_html(cell["source"]) + outputs
