"""The autograder's entry point. Its arguments are SOURCE SEED SUBMISSION_FOLDER RESULTS_FILE."""

import sys
from pathlib import Path
from typing import Any

from pgtutor import UserError
from pgtutor.classroom.assignments.source import Assignment
from pgtutor.classroom.grading.grader import Grader
from pgtutor.classroom.grading.sandbox import Limits
from pgtutor.classroom.grading.submissions import submissions_in
from pgtutor.support.files import write_json

LIMITS = Limits(megabytes=900)  # With the grader's own process, that fits a container of 1.5 GB.


def results(assignment: Assignment, folder: Path) -> dict[str, Any]:
    """Grade one submission. Students see the marks only once the grades are published."""
    try:
        with submissions_in(folder) as found:
            notebooks = [each for each in found if each.upload.file.lower().endswith(".ipynb")]
            if len(notebooks) != 1:
                raise UserError(f"Hand in exactly one .ipynb file, not {len(notebooks)}.")
            content = notebooks[0].read()
    except UserError as error:
        return {"score": 0, "output": f"NOT GRADED. {error} Please submit again."}
    result = Grader(assignment, LIMITS).grade(content)
    if not result.marks:
        return {"score": 0, "output": f"NOT GRADED. {' '.join(result.review)} Please submit again."}
    tests = [
        {
            "name": question.name,
            "score": result.marks[question.name].points,
            "max_score": question.points,
            "output": result.marks[question.name].feedback,
            "visibility": "after_published",
        }
        for question in assignment.coded
    ]
    return {"output": " ".join(["Your notebook was graded.", *result.review]), "tests": tests}


if __name__ == "__main__":
    source, seed, submission, out = sys.argv[1:]
    write_json(Path(out), results(Assignment(source, int(seed)), Path(submission)))
