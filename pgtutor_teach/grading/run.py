"""Put a download into the ledger, and grade in parallel what has changed since the last run."""

import base64
import os
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import asdict, replace
from pathlib import Path

from pgtutor import UserError
from pgtutor.support.files import reading, sole_use_of
from pgtutor.support.progress import log, progress
from pgtutor_teach.assignments.source import Assignment
from pgtutor_teach.grading.choice import Choice, Document, choose
from pgtutor_teach.grading.gradebook import Gradebook
from pgtutor_teach.grading.grader import Grader, Result
from pgtutor_teach.grading.grades import Grade
from pgtutor_teach.grading.history import Submission, records_in, stored_results, version_of
from pgtutor_teach.grading.ledger import FORMAT_VERSION, Ledger, digest, read_policy, write_policy
from pgtutor_teach.grading.names import CANVAS, MOODLE, by_student, origin_of
from pgtutor_teach.grading.overrides import FILE, Overrides, take_in_decisions
from pgtutor_teach.grading.reports import write_reports
from pgtutor_teach.grading.roster import students_in
from pgtutor_teach.grading.sandbox import Limits
from pgtutor_teach.grading.sheet import MarkSheet
from pgtutor_teach.grading.upgrade import upgrade
from pgtutor_teach.grading.uploads import Upload, uploads_in

MAX_DEFAULT_JOBS = 4  # Each kernel takes some 400 MB before the student's code has run.
ZIP_SECONDS = 2  # A zip rounds its times down to this.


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
    unconfined: bool = False,
) -> list[Grade]:
    """Grade a folder or zip of `submissions`, and write grades.csv and the reports into `out`.

    `source` and `seed` are those given to `assign`. `student` regrades that student alone, and
    makes their work in `submissions` the version that counts. `jobs` submissions run at once, and
    each question is limited to `seconds` and `megabytes`. With `unconfined`, students' code runs
    with your rights.

    `out` remembers the remaining choices. `gradebook` is the LMS's export, whose `column` gets the
    totals. `late_penalty` is in percent a day, and `anonymous` hides names from the marker.
    """
    place, out = Path(submissions), Path(out)
    if jobs is None:
        jobs = min(os.cpu_count() or 1, MAX_DEFAULT_JOBS)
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
    grader = Grader(assignment, Limits(seconds, megabytes), confined=not unconfined)
    with uploads_in(place) as uploads, sole_use_of(out, "grading"):
        found = by_student(uploads)
        if not found:
            raise UserError(f"{place} holds no submissions.")
        if student is not None and student not in found:
            raise UserError(f"There is no student '{student}'. They are: {', '.join(found)}.")
        changes = {"late_penalty": late_penalty, "anonymous": anonymous, "column": column}
        policy = read_policy(out, assignment, **changes)
        upgrade(out, assignment, policy.column)
        ledger = Ledger(out)
        book = _record_gradebook(ledger, gradebook, assignment, policy.column, uploads)
        write_policy(out, assignment, policy)

        # What a person decided is about the work that they saw, so it comes before the download.
        overrides = _take_in_edits(ledger, assignment, book, found)
        known = students_in(ledger, book, overrides)
        graded = {name: each.work.names for each in known for name in each.work.names}
        names = graded | {each.name: each.names for each in known if not each.in_group}
        handed_in = []
        for name, files in found.items():
            if student is not None and name != student and name in graded:
                continue
            decided = overrides.of(names.get(name, [name]))
            wanted = decided[FILE].value if FILE in decided else ""
            choice = choose(files, grader.outline, wanted)
            submission = _submission_of(name, files, choice, place)
            # A worksheet speaks only for the download that it is given with.
            worksheet = book.worksheet_of(submission.origin) if book and gradebook else {}
            handed_in.append(replace(submission, wanted=wanted, worksheet=worksheet))
        _record_submissions(ledger, handed_in)
        if student is not None:
            handed_in = [each for each in handed_in if each.student == student]
            _choose_version(ledger, handed_in[0])
        try:
            _grade_all(ledger, handed_in, found, grader, jobs, anew=student is not None)
        finally:
            overrides = _take_in_edits(ledger, assignment, book, found)  # The run took a while.
            clutter = [upload.file for upload in uploads if upload.is_clutter]
            grades = write_reports(ledger, assignment, overrides, policy, book, clutter)
    return grades


