"""Set pgtutor up in .venv, then run it. This file needs nothing but Python 3.11 or newer.

python start.py                 open your own copy of the lessons in JupyterLab
python start.py test [--all]    run the tests and the lessons; --all adds the slow tests
python start.py ANYTHING ELSE   pgtutor ANYTHING ELSE
"""

from __future__ import annotations  # An old Python must get as far as the message about it.

import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
LESSONS = ROOT / "pgtutor-lessons"
TWO_WORKERS = ["-n", "2", "--dist", "loadscope"]  # A notebook's cells stay with one worker.
TORCH_CPU_INDEX = "https://download.pytorch.org/whl/cpu"
COMPILED = ["torch", "numba", "numpy", "scipy", "pyarrow"]  # too hard to build from source
LONGEST_ROOT = 67  # Below it, the deepest file of torch's Windows wheel adds 192 characters.


def pip_install(*arguments: str, silent: bool = False) -> bool:
    """Return whether pip succeeded. It prints to standard error, so that results can be piped."""
    output = subprocess.DEVNULL if silent else sys.stderr
    command = [str(PYTHON), "-m", "pip", "install", *arguments]
    status = subprocess.call(
        command, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=output, stderr=output
    )
    return status == 0


def pins_in(name: str) -> dict[str, str]:
    """The {package: version} of a requirements file."""
    return dict(re.findall(r"(?m)^([\w-]+)==(\S+)", (ROOT / name).read_text(encoding="utf-8")))


def builds_of(package: str) -> list[str]:
    """The versions that have a wheel for this computer and this Python. Nothing is downloaded."""
    command = [str(PYTHON), "-m", "pip", "index", "versions", package, "--only-binary", ":all:"]
    said = subprocess.run(
        [*command, "--retries", "1"], stdin=subprocess.DEVNULL, capture_output=True
    )
    listed = re.search(rb"Available versions: (.*)", said.stdout)
    return [each.split("+")[0].strip() for each in listed[1].decode().split(",")] if listed else []


def pins_can_work() -> bool:
    """Return False if only other versions can be installed here. Stop if none can."""
    with ThreadPoolExecutor() as pool:
        builds = dict(zip(COMPILED, pool.map(builds_of, COMPILED), strict=True))
    pins, here = pins_in("requirements.txt"), f"Python {platform.python_version()} on {system()}"
    lacking = [name for name in COMPILED if pins[name] not in builds[name]]
    if not lacking or not builds_of("filelock"):  # It runs anywhere, so the index is out of reach.
        return True
    project = (ROOT / "pyproject.toml").read_text(encoding="utf-8")
    oldest = dict(re.findall(r'"([\w-]+)>=([\d.]+)"', project))
    for name in lacking:
        if not any(as_numbers(version) >= as_numbers(oldest[name]) for version in builds[name]):
            sys.exit(f"{name} {oldest[name]} or newer has no build for {here}. {advice()}")
    print(
        f"There is no build of {', '.join(f'{name} {pins[name]}' for name in lacking)} for {here}. "
        "Installing the newest versions that fit, in place of those in requirements.txt.",
        file=sys.stderr,
    )
    return False


def as_numbers(version: str) -> list[int]:
    """A version in a form that can be compared."""
    return list(map(int, re.findall(r"\d+", version)))


def system() -> str:
    """This computer's system, as a user would name it."""
    return f"{platform.system().replace('Darwin', 'macOS')} ({sysconfig.get_platform()})"


def advice() -> str:
    """What to do where a library has no build."""
    if platform.system() == "Darwin" and platform.machine() == "x86_64":
        first = "On Apple silicon, install Python for arm64. On an Intel Mac, use Colab"
    elif platform.system() == "Windows" and sysconfig.get_platform() != "win-amd64":
        first = "Install the 64-bit (x64) Python, which also runs on ARM, or use WSL or Colab"
    else:
        first = "Install Python 3.13, or use Colab"
    return f"{first}: see docs/learners/install.md. Delete {VENV} before you try another Python."


