"""The autograder's entry point. Its arguments are SOURCE SEED SUBMISSION_FOLDER RESULTS_FILE."""

import os
import sys
from pathlib import Path
from typing import Any

from pgtutor.support.files import write_json
from pgtutor_teach.assignments.source import Assignment
from pgtutor_teach.grading.choice import choose
from pgtutor_teach.grading.confinement import Confinement, obstacle
from pgtutor_teach.grading.grader import Grader, Result
from pgtutor_teach.grading.sandbox import Limits
from pgtutor_teach.grading.uploads import uploads_in

LIMITS = Limits(megabytes=900)  # With the grader's own process, that fits a container of 1.5 GB.


def results(assignment: Assignment, folder: Path) -> dict[str, Any]:
    """Grade one submission. Students see the marks only once the grades are published."""
    if obstacle() and os.geteuid() == 0:
        # The container lacks Landlock. run_autograder has closed the secrets to other users.
        grader = Grader(assignment, LIMITS, Confinement(user="nobody"))
    else:
        grader = Grader(assignment, LIMITS)
    with uploads_in(folder) as found:
        uploads = [upload for upload in found if not upload.is_clutter]
        choice = choose(uploads, grader.outline) if uploads else None
    problems = [choice.document.problem, *choice.review] if choice else ["No file was handed in."]
    result = grader.grade(choice.document.cells) if choice and not any(problems) else Result()
    if not result.marks:
        why = " ".join([*problems, *result.review]).strip()
        return {"score": 0, "output": f"NOT GRADED. {why} Please submit one notebook again."}
    tests: list[dict[str, Any]] = [
        {
            "name": question.name,
            "score": result.marks[question.name].points,
            "max_score": question.points,
            "output": result.marks[question.name].feedback,
            "visibility": "after_published",
        }
        for question in assignment.coded
        if question.name in result.marks
    ]
    # A question's reason for review can depend on hidden tests, and `output` is shown at once.
    for test in tests:
        reason = result.question_review.pop(test["name"], "")
        if reason:
            test["output"] += f"\nREVIEW: {reason}"
    # What is left comes from reading the notebook: another handout, or a misplaced written answer.
    unsure = [f"REVIEW: {reason}" for reason in [*result.review, *result.question_review.values()]]
    output = "\n".join(["Your notebook was graded.", *unsure])
    return {"output": output, "stdout_visibility": "hidden", "tests": tests}


if __name__ == "__main__":
    source, seed, submission, out = sys.argv[1:]
    write_json(Path(out), results(Assignment(source, int(seed)), Path(submission)))
