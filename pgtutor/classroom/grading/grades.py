"""Work out one student's grade from the automatic marks, the written marks and the overrides."""

from collections.abc import Collection
from dataclasses import dataclass
from math import ceil

from pgtutor.classroom.assignments import Written
from pgtutor.classroom.assignments.source import Assignment
from pgtutor.classroom.grading.code import NOT_ATTEMPTED
from pgtutor.classroom.grading.overrides import ACCEPT, EXTENSION, LATE, TOTAL, Override
from pgtutor.classroom.grading.records import Record
from pgtutor.classroom.grading.sheet import MarkSheet

GRADED, AWAITING, REVIEW, MISSING = "graded", "awaiting marks", "review", "missing"
CHANGED = "The answer '{}' changed after it was marked. Edit its mark or comment in marks.csv."


@dataclass(frozen=True)
class Lateness:
    percent: float  # of the assignment's points, for each day begun
    days: int | None  # None if the LMS does not say


class Grade:
    """`total` is None if nothing could be graded, so that such work never looks like a zero."""

    def __init__(
        self,
        record: Record,
        assignment: Assignment,
        usual_edition: int,
        sheet: MarkSheet,
        overrides: dict[str, Override],
        outdated: Collection[str],
        lateness: Lateness,
    ) -> None:
        result, self.record, self.assignment = record.result, record, assignment.name
        self.questions = assignment.questions_of(
            result.edition if result.readable else usual_edition
        )
        self.out_of = sum(question.points for question in self.questions)
        self.points: dict[str, float | None] = {question.name: None for question in self.questions}
        self.comments = dict.fromkeys(self.points, "Not graded.")
        self.notes: list[str] = []  # for the student and the instructor
        self.doubts = dict(result.doubts)  # the open ones, by question
        self.changed: list[str] = []  # the written answers that changed after they were marked
        for question in self.questions if result.readable else ():
            if isinstance(question, Written):
                self._add_written(question, sheet)
            elif mark := result.marks.get(question.name):
                self.points[question.name], self.comments[question.name] = (
                    mark.points,
                    mark.feedback,
                )
            else:
                self.doubts[question.name] = f"It was graded before `{question.name}` was added."
        self._doubt_blanks_beside_other_files()
        for name in (name for name in self.points if name in overrides):
            self._override(name, overrides[name])

        by_hand = self.points.keys() <= overrides.keys()
        self.review = [] if by_hand else [*record.review, *result.review, *self.doubts.values()]
        if result.readable and result.edition < usual_edition:
            self.review.append(f"It is an older handout than most, worth {self.out_of:g} points.")
        known = [points for points in self.points.values() if points is not None]
        self.total = sum(known) if known or result.readable else None
        complete = len(known) == len(self.points)
        if ACCEPT in overrides and result.readable:
            self.review = []
            self.notes.append(f"The marks were reviewed: {overrides[ACCEPT].reason}")
        self.review += [CHANGED.format(name) for name in self.changed if name not in overrides]
        if TOTAL in overrides:
            self.total, self.review, complete = overrides[TOTAL].number, [], True
            self.notes.append(f"The total was set to {self.total:g}: {overrides[TOTAL].reason}")
        elif lateness.percent and self.total is not None:
            self._penalise(self.total, lateness, overrides)
        if (self.total or 0) > self.out_of or overrides.keys() & self._not_asked(assignment):
            self.review.append("An override does not fit the edition of this student's handout.")
        self.review += [
            f"The override of '{what}' was entered for earlier work. Delete it, or change its "
            "reason to confirm it."
            for what in outdated
        ]
        unfinished = AWAITING if record.file or known else MISSING
        self.status = REVIEW if self.review else GRADED if complete else unfinished

    def feedback(self) -> str:
        total = "not graded" if self.total is None else f"{self.total:g} of {self.out_of:g}"
        title = f"{self.assignment}, {self.record.student}: {total} ({self.status})"
        parts = [title, *self.notes, *self.review]
        for question in self.questions if any(p is not None for p in self.points.values()) else ():
            points = self.points[question.name]
            earned = "-" if points is None else f"{points:g}"
            heading = f"{question.name}: {earned} of {question.points:g}"
            parts.append(f"{heading}\n{self.comments[question.name]}".strip())
        return "\n\n".join(parts) + "\n"

    def _not_asked(self, assignment: Assignment) -> set[str]:
        return {question.name for question in assignment.questions} - self.points.keys()

    def _add_written(self, question: Written, sheet: MarkSheet) -> None:
        name, written = question.name, self.record.result.written
        self.points[name], self.comments[name], stale = sheet.entry(self.record, question)
        if stale:
            self.changed.append(name)
        if self.points[name] is not None:
            self.doubts.pop(name, None)  # A person has looked at it.
        elif written.get(name.lower()) == "" == written.get("") and name not in self.doubts:
            self.points[name], self.comments[name] = 0, NOT_ATTEMPTED
        else:
            self.comments[name] = "Not marked yet."

    def _doubt_blanks_beside_other_files(self) -> None:
        others = [file for file, fate in self.record.fates.items() if fate.startswith("Not graded")]
        for name, comment in self.comments.items():
            if others and comment == NOT_ATTEMPTED:
                doubt = f"'{name}' is not attempted, but it may be in {', '.join(others[:3])}."
                self.doubts.setdefault(name, doubt)

    def _override(self, name: str, override: Override) -> None:
        before, self.points[name] = self.points[name], override.number
        changed = "Set" if before is None else f"Changed from {before:g}"
        self.comments[name] = f"{changed} to {override.number:g}: {override.reason}"
        self.doubts.pop(name, None)

    def _penalise(self, total: float, lateness: Lateness, overrides: dict[str, Override]) -> None:
        days = overrides[LATE].number if LATE in overrides else lateness.days
        if days is None:
            self.review.append(f"It may be late, by an unknown time. Enter its '{LATE}'.")
            return
        if days and (extension := overrides.get(EXTENSION)):
            self.notes.append(f"Days of extension: {extension.number:g}. {extension.reason}")
            days -= extension.number
        if days > 0:
            lost = min(total, self.out_of * lateness.percent / 100 * ceil(days))
            self.total = round(total - lost, 2)
            rate = f"at {lateness.percent:g}% of the points a day"
            self.notes.append(f"Days late: {ceil(days)}. That costs {lost:g} points, {rate}.")
