"""Set pgtutor up in .venv, then run it. This file needs nothing but Python 3.11 or newer.

python start.py                 open your own copy of the lessons in JupyterLab
python start.py test [--all]    run the tests and the lessons; --all adds the slow tests
python start.py ANYTHING ELSE   pgtutor ANYTHING ELSE
"""

import hashlib
import os
import platform
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
LESSONS = ROOT / "pgtutor-lessons"
TWO_WORKERS = ["-n", "2", "--dist", "loadscope"]  # A notebook's cells stay with one worker.
TORCH_CPU_INDEX = "https://download.pytorch.org/whl/cpu"


def pip_install(*arguments: str, silent: bool = False) -> bool:
    # Standard output is kept for results, so that `start.py summarize --json` can be piped.
    output = subprocess.DEVNULL if silent else sys.stderr
    command = [str(PYTHON), "-m", "pip", "install", *arguments]
    options = {"cwd": ROOT, "stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
    return subprocess.call(command, **options) == 0  # type: ignore[arg-type]


def prefer_cpu_torch() -> None:
    """The ordinary Linux build brings gigabytes of CUDA that a machine with no card cannot use."""
    if platform.system() != "Linux" or shutil.which("nvidia-smi"):
        return
    lines = (ROOT / "requirements.txt").read_text(encoding="utf-8").splitlines()
    torch = next(line for line in lines if line.startswith("torch=="))
    impatient = "--retries", "0", "--timeout", "10"
    if not pip_install(torch, "--no-deps", "--index-url", TORCH_CPU_INDEX, *impatient, silent=True):
        print("PyTorch's CPU index is out of reach: using the ordinary one.", file=sys.stderr)


def install(name: str) -> None:
    """Install a requirements file, unless that was done since it last changed or moved."""
    stamp = VENV / f"{name}.installed"
    content = (ROOT / name).read_bytes() + (ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)
    digest = hashlib.sha256(content).hexdigest()
    if stamp.exists() and stamp.read_text(encoding="utf-8") == digest:
        return
    print(f"Installing {name} into {VENV}. This takes a few minutes, once.", file=sys.stderr)
    if name == "requirements.txt":
        prefer_cpu_torch()
    if not pip_install("-r", name):
        sys.exit(f"Installing {name} failed: see pip's message above, then run this again.")
    stamp.write_text(digest, encoding="utf-8")


def set_up() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"pgtutor needs Python 3.11 or newer, and this is {platform.python_version()}.")
    if not (PYTHON.exists() and any(PYTHON.parent.glob("pip*"))):
        try:
            venv.create(VENV, clear=True, with_pip=True, symlinks=os.name != "nt")
        except (OSError, subprocess.CalledProcessError) as error:
            sys.exit(f"Cannot make {VENV}: {error}\nOn Debian or Ubuntu, install python3-venv.")
    install("requirements.txt")


def command_for(arguments: list[str]) -> list[str]:
    if not arguments:
        return ["pgtutor", "lab", str(LESSONS)]
    if arguments[0] != "test":
        return ["pgtutor", *arguments]
    rest = [argument for argument in arguments[1:] if argument != "--all"]
    return ["pytest", *TWO_WORKERS, *([] if "--all" in arguments else ["-m", "not slow"]), *rest]


def main(arguments: list[str]) -> int:
    set_up()
    if arguments[:1] == ["test"]:
        install("requirements-dev.txt")
        os.chdir(ROOT)
    os.environ["PATH"] = f"{PYTHON.parent}{os.pathsep}{os.environ.get('PATH', '')}"
    command = [str(PYTHON), "-m", *command_for(arguments)]
    if os.name != "nt":
        os.execv(PYTHON, command)  # Signals then go straight to the program.
    child = subprocess.Popen(command)
    while True:
        try:
            return child.wait()
        except KeyboardInterrupt:  # The child got it too, and may be saving.
            continue


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
