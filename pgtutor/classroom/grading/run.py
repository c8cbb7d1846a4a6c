"""Grade a class in parallel, skipping submissions that have not changed since the last run."""

import os
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from pgtutor import UserError
from pgtutor.classroom.assignments.source import Assignment
from pgtutor.classroom.grading.gradebook import Gradebook
from pgtutor.classroom.grading.grader import Grader
from pgtutor.classroom.grading.grades import Grade
from pgtutor.classroom.grading.names import origin_of
from pgtutor.classroom.grading.overrides import FILE, Overrides
from pgtutor.classroom.grading.records import Record, Records
from pgtutor.classroom.grading.reports import write_reports
from pgtutor.classroom.grading.sandbox import Limits
from pgtutor.classroom.grading.sheet import MarkSheet
from pgtutor.classroom.grading.submissions import by_student
from pgtutor.classroom.grading.updating import other_names, updated
from pgtutor.classroom.grading.uploads import Upload, uploads_in
from pgtutor.support.files import reading, sole_use_of, write_bytes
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
    gradebook: str | Path | None = None,
    column: str | None = None,
    late_penalty: float | None = None,
    anonymous: bool | None = None,
) -> list[Grade]:
    """Grade a folder or zip of `submissions`, and write grades.csv and the reports into `out`.

    `source` and `seed` are those given to `assign`. `student` regrades that student alone. `jobs`
    submissions run at once, and each question is limited to `seconds` and `megabytes`.

    `out` remembers the remaining choices. `gradebook` is the LMS's export, whose `column` gets the
    totals. `late_penalty` is in percent a day, and `anonymous` hides names from the marker.
    """
    place, out = Path(submissions), Path(out)
    jobs = min(os.cpu_count() or 1, MAX_DEFAULT_JOBS) if jobs is None else jobs
    for flag, value in (("--jobs", jobs), ("--seconds", seconds), ("--megabytes", megabytes)):
        if not value > 0:
            raise UserError(f"{flag} must be above zero, not {value}.")
    if not 0 <= (late_penalty or 0) <= 100:
        raise UserError(f"--late-penalty is a percentage from 0 to 100, not {late_penalty}.")
    if 0 < (late_penalty or 0) < 1:
        log.warning(f"--late-penalty {late_penalty:g} is under 1% a day. For 10%, give 10.")
    if out.resolve().is_relative_to(place.resolve()):
        raise UserError(f"--out {out} lies among the submissions. Choose a folder outside {place}.")
    assignment = Assignment(source, seed)
    with uploads_in(place) as uploads, sole_use_of(out, "grading"):
        if not (found := by_student(uploads)):
            raise UserError(f"{place} holds no submissions.")
        if student is not None and student not in found:
            raise UserError(f"There is no student '{student}'. They are: {', '.join(found)}.")
        records = Records(out, assignment)
        policy = records.policy(late_penalty=late_penalty, anonymous=anonymous, column=column)
        known = records.all()
        files = [upload.file for upload in uploads] + [r.file for r in known.values()]
        book = _gradebook(gradebook, out, assignment.name, policy.column, files)
        records.remember(policy)
        # A slip in either sheet is reported before the long part.
        MarkSheet(out / "marks.csv", assignment.written)
        listed = [entry.student for entry in book.entries] if book else []
        overrides = Overrides(out, assignment, {*found, *known, *listed})
        grader = Grader(assignment, Limits(seconds, megabytes))
        try:
            _grade_all(found, student, grader, records, known, overrides, jobs)
        finally:
            stored, clutter = [*records.all().values()], [u.file for u in uploads if u.is_clutter]
            grades = write_reports(out, assignment, stored, overrides, policy, book, clutter)
    return grades


def _gradebook(
    given: str | Path | None, out: Path, assignment: str, column: str | None, files: list[str]
) -> Gradebook | None:
    """Read the LMS's export, and keep a copy for the runs that do not name one."""
    copy = out / "results" / "lms-export.csv"
    if given is None and not copy.exists():
        return None
    with reading(path := Path(given or copy)):
        content = path.read_bytes()
    gradebook = Gradebook(content, str(path), assignment, column)
    users = {(origin.lms, origin.user) for origin in map(origin_of, files) if origin}
    if given and not any((gradebook.lms, entry.user) in users for entry in gradebook.entries):
        raise UserError(
            f"No submission matches a student in {path}, which is from {gradebook.lms}. Check that "
            "both are from one course, and that the files have the names that the LMS gave them."
        )
    if given:
        write_bytes(copy, content)
    else:
        log.info("Using the earlier --gradebook. Before you import, give a fresh export.")
    return gradebook


def _grade_all(
    found: dict[str, list[Upload]],
    only: str | None,
    grader: Grader,
    records: Records,
    known: dict[str, Record],
    overrides: Overrides,
    jobs: int,
) -> None:
    absent = [record for student, record in known.items() if student not in found]

    def grade_one(student: str) -> None:
        others = other_names(student, found[student], absent)
        earlier = known.get(student) or next(iter(others), None)
        wanted = override.value if (override := overrides.of[student].get(FILE)) else ""
        record = updated(student, found[student], earlier, grader, wanted, anew=only is not None)
        if not grader.cancelled.is_set():
            records.write(record)
            for other in others:
                records.remove(other)

    with ThreadPoolExecutor(jobs) as pool:
        futures = [pool.submit(grade_one, student) for student in found if only in (None, student)]
        try:
            for future in progress(as_completed(futures), total=len(futures), desc="Grading"):
                future.result()
        finally:
            grader.cancelled.set()
            pool.shutdown(cancel_futures=True)
