"""Put a download, the LMS's gradebook and each student's result into the ledger."""

import base64
from dataclasses import asdict, replace
from pathlib import Path

from pgtutor import UserError
from pgtutor.support.files import reading
from pgtutor.support.progress import log
from pgtutor_teach.assignments.source import Assignment
from pgtutor_teach.grading.choice import Choice
from pgtutor_teach.grading.gradebook import Gradebook
from pgtutor_teach.grading.grader import Grader, Result
from pgtutor_teach.grading.history import Submission
from pgtutor_teach.grading.ledger import FORMAT_VERSION, Fact, Ledger, digest
from pgtutor_teach.grading.names import CANVAS, MOODLE, origin_of
from pgtutor_teach.grading.uploads import Upload

ZIP_SECONDS = 2  # A zip rounds its times down to this.


def submission_of(student: str, uploads: list[Upload], choice: Choice, place: Path) -> Submission:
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


def with_worksheet(submission: Submission, gradebook: Gradebook | None) -> Submission:
    """Add what the Moodle worksheet that came with a download says about this work."""
    if not gradebook or gradebook.lms != MOODLE or not submission.origin:
        return submission
    entries = [each for each in gradebook.entries_of(submission.origin) if not each.is_reopened]
    rows = {entry.user: [entry.modified, entry.days_late] for entry in entries}
    return replace(submission, worksheet=rows)


def record_submissions(ledger: Ledger, submissions: list[Submission]) -> None:
    """Add those that say anything new."""
    last = {(fact["student"], fact["signature"]): fact for fact in ledger.all("submission")}
    for submission in submissions:
        if last.get((submission.student, submission.signature)) != asdict(submission):
            ledger.add("submission", **asdict(submission))


def gradebook_fact(content: bytes, gradebook: Gradebook) -> Fact:
    """Return the ledger's entry for an export."""
    marks = {gradebook.cell(entry): entry.mark for entry in gradebook.entries if entry.mark}
    return {"content": base64.b64encode(content).decode(), "title": gradebook.title, "marks": marks}


def record_gradebook(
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
    ledger.add_if_changed("gradebook", **gradebook_fact(content, gradebook))
    return gradebook


def record_result(
    ledger: Ledger, submission: Submission, choice: Choice, grader: Grader, earlier: Fact | None
) -> None:
    """Grade the chosen file, unless the `earlier` result still holds."""
    document = choice.document
    fingerprint = digest(document.digest, grader.assignment.text, grader.limits, FORMAT_VERSION)
    if earlier and earlier["fingerprint"] == fingerprint and not earlier["result"]["retry"]:
        return
    try:
        if document.problem:
            result = Result(review=[document.problem])
        else:
            result = grader.grade(document.cells)
    except UserError:
        raise  # The grader itself is broken, so every submission would fail.
    except Exception as error:  # One odd submission must not stop the class.
        log.warning(f"Grading {submission.student} failed: {error!r}")
        result = Result(review=[f"The grader failed ({error!r})."], retry=True)
    if not grader.cancelled.is_set():
        about = {"key": submission.key, "content": submission.content, "fingerprint": fingerprint}
        ledger.add("result", **about, result=result.as_stored())
