"""Grade the code of one submission, and collect its written answers."""

import threading
from contextlib import closing
from dataclasses import dataclass, field

from pgtutor import UserError
from pgtutor.classroom.assignments import Bug, Code
from pgtutor.classroom.assignments.source import Assignment
from pgtutor.classroom.checking import RIGHT, UNTRIED, find_fault, judge
from pgtutor.classroom.grading.answers import Answers, Handout
from pgtutor.classroom.grading.sandbox import Limits, Sandbox, Stopped

NOT_ATTEMPTED = "Not attempted."


@dataclass(frozen=True)
class Mark:
    points: float
    feedback: str  # shown to the student, so it reveals no hidden test's inputs or values
    mistake: str | None = None  # a short description, counted in mistakes.csv


@dataclass
class Result:
    marks: dict[str, Mark] = field(default_factory=dict)  # empty if nothing could be graded
    written: dict[str, str] = field(default_factory=dict)
    review: list[str] = field(default_factory=list)  # reasons for the instructor to look at it


class Grader:
    def __init__(self, assignment: Assignment, limits: Limits) -> None:
        self.assignment, self.limits = assignment, limits
        self.handout, self.cancelled = Handout(assignment), threading.Event()

    def grade(self, content: bytes) -> Result:
        try:
            answers = Answers(content, self.handout)
        except UserError as error:
            return Result(review=[str(error)])
        coded = self.assignment.coded
        missing = [question.name for question in coded if not answers.defines(question.name)]
        if coded and len(missing) == len(coded):
            return Result(review=["It has none of this assignment's functions."])
        result = Result(written=answers.written())
        result.review += [f"It has no function called {name}." for name in missing]
        if (stamps := answers.stamps()) and self.assignment.stamp not in stamps:
            result.review.append(f"It was made from another handout: {stamps[0]}")
        with closing(Sandbox(self.limits, self.cancelled)) as sandbox:
            result.marks = {q.name: self._grade_question(q, answers, sandbox) for q in coded}
        return result

    def _grade_question(self, question: Code, answers: Answers, sandbox: Sandbox) -> Mark:
        name, definition = question.name, answers.definition(question.name)
        if not answers.defines(name):
            return Mark(0, f"No function called {name} was found.", "The function is missing.")
        if not (definition or answers.has_own_work(name)) or self.cancelled.is_set():
            return Mark(0, NOT_ATTEMPTED, NOT_ATTEMPTED)
        if definition and definition.syntax_error:
            return Mark(0, f"It has a syntax error ({definition.syntax_error}).", "A syntax error.")
        visible = self.assignment.visible.get(name, [])
        cases = visible + self.assignment.hidden[name]
        try:
            outcomes = sandbox.outcomes(name, answers.program(name), cases)
        except Stopped as reason:
            return Mark(0, str(reason), str(reason))

        finding = judge(name, cases, outcomes)
        if finding.status == RIGHT:
            return Mark(question.points, "Right.")
        if finding.status == UNTRIED and not definition and (errors := answers.syntax_errors()):
            return Mark(0, f"There is a syntax error in {errors[0]}.", "A syntax error.")
        if finding.status == UNTRIED:
            return Mark(0, NOT_ATTEMPTED, NOT_ATTEMPTED)
        if isinstance(question, Bug):
            planted = f"The planted bug: {self.assignment.planted(question)}"
            return Mark(0, f"It is still wrong. {planted}", "The bug was not mended.")
        passed = [not find_fault(*pair) for pair in zip(outcomes, cases, strict=True)]
        visible_ok, hidden = all(passed[: len(visible)]), passed[len(visible) :]
        lines = [f"{sum(hidden)} of {len(hidden)} hidden tests pass."]
        if visible:
            failure = f"A visible test fails. {finding.detail}"
            lines.insert(0, "The visible tests pass." if visible_ok else failure)
        if finding.mistake:
            lines.append(f"The mistake: {finding.mistake}")
        points = question.visible * visible_ok + question.hidden * sum(hidden) / len(hidden)
        return Mark(points, "\n".join(lines), finding.mistake or "Another wrong answer.")
