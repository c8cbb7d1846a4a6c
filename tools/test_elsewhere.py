"""Build another environment on this Linux machine, and run the tests and the lessons in it.

    python tools/test_elsewhere.py windows|colab|oldest|newest [--folder DIR] [PYTEST ARGUMENTS]

It needs git and micromamba. `windows` also needs Debian's wine, wine64 and
binutils-mingw-w64-x86-64. An environment takes up to 7 GB, and is kept for the next run. Each run
tests a fresh copy of the checkout, and leaves pytest's report in DIR/NAME/report.xml.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
PYTHONS = {"windows": "3.11", "colab": "3.13", "oldest": "3.11", "newest": "3.15"}
TEST_TOOLS = "furo hatchling hypothesis myst-nb nbclient nbval playwright pot pytest-xdist"
# These come with Python. Wine 8's own lack a function of numpy's, and crash on torch's exceptions.
RUNTIMES = "ucrtbase,vcruntime140,vcruntime140_1,msvcp140,msvcp140_atomic_wait"
WINE = {
    "WINEDEBUG": "-all",
    "WINEDLLOVERRIDES": f"{RUNTIMES}=n,b;winedbg.exe=d",
    "KMP_AFFINITY": "disabled",  # Intel's OpenMP would ask about NUMA, which Wine cannot answer.
    "LANG": "C.UTF-8",
}


def run(*command: str | Path) -> None:
    """Run a step of the set-up, which must succeed."""
    subprocess.run(command, check=True, stdin=DEVNULL)


def copy_checkout(course: Path) -> None:
    """Replace all of the copy but its .venv, so that edits here cannot disturb a running test."""
    for old in course.glob("*"):
        if not old.is_dir():
            old.unlink()
        elif old.name != ".venv":
            shutil.rmtree(old)
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (course / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(ROOT / name, course / name)


def set_up_wine(folder: Path) -> None:
    """Make a Wine prefix in which the Windows builds of the libraries load."""
    os.environ.update(WINE, WINEPREFIX=str(folder / "wine"))
    unix_style = folder / "python" / "lib"
    if unix_style.exists():  # Windows takes it for its own "Lib".
        unix_style.rename(unix_style.with_name("lib.noarch"))
    library = folder / "wine" / "drive_c" / "windows" / "system32" / "bcryptprimitives.dll"
    if library.exists():
        return
    run("wineboot", "--init")
    run("wine", "winecfg", "-v", "win10")
    # Libraries written in Rust load this file for one function, which Wine 8 has by another name.
    exports, empty = folder / "exports.def", folder / "empty.o"
    exports.write_text(f"LIBRARY {library.name}\nEXPORTS\nProcessPrng=advapi32.SystemFunction036\n")
    run("x86_64-w64-mingw32-as", os.devnull, "-o", empty)
    run("x86_64-w64-mingw32-ld", "--shared", "--entry=0", "-o", library, empty, exports)


def lower_bounds() -> list[str]:
    """The oldest version of each library that pyproject.toml allows."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = project["optional-dependencies"]
    listed = project["dependencies"] + extras["lab"] + extras["teach"]
    return [requirement.replace(">=", "==") for requirement in listed]


def build(name: str, folder: Path) -> list[str | Path]:
    """Make the environment, and return the command that tests the copy in `folder`/course."""
    home, course = folder / "python", folder / "course"
    if not home.exists():
        channel = "-c", "conda-forge", "--platform", "win-64" if name == "windows" else "linux-64"
        packages = f"python={PYTHONS[name]}", "pip"
        run("micromamba", "create", "-y", "-q", "-p", home, *channel, *packages)
    copy_checkout(course)
    if name == "windows":
        set_up_wine(folder)
        return ["wine", home / "python.exe", "start.py", "test"]
    python = home / "bin" / "python"
    if name == "newest":
        return [python, "start.py", "test"]

    install: list[str | Path] = [python, "-m", "pip", "install", "--quiet", "--no-compile"]
    if name == "oldest":
        run(*install, *lower_bounds(), *TEST_TOOLS.split(), "-e", course)
    else:  # As on Colab, pgtutor comes last, and pip changes only what does not suit it.
        pins = Path(__file__).with_name("colab-requirements.txt")
        if not (home / "bin" / "pytest").exists():
            run(*install, "-r", pins, *TEST_TOOLS.split())
        run(python, "-m", "pip", "install", "--no-compile", "-e", f"{course}[teach]")
    os.environ["PATH"] = f"{python.parent}{os.pathsep}{os.environ['PATH']}"
    return [python, "-m", "pytest", "-n", "2", "--dist", "loadscope", "-m", "not slow"]


def main() -> int:
    """Build the environment, run the tests in it, and return their exit status."""
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("name", choices=PYTHONS)
    parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir(), "pgtutor"))
    options, for_pytest = parser.parse_known_args()
    folder = options.folder.resolve() / options.name
    command = build(options.name, folder)
    report = "--junitxml=../report.xml"
    # Under Wine, Python cannot start if its output is a file, so it always gets a pipe.
    streams: dict[str, Any] = {"stdin": DEVNULL, "stdout": PIPE, "stderr": STDOUT}
    tests = subprocess.Popen([*command, report, *for_pytest], cwd=folder / "course", **streams)
    copying = subprocess.Popen(["cat"], stdin=tests.stdout)
    status = tests.wait()
    with suppress(subprocess.TimeoutExpired):  # Wine's services keep the pipe open.
        copying.wait(timeout=1)
    copying.kill()
    return status


if __name__ == "__main__":
    sys.exit(main())
