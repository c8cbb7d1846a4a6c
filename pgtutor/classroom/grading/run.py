"""Grade a class in parallel, skipping submissions that have not changed since the last run."""

import os
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from pgtutor import UserError
from pgtutor.classroom.assignments.source import Assignment
from pgtutor.classroom.grading.grader import Grader, Result
from pgtutor.classroom.grading.records import Record, Records, digest
from pgtutor.classroom.grading.reports import Grade, write_reports
from pgtutor.classroom.grading.sandbox import Limits
from pgtutor.classroom.grading.sheet import MarkSheet
from pgtutor.classroom.grading.submissions import Submission, submissions_in
from pgtutor.support.files import sole_use_of
from pgtutor.support.progress import log, progress

MAX_DEFAULT_JOBS = 4  # Each kernel takes some 400 MB before the student's code has run.


def grade(
    source: str | Path,
    submissions: str | Path,
    out: str | Path,
    *,
    seed: int = 0,
    student: str | None = None,
    jobs: int | None = None,
    seconds: float = Limits.seconds,
    megabytes: int = Limits.megabytes,
) -> list[Grade]:
    """Grade a folder or zip of `submissions`, and write grades.csv and the reports into `out`.

    `source` and `seed` are those given to `assign`. `student` regrades that student alone. `jobs`
    submissions run at once, and each question is limited to `seconds` and `megabytes`.
    """
    place, out = Path(submissions), Path(out)
    jobs = min(os.cpu_count() or 1, MAX_DEFAULT_JOBS) if jobs is None else jobs
    for flag, value in (("--jobs", jobs), ("--seconds", seconds), ("--megabytes", megabytes)):
        if not value > 0:
            raise UserError(f"{flag} must be above zero, not {value}.")
    if out.resolve().is_relative_to(place.resolve()):
        raise UserError(f"--out {out} lies among the submissions. Choose a folder outside {place}.")
    assignment = Assignment(source, seed)
    with submissions_in(place) as found, sole_use_of(out, "grading"):
        if student is not None and student not in (names := [each.student for each in found]):
            raise UserError(f"There is no student '{student}'. They are: {', '.join(names)}.")
        records = Records(out, assignment)
        MarkSheet(out / "marks.csv", assignment.written)  # Report its errors before grading.
        chosen = [each for each in found if student in (None, each.student)]
        grader, known = Grader(assignment, Limits(seconds, megabytes)), records.all()
        try:
            _grade_all(chosen, grader, records, {} if student else known, jobs)
        finally:
            sheet = MarkSheet(out / "marks.csv", assignment.written)
            grades = write_reports(out, assignment, list(records.all().values()), sheet)
    return grades


def _grade_all(
    chosen: list[Submission], grader: Grader, records: Records, known: dict[str, Record], jobs: int
) -> None:
    def grade_one(submission: Submission) -> None:
        about = submission.student, submission.upload.file, submission.note
        try:
            content = submission.read()
        except UserError as error:
            records.write(Record(*about, "", Result(review=[str(error)])))
            return
        fingerprint = digest(content, grader.assignment.text, grader.limits)
        earlier = known.get(submission.student)
        if earlier and earlier.fingerprint == fingerprint:
            result = earlier.result
        else:
            try:
                result = grader.grade(content)
            except UserError:
                raise  # The grader itself is broken, so every submission would fail.
            except Exception as error:  # One odd submission must not stop the class.
                log.warning(f"Grading {submission.student} failed: {error!r}")
                result, fingerprint = Result(review=[f"The grader failed ({error!r})."]), ""
        if not grader.cancelled.is_set():
            records.write(Record(*about, fingerprint, result))

    with ThreadPoolExecutor(jobs) as pool:
        futures = [pool.submit(grade_one, submission) for submission in chosen]
        try:
            for future in progress(as_completed(futures), total=len(futures), desc="Grading"):
                future.result()
        finally:
            grader.cancelled.set()
            pool.shutdown(cancel_futures=True)
