"""The script that a student's kernel starts with. It confines itself before it loads torch.

The first line of its input holds its settings.
"""

import ctypes
import importlib.util
import json
import os
import signal
import sys
import threading
import time
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any

_PR_SET_PDEATHSIG = 1


class PackageFinder:
    """Finds the grader's own packages, without putting the folder around them on the path."""

    def __init__(self, folders: dict[str, str]) -> None:
        self.folders = folders

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self.folders:
            return None
        return importlib.util.spec_from_file_location(name, Path(self.folders[name], "__init__.py"))


def main() -> None:
    """Set this process up, and then answer the grader's requests."""
    # The pipes move to other descriptors, so that `print` and `input` cannot disturb them.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    void = os.open(os.devnull, os.O_RDWR)
    os.dup2(void, 0)
    os.dup2(void, 1)
    settings = json.loads(requests.readline())
    sys.path += settings["path"]
    sys.meta_path.insert(0, PackageFinder(settings["packages"]))
    if sys.platform != "linux":
        threading.Thread(target=_watch, args=[settings["grader"]], daemon=True).start()
    elif settings["confinement"]:
        _confine_on_linux(settings["confinement"])
    else:
        _end_with_the_grader()

    from pgtutor_teach.grading.in_kernel import serve

    os.dup2(void, 2)  # Until here, an error is the grader's own, and the grader reports it.
    sys.path.insert(0, str(Path.cwd()))
    serve(requests, replies)


def _confine_on_linux(confinement: dict[str, Any]) -> None:
    """Confine this process for good, with its working folder as scratch. It has one thread."""
    from pgtutor_teach.grading import linux  # A student's `preview` lacks its libraries.

    if confinement["user"]:
        linux.become(confinement["user"])
    else:
        linux.restrict_files(confinement["readable"], confinement["listable"])
    _end_with_the_grader()  # A change of user would undo this, and seccomp would refuse it.
    linux.restrict_system_calls()
    importlib.invalidate_caches()


def _end_with_the_grader() -> None:
    """Have Linux kill this process if the thread that started it ends, by whatever cause."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _watch(grader: int) -> None:
    import psutil

    while psutil.pid_exists(grader):
        time.sleep(1)
    os._exit(1)


if __name__ == "__main__":
    main()
