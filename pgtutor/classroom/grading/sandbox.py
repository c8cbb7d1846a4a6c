"""Run one student's code in its own kernel and temporary folder, with time and memory limits.

The limits guard against accidents. They do not confine malicious code.
"""

import os
import shutil
import tempfile
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from queue import Empty
from subprocess import DEVNULL
from time import monotonic
from typing import Any

import psutil
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager

from pgtutor import UserError
from pgtutor.classroom.cases import Case, Outcome
from pgtutor.classroom.serialization import MAX_BYTES, deserialize, serialize

_IMPORT = "from pgtutor.classroom.grading.in_kernel import answer"
_START_SECONDS = 180


@dataclass(frozen=True)
class Limits:
    seconds: float = 20  # for one question
    megabytes: int = 2000


class Stopped(Exception):
    """The student's code did not return a result. The message says why."""


class Sandbox:
    def __init__(self, limits: Limits, cancelled: threading.Event) -> None:
        self.limits, self.cancelled = limits, cancelled
        self.folder = Path(tempfile.mkdtemp(prefix="pgtutor-"))
        self.manager: Any = None  # None until a question needs a kernel

    def outcomes(self, name: str, program: list[str], cases: list[Case]) -> list[Outcome]:
        inputs = [Case(case.arguments, case.trained) for case in cases]
        if self.manager is None:
            self._start()
        request, reply = self.folder / f"{name}.request", self.folder / f"{name}.reply"
        request.write_text(serialize([name, program, inputs]), encoding="ascii")
        self._execute(f"answer({str(request)!r}, {str(reply)!r})", self.limits)
        with suppress(OSError, ValueError, TypeError, UserError), reply.open("rb") as stream:
            found = deserialize(stream.read(MAX_BYTES).decode("ascii"))
            if len(found) == len(cases) and all(type(outcome) is Outcome for outcome in found):
                return found
        raise Stopped("What it returned could not be read.")

    def close(self) -> None:
        self._stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _start(self) -> None:
        # With no folders of kernel specs, the kernel runs in this Python installation.
        self.manager = KernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
        if os.name != "nt":
            self.manager.transport, self.manager.ip = "ipc", str(self.folder / "kernel")
        one_thread = dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS"], "1")
        env = os.environ | one_thread | {"IPYTHONDIR": str(self.folder)}
        try:
            self.manager.start_kernel(cwd=self.folder, env=env, stdout=DEVNULL, stderr=DEVNULL)
            self.client = self.manager.client(context=self.manager.context)
            self._execute(_IMPORT, Limits(_START_SECONDS, self.limits.megabytes))
        except (Stopped, RuntimeError, OSError) as error:
            self._stop()
            raise UserError(f"The grader's own kernel did not start. {error}") from error

    def _execute(self, code: str, limits: Limits) -> None:
        # Only the reply is read. What the code prints is never fetched, since it may not end.
        self.client.execute(code, store_history=False, allow_stdin=False)
        if reason := self._wait(limits):
            self._stop()  # The next question gets a new kernel.
            raise Stopped(reason)

    def _wait(self, limits: Limits) -> str | None:
        """Wait for the kernel's reply. Return None if the code ran to its end, or else why not."""
        deadline = monotonic() + limits.seconds
        while monotonic() < deadline and not self.cancelled.is_set():
            with suppress(Empty):
                error = self.client.get_shell_msg(timeout=0.05)["content"].get("ename")
                return f"It stopped the program with {error}." if error else None
            if not self.manager.is_alive():
                return "It crashed the kernel."
            used = 0
            for process in self._processes():
                with suppress(psutil.Error):
                    used += process.memory_info().rss
            if used > limits.megabytes * 1e6:
                return f"It used more than {limits.megabytes:,} MB of memory."
        return f"It did not finish within {limits.seconds:g} seconds."

    def _processes(self) -> list[psutil.Process]:
        try:
            kernel = psutil.Process(self.manager.provisioner.process.pid)
            return [kernel, *kernel.children(recursive=True)]
        except psutil.Error:
            return []

    def _stop(self) -> None:
        if self.manager and self.manager.has_kernel:
            for process in self._processes():
                with suppress(psutil.Error):
                    process.kill()
            self.manager.shutdown_kernel(now=True)  # This closes the client's sockets too.
        self.manager = None
