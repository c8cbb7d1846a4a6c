"""Bring one student's record up to date with their files in a download."""

from pgtutor import UserError
from pgtutor.classroom.grading.choice import Choice, choose
from pgtutor.classroom.grading.grader import Grader, Result
from pgtutor.classroom.grading.names import origin_of
from pgtutor.classroom.grading.records import FORMAT_VERSION, Record, digest
from pgtutor.classroom.grading.uploads import Upload
from pgtutor.support.progress import log

REPLACED = "Replaced by a later download."


def other_names(student: str, uploads: list[Upload], absent: list[Record]) -> list[Record]:
    """Return the records of `absent` that are this student's, the likeliest first.

    A student can be renamed in the LMS, and the first release misread some of Canvas's names.
    """
    files = [upload.file for upload in uploads]
    origin = origin_of(files[0])
    user = (origin.lms, origin.user) if origin and origin.user and origin.student == student else ()
    same_files = [record for file in files for record in absent if record.file == file]
    same_user = [r for r in absent if r.origin and (r.origin.lms, r.origin.user) == user]
    return sorted(same_files + same_user, key=lambda record: not record.result.readable)


def updated(
    student: str,
    uploads: list[Upload],
    earlier: Record | None,
    grader: Grader,
    wanted: str,
    anew: bool,
) -> Record:
    """Grade the student's files, unless `earlier` has their result and `anew` is False."""
    choice = choose(uploads, grader.outline, wanted)
    document, download = choice.document, digest(choice.contents)
    earlier = earlier or Record(student, "")
    if download in earlier.downloads[:-1] and not anew and earlier.student == student:
        log.warning(f"Kept the later work of {student}. To go back, grade them with --student.")
        return earlier
    fingerprint = digest(document.digest, grader.assignment.text, grader.limits, FORMAT_VERSION)
    if document.problem:
        result = Result(review=[document.problem])
        if REPLACED in earlier.fates.values() or earlier.file not in ("", document.upload):
            result.review.append(
                "It replaces earlier work. To go back, grade that download with --student."
            )
    elif fingerprint == earlier.fingerprint and not (anew or earlier.result.retry):
        result = earlier.result
    else:
        result = _graded(student, choice, grader)

    origin = origin_of(document.upload)
    notes = [f"One of {len(choice.fates)} files: see files.csv."] * (len(choice.fates) > 1)
    notes += ["Marked late by Canvas."] * bool(origin and origin.late)
    return Record(
        student,
        document.upload,
        " ".join(notes),
        fingerprint,
        result,
        document.digest,
        dict.fromkeys(earlier.fates, REPLACED) | choice.fates,
        choice.review,
        [*(other for other in earlier.downloads if other != download), download],
        earlier.formerly or earlier.student * (earlier.student != student),
    )


def _graded(student: str, choice: Choice, grader: Grader) -> Result:
    try:
        return grader.grade(choice.document.cells)
    except UserError:
        raise  # The grader itself is broken, so every submission would fail.
    except Exception as error:  # One odd submission must not stop the class.
        log.warning(f"Grading {student} failed: {error!r}")
        return Result(review=[f"The grader failed ({error!r})."], retry=True)
