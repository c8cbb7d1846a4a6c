"""Grade the code of one notebook, and collect its written answers."""

import threading
from contextlib import closing
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from pgtutor.classroom.assignments import Bug
from pgtutor_teach.assignments.handout import outline_of
from pgtutor_teach.assignments.outline import STAMP
from pgtutor_teach.assignments.source import Assignment
from pgtutor_teach.grading.code import CodeMarker, Mark, Task
from pgtutor_teach.grading.confinement import Confinement, confinement_without
from pgtutor_teach.grading.notebooks import Cell
from pgtutor_teach.grading.sandbox import Limits, Sandbox
from pgtutor_teach.grading.versions import StudentCode
from pgtutor_teach.grading.written import written_answers


@dataclass
class Result:
    """What the grader found in one notebook."""

    marks: dict[str, Mark] = field(default_factory=dict)  # empty if nothing could be graded
    written: dict[str, str] = field(default_factory=dict)
    review: list[str] = field(default_factory=list)  # reasons to look at the whole submission
    question_review: dict[str, str] = field(default_factory=dict)  # a reason for each question
    # For the marking page: each written answer's attached images and the code cells near it.
    shown: dict[str, dict[str, Any]] = field(default_factory=dict)
    edition: int = 1
    retry: bool = False  # whether the machine may have cost it marks

    @property
    def readable(self) -> bool:
        return bool(self.marks or self.written)

    def as_stored(self) -> dict[str, Any]:
        """Return its form in the ledger, where the key of `question_review` is "doubts"."""
        stored = asdict(self)
        stored["doubts"] = stored.pop("question_review")
        return stored

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> "Result":
        fields = dict(stored)
        fields["question_review"] = fields.pop("doubts", {})
        fields["marks"] = {name: Mark(**mark) for name, mark in stored["marks"].items()}
        return cls(**fields)


class Grader:
    """Grades submissions to one assignment.

    Students' code is `confined` by the operating system, and a UserError is raised where that
    cannot be done. A Confinement may be given in place of the usual one.
    """

    def __init__(
        self, assignment: Assignment, limits: Limits, confined: bool | Confinement = True
    ) -> None:
        self.assignment, self.limits = assignment, limits
        self.confinement: Confinement | None = None
        if isinstance(confined, Confinement):
            self.confinement = confined
        elif confined:
            self.confinement = confinement_without([assignment.path])
        self.cancelled = threading.Event()
        outline = outline_of(assignment)
        # The first release handed out a model answer's later cells. They are not a student's text.
        leaked = [part for cell in assignment.cells for part in cell.metadata.get("parts", [])]
        self.outline = replace(outline, texts=outline.texts + leaked)

    def grade(self, cells: list[Cell]) -> Result:
        """Mark a notebook's functions in a kernel, and find its written answers."""
        code, functions = StudentCode(cells, self.outline), self.outline.functions
        if functions and not any(name in code.bound or code.is_checked(name) for name in functions):
            return Result(review=["It has none of this assignment's functions."])
        result = Result(edition=self.outline.edition)
        stamps = [stamp for cell in cells for stamp in STAMP.finditer(cell.source)]
        if stamps:
            name_and_seed = self.outline.name, str(self.outline.seed)
            editions = [int(s[3] or 1) for s in stamps if s.group(1, 2) == name_and_seed]
            edition = max(editions, default=None)
            if edition is None or edition > result.edition:
                result.review.append(f"It was made from another handout: {stamps[0][0]}")
            else:
                result.edition = edition

        asked = {question.name for question in self.assignment.questions_of(result.edition)}
        with closing(Sandbox(self.limits, self.cancelled, self.confinement)) as sandbox:
            # A mere user could keep a solution in a folder that all may write to, such as /tmp.
            lend_solutions = not (self.confinement and self.confinement.user)
            attempts = CodeMarker(self._tasks(asked), code, sandbox, lend_solutions).mark()
        result.marks = {name: attempt.mark for name, attempt in attempts.items()}
        result.retry = any(attempt.retry for attempt in attempts.values())
        reasons = {name: attempt.reason for name, attempt in attempts.items()}

        answers = written_answers(cells, self.outline)
        for name, answer in answers.items():
            result.written[name] = answer.text
            nearby = list(map(asdict, answer.nearby))
            result.shown[name] = {"attachments": answer.attachments, "cells": nearby}
        reasons |= {name: answers[name.lower()].reason for name in self.outline.written}
        result.question_review = {
            name: why for name, why in reasons.items() if why and name in asked
        }
        return result

    def _tasks(self, asked: set[str]) -> list[Task]:
        source = self.assignment
        return [
            Task(
                question.name,
                source.visible.get(question.name, []),
                question.visible,
                source.hidden[question.name],
                question.hidden,
                source.planted(question) if isinstance(question, Bug) else "",
                source.solution(question),
            )
            for question in source.coded
            if question.name in asked
        ]