def refuse_long_path() -> None:
    """Windows refuses paths of over 259 characters, unless that limit has been lifted."""
    if platform.system() == "Windows" and len(str(ROOT)) > LONGEST_ROOT and not has_long_paths():
        sys.exit(
            f"The path of this folder has {len(str(ROOT))} characters, and torch cannot be "
            f"installed under more than {LONGEST_ROOT} on Windows. Move the folder, for example to "
            "C:\\pgtutor, or turn on long paths in Windows' settings."
        )


def has_long_paths() -> bool:
    """Whether Windows' limit on the length of a path has been lifted."""
    key = r"HKLM\SYSTEM\CurrentControlSet\Control\FileSystem"
    said = subprocess.run(["reg", "query", key, "/v", "LongPathsEnabled"], capture_output=True)
    return b"0x1" in said.stdout


def prefer_cpu_torch(torch: str) -> None:
    """The ordinary Linux build brings gigabytes of CUDA that a machine with no card cannot use."""
    if platform.system() != "Linux" or shutil.which("nvidia-smi"):
        return
    impatient = "--retries", "0", "--timeout", "10"
    if not pip_install(torch, "--no-deps", "--index-url", TORCH_CPU_INDEX, *impatient, silent=True):
        print("PyTorch's CPU index is out of reach: using the ordinary one.", file=sys.stderr)


def install(name: str) -> None:
    """Install a requirements file, unless that was done since it last changed or moved."""
    stamp, unpinned = VENV / f"{name}.installed", VENV / "unpinned"
    content = (ROOT / name).read_bytes() + (ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)
    digest = hashlib.sha256(content).hexdigest()
    if stamp.exists() and stamp.read_text(encoding="utf-8") == digest:
        return
    if name == "requirements.txt":
        refuse_long_path()
        unpinned.unlink(missing_ok=True)
        if not pins_can_work():
            unpinned.touch()
    print(f"Installing {name} into {VENV}. This takes a few minutes, once.", file=sys.stderr)
    pins, arguments = pins_in(name), ["-r", name]
    if unpinned.exists():
        arguments = [*pins, "--prefer-binary", "-e", "."]
    if "torch" in pins:
        prefer_cpu_torch("torch" if unpinned.exists() else f"torch=={pins['torch']}")
    if not pip_install(*arguments):
        sys.exit(f"Installing {name} failed: see pip's message above, then run this again.")
    stamp.write_text(digest, encoding="utf-8")


def set_up() -> None:
    """Make .venv if it is missing, and install the requirements into it."""
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"pgtutor needs Python 3.11 or newer, and this is {platform.python_version()}.")
    if not (PYTHON.exists() and any(PYTHON.parent.glob("pip*"))):
        refuse_long_path()
        unfinished = VENV / "unfinished"  # It marks a folder that we began to make.
        if any(VENV.glob("*")) and not unfinished.exists():
            sys.exit(f"{VENV} has no working Python with pip. Move or delete it, and try again.")
        try:
            VENV.mkdir(exist_ok=True)
            unfinished.touch()
            venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
            unfinished.unlink()
        except (OSError, subprocess.CalledProcessError) as error:
            sys.exit(f"Cannot make {VENV}: {error}\nOn Debian or Ubuntu, install python3-venv.")
    install("requirements.txt")


def command_for(arguments: list[str]) -> list[str]:
    """The module to run, and its arguments."""
    if not arguments:
        return ["pgtutor", "lab", str(LESSONS)]
    if arguments[0] != "test":
        return ["pgtutor", *arguments]
    rest = [argument for argument in arguments[1:] if argument != "--all"]
    return ["pytest", *TWO_WORKERS, *([] if "--all" in arguments else ["-m", "not slow"]), *rest]


def main(arguments: list[str]) -> int:
    """Set up, then run the command in .venv."""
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
