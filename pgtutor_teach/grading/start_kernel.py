"""The script that a student's kernel starts with. It confines itself before it loads torch.

The first line of its input holds its settings.
"""

import importlib.util
import json
import os
import sys
import threading
import time
from pathlib import Path


def main() -> None:
    """Set this process up, and then answer the grader's requests."""
    # The pipes move to other descriptors, so that `print` and `input` cannot disturb them.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    void = os.open(os.devnull, os.O_RDWR)
    os.dup2(void, 0)
    os.dup2(void, 1)
    settings = json.loads(requests.readline())
    sys.path += settings["packages"]
    _import_pgtutor()
    if sys.platform == "linux":
        from pgtutor_teach.grading import linux

        linux.end_with_the_grader()
        if settings["confinement"]:
            linux.confine(**settings["confinement"])
            importlib.invalidate_caches()
    else:
        threading.Thread(target=_end_with, args=[settings["grader"]], daemon=True).start()

    from pgtutor_teach.grading.in_kernel import serve

    os.dup2(void, 2)  # Until here, an error is the grader's own, and the grader reports it.
    sys.path.insert(0, str(Path.cwd()))
    serve(requests, replies)


def _import_pgtutor() -> None:
    """Import the grader's own copy, without putting the folder around it on the path."""
    file = Path(__file__).parents[2] / "__init__.py"
    spec = importlib.util.spec_from_file_location("pgtutor", file)
    assert spec and spec.loader
    sys.modules["pgtutor"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["pgtutor"])


def _end_with(grader: int) -> None:
    import psutil

    while psutil.pid_exists(grader):
        time.sleep(1)
    os._exit(1)


if __name__ == "__main__":
    main()
