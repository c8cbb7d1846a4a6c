"""Run one student's code in a kernel, which is a process with a scratch folder and limits.

The grader talks to it through two pipes, and never opens a file in its scratch folder.
"""

import json
import os
import shutil
import sys
import tempfile
import threading
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from subprocess import PIPE, Popen
from time import monotonic
from typing import Any

import psutil

from pgtutor import UserError
from pgtutor.classroom.cases import Case, Outcome
from pgtutor.classroom.packing import MAX_BYTES, pack, unpack
from pgtutor_teach.grading import macos
from pgtutor_teach.grading.confinement import PACKAGES, Confinement, package_folders

_START_SECONDS = 180
_SCRIPT = Path(__file__).resolve().with_name("start_kernel.py")
UNREADABLE = "What it returned could not be read."
PATIENCE = 5  # On a busy machine, code may take this many times its limit by the clock.


@dataclass(frozen=True)
class Limits:
    """What the code of one question may use."""

    seconds: float = 20  # of processor time, for one question
    megabytes: int = 2000


class Stopped(Exception):
    """The student's code did not return a result. With `retry`, the machine may be at fault."""

    def __init__(self, kind: str, detail: str = "", retry: bool = False) -> None:
        super().__init__(f"{kind} {detail}".strip())
        self.kind, self.retry = kind, retry


class Starved(Stopped):
    """The kernel got too little of the processor to finish."""


class Sandbox:
    """One submission's kernel. Without a `confinement`, it has the rights of the grader."""

    def __init__(
        self, limits: Limits, cancelled: threading.Event, confinement: Confinement | None = None
    ) -> None:
        self.limits, self.cancelled, self.confinement = limits, cancelled, confinement
        self.process: Any = None  # None until a question needs a kernel
        # This thread starts the kernel and waits on its pipes, while the caller watches the limits.
        self.thread = ThreadPoolExecutor(1)

    def run(
        self, expression: str, program: list[str], stand_ins: dict[str, Any], cases: list[Case]
    ) -> tuple[list[Outcome], list[str]]:
        """Run `program`, and then the function that `expression` gives on each case.

        `stand_ins` are programs for functions that replace the student's. Return the outcomes,
        which are empty if there is no such function, and the errors of statements that failed.
        """
        inputs = [Case(case.arguments, case.trained) for case in cases]
        if self.cancelled.is_set():
            raise Stopped("Grading was interrupted.", retry=True)
        if self.process is None:
            self._start()
        try:
            reply = self._ask(pack([expression, program, stand_ins, inputs]), self.limits)
            return _outcomes_in(reply, len(cases))
        except Stopped:
            self._stop()  # The next question gets a new kernel.
            raise
        finally:
            if stand_ins:  # Neither a kernel that has seen a solution nor its folder is used again.
                self._stop()

    def close(self) -> None:
        """End the kernel, and delete its scratch folder."""
        self._stop()
        self.thread.shutdown(wait=False)

    def _start(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="pgtutor-"))
        command = [sys.executable, "-P", "-X", "utf8", str(_SCRIPT)]
        if self.confinement and sys.platform == "darwin":
            allowed = self.confinement
            command = macos.launcher(allowed.readable, allowed.listable, self.folder) + command
        settings = {
            "grader": os.getpid(),
            "path": list(map(str, package_folders())),
            "packages": {package.name: str(package) for package in PACKAGES},
            "confinement": asdict(self.confinement) if self.confinement else None,
        }
        with tempfile.TemporaryFile() as errors:
            options: dict[str, Any] = {"stdin": PIPE, "stdout": PIPE, "stderr": errors}
            options |= {"cwd": self.folder, "env": self._environment(), "start_new_session": True}
            try:
                self.process = self.thread.submit(lambda: Popen(command, **options)).result()
                self._ask(json.dumps(settings), Limits(_START_SECONDS, self.limits.megabytes))
            except Starved:
                self._stop()
                raise
            except (Stopped, OSError) as error:
                self._stop()
                errors.seek(0)
                cause = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise UserError(
                    f"The grader's own kernel did not start. {cause or error}"
                ) from error

    def _environment(self) -> dict[str, str]:
        variables = dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS"], "1")
        variables |= {"IPYTHONDIR": str(self.folder), "MPLBACKEND": "agg"}
        if not self.confinement:
            return os.environ | variables
        return variables | {"HOME": str(self.folder), "TMPDIR": str(self.folder), "USER": "student"}

    def _ask(self, request: str, limits: Limits) -> bytes:
        """Send a line to the kernel and return its reply, or raise Stopped."""
        reply: Future[bytes] = self.thread.submit(_exchange, self.process, request)
        deadline = monotonic() + PATIENCE * limits.seconds
        before, _ = self._usage()
        seconds = before
        while monotonic() < deadline and not self.cancelled.is_set():
            if wait([reply], timeout=0.1).done:
                if reply.exception() or not reply.result():
                    # The system may have ended it for want of memory.
                    raise Stopped("It crashed the kernel.", retry=True)
                return reply.result()
            seconds, memory = self._usage()
            if memory > limits.megabytes * 1e6:
                raise Stopped(f"It used more than {limits.megabytes:,} MB of memory.")
            if seconds - before > limits.seconds:
                raise Stopped(f"It did not finish within {limits.seconds:g} seconds.")
        share = f"It got only {seconds - before:.1f} seconds of processor time"
        why = f"{share}: it waits for something, or the machine was busy. It will be graded again."
        raise Starved("It did not finish.", why, retry=True)

    def _usage(self) -> tuple[float, int]:
        """The seconds of processor time so far, and the bytes of memory now."""
        seconds, memory = 0.0, 0
        for process in self._processes():
            with suppress(psutil.Error):
                seconds += sum(process.cpu_times()[:4])
                memory += process.memory_info().rss
        return seconds, memory

    def _processes(self) -> list[psutil.Process]:
        try:
            kernel = psutil.Process(self.process.pid)
            return [kernel, *kernel.children(recursive=True)]
        except psutil.Error:
            return []

    def _stop(self) -> None:
        if self.process is None:
            return
        for process in self._processes():
            with suppress(psutil.Error):
                process.kill()
        self.process.wait()
        for pipe in (self.process.stdin, self.process.stdout):
            self.thread.submit(pipe.close)  # That is, once the thread has stopped reading.
        self.process = None
        with suppress(RecursionError):  # Folders can be nested without end.
            shutil.rmtree(self.folder, ignore_errors=True)


def _exchange(process: Any, request: str) -> bytes:
    process.stdin.write(f"{request}\n".encode("ascii"))
    process.stdin.flush()
    return process.stdout.readline(MAX_BYTES)


def _outcomes_in(reply: bytes, count: int) -> tuple[list[Outcome], list[str]]:
    """Read a reply, every part of which the student's code could have written."""
    with suppress(ValueError, TypeError, UserError):
        content = unpack(reply.decode("ascii"))
        if content is None:
            raise Stopped("It stopped the program, as `exit()` does.")
        found, failed = content
        if len(found) in (0, count) and all(type(each) is Outcome for each in found):
            return list(found), list(map(str, failed))
    raise Stopped(UNREADABLE)
