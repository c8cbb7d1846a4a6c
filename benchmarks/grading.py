"""Time the grading of a class of fully worked submissions.

python benchmarks/grading.py [--students 120] [--assignment coverage] > data/results/grading.json
"""

import argparse
import json
import os
import tempfile
import zipfile
from pathlib import Path
from time import perf_counter

import psutil

from pgtutor.support.devices import machine
from pgtutor_teach import grade
from pgtutor_teach.assignments.handout import notebook
from pgtutor_teach.assignments.source import Assignment


def main() -> None:
    """Grade the class, and print the time that it took as JSON."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=120)
    parser.add_argument("--assignment", default="coverage")
    options = parser.parse_args()

    assignment = Assignment(options.assignment)
    worked = json.dumps(notebook(assignment, worked=True))
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "class.zip")
        with zipfile.ZipFile(path, "w") as archive:
            for number in range(options.students):
                archive.writestr(f"student_{number}_{1000 + number}_work.ipynb", worked)
        started = perf_counter()
        grades = grade(options.assignment, path, Path(scratch, "out"))
        seconds = perf_counter() - started
    for_code = sum(question.points for question in assignment.coded)
    results = vars(options) | {
        "machine": machine(),
        "cores": os.cpu_count(),
        "seconds": round(seconds, 1),
        "with_full_marks_for_code": sum(each.total == for_code for each in grades),
        "processes_left": len(psutil.Process().children(recursive=True)),
    }
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
