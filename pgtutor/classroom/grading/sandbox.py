"""Run one student's code in its own kernel and temporary folder, with time and memory limits.

The limits guard against accidents. They do not confine malicious code.
"""

import os
import shutil
import tempfile
import threading
import warnings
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
# On Windows, zmq says that it starts a helper thread. Nobody needs to act on that.
warnings.filterwarnings("ignore", "Proactor event loop does not implement", RuntimeWarning)
PATIENCE = 5  # On a busy machine, code may take this many times its limit by the clock.


@dataclass(frozen=True)
class Limits:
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
    def __init__(self, limits: Limits, cancelled: threading.Event) -> None:
        self.limits, self.cancelled = limits, cancelled
        self.folder = Path(tempfile.mkdtemp(prefix="pgtutor-"))
        self.manager: Any = None  # None until a question needs a kernel
        self.client: Any = None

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
        if self.manager is None:
            self._start()
        request, reply = self.folder / "pgtutor.request", self.folder / "pgtutor.reply"
        request.write_text(serialize([expression, program, stand_ins, inputs]), encoding="ascii")
        reply.unlink(missing_ok=True)
        self._execute(f"answer({str(request)!r}, {str(reply)!r})", self.limits)
        with suppress(OSError, ValueError, TypeError, UserError), reply.open("rb") as stream:
            found, failed = deserialize(stream.read(MAX_BYTES).decode("ascii"))
            if len(found) in (0, len(cases)) and all(type(each) is Outcome for each in found):
                return found, list(map(str, failed))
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
            self.client = self.manager.client()
            self._execute(_IMPORT, Limits(_START_SECONDS, self.limits.megabytes))
        except Starved:
            raise
        except (Stopped, RuntimeError, OSError) as error:
            self._stop()
            raise UserError(f"The grader's own kernel did not start. {error}") from error

    def _execute(self, code: str, limits: Limits) -> None:
        # Only the reply is read. What the code prints is never fetched, since it may not end.
        self.client.execute(code, store_history=False, allow_stdin=False)
        if reason := self._wait(limits):
            self._stop()  # The next question gets a new kernel.
            raise reason

    def _wait(self, limits: Limits) -> Stopped | None:
        """Wait for the kernel's reply. Return None if the code ran to its end, or else why not."""
        deadline, (before, _) = monotonic() + PATIENCE * limits.seconds, self._usage()
        seconds = before
        while monotonic() < deadline and not self.cancelled.is_set():
            with suppress(Empty):
                error = self.client.get_shell_msg(timeout=0.1)["content"].get("ename")
                return Stopped(f"It stopped the program with {error}.") if error else None
            if not self.manager.is_alive():  # The system may have ended it for want of memory.
                return Stopped("It crashed the kernel.", retry=True)
            seconds, memory = self._usage()
            if memory > limits.megabytes * 1e6:
                return Stopped(f"It used more than {limits.megabytes:,} MB of memory.")
            if seconds - before > limits.seconds:
                return Stopped(f"It did not finish within {limits.seconds:g} seconds.")
        share = f"It got only {seconds - before:.1f} seconds of processor time"
        why = f"{share}: it waits for something, or the machine was busy. It will be graded again."
        return Starved("It did not finish.", why, retry=True)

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
            kernel = psutil.Process(self.manager.provisioner.process.pid)
            return [kernel, *kernel.children(recursive=True)]
        except psutil.Error:
            return []

    def _stop(self) -> None:
        if self.manager and self.manager.has_kernel:
            for process in self._processes():
                with suppress(psutil.Error):
                    process.kill()
            self.manager.shutdown_kernel(now=True)
        if self.client:
            self.client.context.destroy(linger=0)  # This closes its sockets.
        self.manager = self.client = None
