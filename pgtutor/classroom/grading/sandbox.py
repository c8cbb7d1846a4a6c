"""One student's kernel and scratch folder, under limits of time and memory.

The limits guard against accidents. They do not confine code that means harm.
"""

import os
import shutil
import tempfile
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import Any

import psutil
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError
from nbformat.v4 import new_code_cell, new_notebook

from pgtutor import UserError
from pgtutor.classroom.cases import Case, Outcome
from pgtutor.classroom.serialization import MAX_BYTES, deserialize, serialize

_ANSWER = "from pgtutor.classroom.grading.in_kernel import answer"
_START_SECONDS = 180


@dataclass(frozen=True)
class Limits:
    seconds: float = 20  # for one question
    megabytes: int = 2000


class Stopped(Exception):
    """The student's code never gave an answer. The message says why."""


class _Client(NotebookClient):
    def output(self, *arguments: Any, **options: Any) -> None:
        """Keep nothing that is printed, since it may never end."""


class Sandbox:
    def __init__(self, limits: Limits, cancelled: threading.Event) -> None:
        self.limits, self.cancelled = limits, cancelled
        self.folder = Path(tempfile.mkdtemp(prefix="pgtutor-"))
        self.client: Any = None

    def outcomes(self, name: str, program: list[str], cases: list[Case]) -> list[Outcome]:
        inputs = [Case(case.arguments, case.trained) for case in cases]
        if self.client is None:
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
        # With no folders of kernel specs, the kernel is this very Python.
        manager = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
        if os.name != "nt":
            manager.transport, manager.ip = "ipc", str(self.folder / "kernel")
        self.client = _Client(new_notebook(), manager, startup_timeout=_START_SECONDS)
        self.client.reset_execution_trackers()
        one_thread = dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS"], "1")
        environment = os.environ | one_thread | {"IPYTHONDIR": str(self.folder)}
        try:
            with Path(os.devnull).open("w") as void:
                self.client.start_new_kernel(
                    cwd=self.folder, env=environment, stdout=void, stderr=void
                )
            self.client.start_new_kernel_client()
            self._execute(_ANSWER, Limits(_START_SECONDS, self.limits.megabytes))
        except (Stopped, RuntimeError, OSError) as error:
            self._stop()
            raise UserError(f"The grader's own kernel did not start. {error}") from error

    def _execute(self, code: str, limits: Limits) -> None:
        cell, done = new_code_cell(code), threading.Event()
        self.client.nb.cells, reasons = [cell], list[str]()
        guard = threading.Thread(target=self._guard, args=(limits, done, reasons))
        guard.start()
        try:
            self.client.execute_cell(cell, 0, store_history=False)
        except DeadKernelError:
            reasons.append("It crashed the kernel.")
        except CellExecutionError as error:
            reasons.append(f"It stopped the program with {error.ename}.")
        finally:
            done.set()
            guard.join()
        if reasons:
            self._stop()  # The next question gets a new kernel.
            raise Stopped(reasons[0])

    def _guard(self, limits: Limits, done: threading.Event, reasons: list[str]) -> None:
        deadline = monotonic() + limits.seconds
        while not reasons and not done.wait(0.05):
            used = 0
            for process in self._processes():
                with suppress(psutil.Error):
                    used += process.memory_info().rss
            if used > limits.megabytes * 1e6:
                reasons.append(f"It used more than {limits.megabytes:,} MB of memory.")
            elif monotonic() > deadline or self.cancelled.is_set():
                reasons.append(f"It did not finish within {limits.seconds:g} seconds.")
        if not done.is_set():
            self._kill()

    def _processes(self) -> list[psutil.Process]:
        try:
            kernel = psutil.Process(self.client.km.provisioner.process.pid)
            return [kernel, *kernel.children(recursive=True)]
        except (psutil.Error, AttributeError):
            return []

    def _kill(self) -> None:
        for process in self._processes():
            with suppress(psutil.Error):
                process.kill()

    def _stop(self) -> None:
        if self.client is None:
            return
        self._kill()
        client, self.client = self.client, None
        if client.kc:
            client.kc.stop_channels()
        if client.km and client.km.has_kernel:
            run_sync(client.km.shutdown_kernel)(now=True)
