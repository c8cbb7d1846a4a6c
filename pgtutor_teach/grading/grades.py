"""Work out one student's grade from the automatic marks, the written marks and the overrides."""

from dataclasses import replace
from math import ceil

from pgtutor.classroom.assignments import Written
from pgtutor_teach.assignments.source import Assignment
from pgtutor_teach.grading.code import NOT_ATTEMPTED
from pgtutor_teach.grading.names import MOODLE
from pgtutor_teach.grading.overrides import ACCEPT, EXTENSION, FILE, LATE, TOTAL, Override
from pgtutor_teach.grading.roster import Student
from pgtutor_teach.grading.sheet import MarkSheet

GRADED, AWAITING, REVIEW, MISSING = "graded", "awaiting marks", "review", "missing"
PENDING = "not graded yet"
CHANGED = "The answer '{}' changed after it was marked. Edit its mark or comment in marks.csv."
WITHHELD = "Comments will follow when nobody can hand in any more."


class Grade:
    """`total` is None if nothing could be graded, so that such work never looks like a zero."""

    def __init__(
        self,
        student: Student,
        assignment: Assignment,
        usual_edition: int,
        sheet: MarkSheet,
        overrides: dict[str, Override],
        late_penalty: float,
    ) -> None:
        self.student, self.assignment, self.overrides = student, assignment.name, overrides
        self.work = student.work  # under the group's name, if it is a group's
        self.record = replace(student.work, student=student.name)
        result = self.record.result
        edition = result.edition if result.readable else usual_edition
        self.questions = assignment.questions_of(edition)
        self.out_of = sum(question.points for question in self.questions)
        self.points: dict[str, float | None] = {question.name: None for question in self.questions}
        self.comments = dict.fromkeys(self.points, "Not graded.")
        self.typed: dict[str, str] = {}  # the comments in marks.csv
        self.notes: list[str] = []  # for the student and the instructor
        self._penalty: list[str] = []  # the note on lateness, which gives no answer away
        self.changed: list[str] = []  # the written answers that changed after they were marked
        self.withheld = False  # whether the feedback has only the marks
        self.kept = ""  # the LMS's mark, if a person entered another one there
        self._reasons = dict(result.question_review)  # the open reasons for review, by question
        if result.readable:
            self._add_marks(sheet)
        for name in self.points:
            if name in overrides:
                self._override(name, overrides[name])

        known = [points for points in self.points.values() if points is not None]
        self.total = sum(known) if known or result.readable else None
        self.review = self._reasons_for_review(usual_edition)
        if TOTAL in overrides:
            self.total, self.review = overrides[TOTAL].number, []
            self.notes.append(f"The total was set to {self.total:g}: {overrides[TOTAL].reason}")
        elif late_penalty and self.total is not None:
            self._penalise(self.total, late_penalty)
        not_asked = {question.name for question in assignment.questions} - self.points.keys()
        if (self.total or 0) > self.out_of or overrides.keys() & not_asked:
            self.review.append("An override does not fit the edition of this student's handout.")
        for what, override in overrides.items():
            if override.is_outdated(self.record):
                self.review.append(
                    f"The override of '{what}' was entered for earlier work. Delete it, or change "
                    "its reason to confirm it."
                )

        if self.record.pending:
            self.status, self.total, self.review = PENDING, None, []
        elif self.review:
            self.status = REVIEW
        elif TOTAL in overrides or len(known) == len(self.points):
            self.status = GRADED
        else:
            self.status = AWAITING if self.record.file or known else MISSING

    def feedback(self, name: str = "") -> str:
        """Return the text for the student, or for their group under its `name`."""
        total = "not graded" if self.total is None else f"{self.total:g} of {self.out_of:g}"
        parts = [f"{self.assignment}, {name or self.record.student}: {total} ({self.status})"]
        parts += [*self._penalty, WITHHELD] if self.withheld else [*self.notes, *self.review]
        if any(points is not None for points in self.points.values()):
            for question in self.questions:
                points = self.points[question.name]
                earned = "-" if points is None else f"{points:g}"
                comment = "" if self.withheld else self.comments[question.name]
                parts.append(f"{question.name}: {earned} of {question.points:g}\n{comment}".strip())
        return "\n\n".join(parts) + "\n"

    def _add_marks(self, sheet: MarkSheet) -> None:
        marks = self.record.result.marks
        outcomes = self.record.outcomes
        ungraded = [file for file in outcomes if outcomes[file].startswith("Not graded")]
        for question in self.questions:
            name = question.name
            if isinstance(question, Written):
                self._add_written(question, sheet)
            elif name in marks:
                self.points[name], self.comments[name] = marks[name].points, marks[name].feedback
            else:
                self._reasons[name] = f"It was graded before `{name}` was added."
            if ungraded and self.comments[name].startswith(NOT_ATTEMPTED):
                reason = f"'{name}' is not attempted, but it may be in {', '.join(ungraded[:3])}."
                self._reasons.setdefault(name, reason)

    def _add_written(self, question: Written, sheet: MarkSheet) -> None:
        name, written = question.name, self.record.result.written
        decision, is_earlier = sheet.entry(self.work, question)
        self.typed[name] = decision.comment
        if decision.mark is not None:
            self.points[name], self.comments[name] = decision.mark, decision.comment
            self._reasons.pop(name, None)  # A person has looked at it.
            if is_earlier:
                self.changed.append(name)
            return
        is_blank = written.get(name.lower()) == "" and written.get("") == ""
        if is_blank and name not in self._reasons:
            self.points[name], self.comments[name] = 0, NOT_ATTEMPTED
        else:
            self.comments[name] = "" if name in self.overrides else "Not marked yet."
        if not is_earlier:
            self.comments[name] = f"{self.comments[name]}\n{decision.comment}".strip()

    def _override(self, name: str, override: Override) -> None:
        before = self.points[name]
        changed = "Set" if before is None else f"Changed from {before:g}"
        # A comment on an earlier answer is the only one that does not reach the student.
        still_applies = self.record.result.readable and name not in self.changed
        comment = self.comments[name] if still_applies else ""
        if override.number:
            comment = comment.removeprefix(NOT_ATTEMPTED).strip()
        self.points[name] = override.number
        self.comments[name] = f"{changed} to {override.number:g}: {override.reason}\n{comment}"
        self._reasons.pop(name, None)

    def _reasons_for_review(self, usual_edition: int) -> list[str]:
        record, result, overrides = self.record, self.record.result, self.overrides
        review = []
        if not self.points.keys() <= overrides.keys():
            review += [*record.review, *result.review, *self._reasons.values()]
        if result.readable and result.edition < usual_edition:
            review.append(f"It is an older handout than most, worth {self.out_of:g} points.")
        if ACCEPT in overrides and result.readable:
            review = []
            self.notes.append(f"The marks were reviewed: {overrides[ACCEPT].reason}")
        # Accepting settles none of the following.
        review += [CHANGED.format(name) for name in self.changed if name not in overrides]
        if record.undecided:
            review.append(record.undecided)
        wanted = overrides[FILE].value if FILE in overrides else ""
        if record.wanted not in (None, wanted):
            review.append(f"Its '{FILE}' override changed. Grade the download that has it again.")
        return review + self.student.review

    def _penalise(self, total: float, percent: float) -> None:
        overrides = self.overrides
        days = overrides[LATE].number if LATE in overrides else self.student.days_late
        if days is None:
            origin = self.work.origin
            advice = f"Enter its '{LATE}'"
            if origin and origin.lms == MOODLE:
                advice += ", or give the present worksheet with this download"
            self.review.append(f"It may be late, by an unknown time. {advice}.")
            return
        if days and EXTENSION in overrides:
            extension = overrides[EXTENSION]
            self.notes.append(f"Days of extension: {extension.number:g}. {extension.reason}")
            days -= extension.number
        if days > 0:
            lost = min(total, self.out_of * percent / 100 * ceil(days))
            self.total = round(total - lost, 2)
            rate = f"at {percent:g}% of the points a day"
            self._penalty = [f"Days late: {ceil(days)}. That costs {lost:g} points, {rate}."]
            self.notes += self._penalty
