"""Say what a student's code may read, and whether this system can hold it to that.

The operating system does the confining: see linux.py and macos.py. Nothing here imports torch.
"""

import sys
import sysconfig
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pgtutor import UserError, resources
from pgtutor_teach.grading import macos

# What handouts and the kernel import. These lie side by side, in a checkout and when installed.
PACKAGES = [
    Path(__file__).resolve().parents[2] / name
    for name in ("pgtutor", "pgtutor_exercises", "pgtutor_teach")
]
_WAYS_ON = (
    "Grade on Linux 6.2 or later (on Windows, in WSL), or in a container on such a system. "
    "Or give --unconfined, which lets students' code read and change all that you can."
)


@dataclass(frozen=True)
class Confinement:
    """What a kernel may use besides its scratch folder."""

    readable: list[str] = field(default_factory=list)  # files, and folders with all that they hold
    listable: list[str] = field(default_factory=list)  # folders in which it sees only the names
    user: str = ""  # If given, this user's rights decide about files, in place of the two lists.


def obstacle() -> str:
    """Return why this system cannot confine code, or "" if it can."""
    if sys.platform == "linux":
        from pgtutor_teach.grading import linux

        return linux.obstacle()
    if sys.platform == "darwin":
        return macos.obstacle()
    return "this system has no way to do it"


def confinement_without(secrets: Iterable[Path] = ()) -> Confinement:
    """Allow Python and the installed packages, but no `secrets` that lie among them."""
    cause = obstacle()
    if cause:
        raise UserError(f"Students' code cannot be confined here: {cause}. {_WAYS_ON}")
    hidden = [path.resolve() for path in secrets]
    # A wheel keeps the assignments' sources and the lessons inside the package, in course/.
    for folder in package_folders():
        hidden += [folder / "pgtutor", *folder.glob("pgtutor_*")]
    # Neither sys.prefix nor all of sys.path will do, since the instructor's files may lie there.
    folders = {*package_folders(), Path(sysconfig.get_path("stdlib")).resolve()}
    for prefix in (sys.prefix, sys.base_prefix):
        folders |= {Path(prefix, name).resolve() for name in ("lib", "lib64")}
    if sys.platform == "linux":
        folders |= {Path(name).resolve() for name in ("/lib", "/lib64", "/usr/lib", "/usr/lib64")}
    folders |= {resources.MODELS, resources.ARTICLES}
    folders = {folder for folder in folders if folder.is_dir()}
    readable = {part for folder in folders for part in _parts_without(folder, hidden)}
    readable |= {path for package in PACKAGES for path in code_in(package)} - set(hidden)
    return Confinement(sorted(map(str, readable)), sorted(map(str, {*folders, *PACKAGES})))


def package_folders() -> list[Path]:
    """The folders on this Python's path into which packages are installed."""
    folders = (Path(entry).resolve() for entry in sys.path)
    return [folder for folder in folders if folder.name in ("site-packages", "dist-packages")]


def code_in(package: Path) -> Iterator[Path]:
    """Yield a package's code, and no other file or folder that was put into it."""
    for path in package.iterdir():
        if (path / "__init__.py").is_file():
            yield from code_in(path)
        elif path.suffix in (".py", ".js", ".css") or path.name in ("__pycache__", "words.txt"):
            yield path


def _parts_without(path: Path, hidden: list[Path]) -> Iterator[Path]:
    """Yield the largest parts of `path` that hold nothing hidden."""
    if path in hidden or path.is_symlink():
        return
    if any(secret.is_relative_to(path) and secret.exists() for secret in hidden):
        for child in path.iterdir():
            yield from _parts_without(child, hidden)
    else:
        yield path
