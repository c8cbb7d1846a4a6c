"""Build Gradescope's autograder zip. It includes this package, so updates cannot alter marks."""

import io
import re
import shlex
import zipfile
from importlib.metadata import requires, version
from pathlib import Path

import pgtutor
from pgtutor_teach.assignments.source import Assignment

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
    needed = [re.split("[<>=]", line)[0] for line in requires("pgtutor") or [] if ";" not in line]
    pins = [f"{name}=={version(name).split('+')[0]}" for name in needed]
    pins += [line for line in requires("pgtutor") or [] if "sys_platform" in line]
    run = _RUN.format(source=shlex.quote(assignment.path.name), seed=assignment.seed)
    files = {
        "setup.sh": _SETUP,
        "run_autograder": run,
        "requirements.txt": "\n".join(pins) + "\n",
        f"assignment/{assignment.path.name}": assignment.text,
    }
    package = Path(pgtutor.__file__).parent
    for path in sorted(
        [*package.rglob("*.py"), *package.rglob("*.js"), *package.rglob("words.txt")]
    ):
        if path.relative_to(package).parts[0] != "course":  # An installed copy's other sources.
            files[path.relative_to(package.parent).as_posix()] = path.read_text(encoding="utf-8")
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            entry = zipfile.ZipInfo(name)  # With no date, the same source gives the same bytes.
            entry.external_attr = (0o100755 if text.startswith("#!") else 0o100644) << 16
            archive.writestr(entry, text, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
