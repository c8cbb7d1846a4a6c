"""Build Gradescope's autograder zip. It includes our code, so updates cannot alter marks."""

import re
import shlex
import sys
from collections.abc import Iterator
from importlib.metadata import requires, version
from pathlib import Path

from pgtutor_teach.assignments.source import Assignment
from pgtutor_teach.files import zipped
from pgtutor_teach.grading.confinement import PACKAGES, code_in

# uv supplies a recent Python, whatever the base image has.
_SETUP = """#!/usr/bin/env bash
set -euo pipefail
python3 -m pip install --target /autograder/uv uv
export UV_PYTHON_INSTALL_DIR=/autograder/python  # where an unprivileged user can read it
/autograder/uv/bin/uv venv --python 3.12 /autograder/venv
/autograder/uv/bin/uv pip install --python /autograder/venv --torch-backend cpu \\
  -r /autograder/source/requirements.txt
"""
_RUN = """#!/usr/bin/env bash
set -euo pipefail
root=${{AUTOGRADER:-/autograder}}
# Without Landlock, the student's code runs as `nobody`, who may read only Python and the package.
mkdir -p "$root/results"
chmod go-rwx "$root/source/assignment"
find "$root" -mindepth 1 -maxdepth 1 ! -type l ! -name venv ! -name python ! -name source \\
  -exec chmod go-rwx {{}} +
PYTHONPATH="$root/source" "$root/venv/bin/python" -m pgtutor_teach.grading.gradescope \\
  "$root/source/assignment/"{source} {seed} "$root/submission" "$root/results/results.json"
"""


def autograder(assignment: Assignment) -> bytes:
    """Return the zip that Gradescope builds this assignment's autograder from."""
    run = _RUN.format(source=shlex.quote(assignment.path.name), seed=assignment.seed)
    files = {
        "setup.sh": _SETUP.encode(),
        "run_autograder": run.encode(),
        "requirements.txt": "".join(f"{pin}\n" for pin in _pins()).encode(),
        f"assignment/{assignment.path.name}": assignment.text.encode(),
    }
    for package in PACKAGES:
        for path in sorted(filter(Path.is_file, code_in(package))):
            files[path.relative_to(package.parent).as_posix()] = path.read_bytes()
    return zipped(files)


def _pins() -> Iterator[str]:
    """Yield the libraries of pgtutor and of its extra `teach`, at the versions installed here."""
    for line in requires("pgtutor") or []:
        requirement, _, marker = line.partition(";")
        if "extra" in marker and "teach" not in marker:
            continue
        if "linux" in marker and sys.platform != "linux":
            yield requirement  # Gradescope needs it, but it is not installed on this system.
        else:
            name = re.split("[<>=]", requirement)[0]
            yield f"{name}=={version(name).partition('+')[0]}"