def _record_gradebook(
    ledger: Ledger,
    given: str | Path | None,
    assignment: Assignment,
    column: str | None,
    uploads: list[Upload],
) -> Gradebook | None:
    """Read and record the LMS's export, or else the one that was given last."""
    if given is not None:
        with reading(given):
            content = Path(given).read_bytes()
        gradebook = Gradebook(content, str(given), assignment, column)
        files = [upload.file for upload in uploads]
        files += [fact["file"] for fact in ledger.all("submission")]
        origins = filter(None, map(origin_of, files))
        if not any(map(gradebook.entries_of, origins)):
            raise UserError(
                f"No submission matches a student in {given}, which is from {gradebook.lms}. Check "
                "that both are from one assignment, and that the files have the LMS's names."
            )
    elif ledger.all("gradebook"):
        content = base64.b64decode(ledger.all("gradebook")[-1]["content"])
        gradebook = Gradebook(content, "the earlier --gradebook", assignment, column)
        log.info("Using the earlier --gradebook.")
    else:
        return None
    ledger.add_if_changed("gradebook", **gradebook.as_stored())
    return gradebook


def _submission_of(student: str, uploads: list[Upload], choice: Choice, place: Path) -> Submission:
    """Describe one student's files in the download at `place`."""
    submission = Submission(
        student=student,
        file=choice.document.upload,
        content=choice.document.digest,
        signature=digest(choice.contents),
        download=place.resolve().name,
        outcomes=choice.outcomes,
        review=choice.review,
    )
    lms = submission.origin.lms if submission.origin else None
    if lms == CANVAS:
        origins = [origin_of(upload.file) for upload in uploads]
        submission = replace(submission, upload=max(each.upload for each in origins if each))
    times = [upload.time for upload in uploads if upload.time]
    # The files in a folder from Moodle may only say when somebody unpacked them.
    if not times or (lms == MOODLE and place.is_dir()):
        return submission
    rounding = ZIP_SECONDS if place.suffix.lower() == ".zip" else 0
    return replace(submission, times=[max(times), max(times) + rounding])


def _record_submissions(ledger: Ledger, submissions: list[Submission]) -> None:
    """Add those that say anything new."""
    last = {(fact["student"], fact["signature"]): fact for fact in ledger.all("submission")}
    for submission in submissions:
        if last.get((submission.student, submission.signature)) != asdict(submission):
            ledger.add("submission", **asdict(submission))


def _take_in_edits(
    ledger: Ledger, assignment: Assignment, book: Gradebook | None, found: dict[str, list[Upload]]
) -> Overrides:
    """Record the edits in marks.csv, overrides.csv and grades.csv, or name a mistake in one."""
    MarkSheet(ledger, assignment.written)
    names = {*found, *(name for record in records_in(ledger) for name in record.names)}
    # A student who has left the course is in no later gradebook, but may have an override.
    names.update(name for table in ledger.all("table") for name in table["views"])
    if book:
        names.update(entry.student for entry in book.entries)
    overrides = Overrides(ledger, assignment, names)
    take_in_decisions(ledger, overrides)
    return overrides


def _choose_version(ledger: Ledger, submission: Submission) -> None:
    """Record that this work counts, and not the student's other versions so far."""
    for record in records_in(ledger):
        others = [name for name in record.versions if name != version_of(submission)]
        if submission.student in record.names and others:
            ledger.add("chosen", key=submission.key, instead_of=others)


def _grade_all(
    ledger: Ledger,
    submissions: list[Submission],
    found: dict[str, list[Upload]],
    grader: Grader,
    jobs: int,
    anew: bool,
) -> None:
    results = {} if anew else stored_results(ledger)

    def grade_one(submission: Submission) -> None:
        # The files are read again, so that a whole class's notebooks are never in memory.
        files = found[submission.student]
        document = choose(files, grader.outline, submission.wanted or "").document
        fingerprint = digest(document.digest, grader.assignment.text, grader.limits, FORMAT_VERSION)
        earlier = results.get((submission.key, submission.content))
        if earlier and earlier["fingerprint"] == fingerprint and not earlier["result"]["retry"]:
            return
        result = _result_of(document, submission.student, grader).as_stored()
        if not grader.cancelled.is_set():
            about = {"key": submission.key, "content": submission.content}
            ledger.add("result", **about, fingerprint=fingerprint, result=result)

    with ThreadPoolExecutor(jobs) as pool:
        try:
            futures = [pool.submit(grade_one, submission) for submission in submissions]
            for future in progress(as_completed(futures), total=len(futures), desc="Grading"):
                future.result()
        finally:
            grader.cancelled.set()
            pool.shutdown(cancel_futures=True)


def _result_of(document: Document, student: str, grader: Grader) -> Result:
    if document.problem:
        return Result(review=[document.problem])
    try:
        return grader.grade(document.cells)
    except UserError:
        raise  # The grader itself is broken, so every submission would fail.
    except Exception as error:  # One odd submission must not stop the class.
        log.warning(f"Grading {student} failed: {error!r}")
        return Result(review=[f"The grader failed ({error!r})."], retry=True)
