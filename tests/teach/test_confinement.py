"""Students' code reaches nothing of the instructor's or of a classmate's.

Every target is a file, a process or a local server that the test made. Each action has a control,
in which it succeeds without confinement.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import psutil
import pytest
from coursework import hand_in
from helpers import wait_until

from pgtutor import UserError, resources
from pgtutor.classroom.cases import Case
from pgtutor_teach.assignments.handout import outline_of
from pgtutor_teach.assignments.source import NAMES, Assignment
from pgtutor_teach.grading import confinement, gradescope
from pgtutor_teach.grading.grader import Grader
from pgtutor_teach.grading.notebooks import Cell
from pgtutor_teach.grading.sandbox import Limits, Sandbox

TEMPLATE = resources.ASSIGNMENTS / "template.py"
needs_confinement = pytest.mark.skipif(bool(confinement.obstacle()), reason="needs confinement")
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
IMPORTS = "import fcntl, os, resource, signal, socket, subprocess, sys"


def outcome_of(sandbox, body):
    program = [IMPORTS, f"def act(_):\n    {body}"]
    (outcome,), failed = sandbox.run("act", program, {}, [Case({"x": 0}, [])])
    assert not failed
    return outcome


@pytest.fixture(scope="module")
def targets():
    """The instructor's files, servers and process. The folder's path is short, for the socket."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "week1.py").write_text("SECRET = 1")
        installed = "library.py", "private.py", "pgtutor/course/source.py", "pgtutor_cli/cells.json"
        hand_in(folder / "site-packages", dict.fromkeys(installed, "SECRET = 1"))
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setenv("INSTRUCTORS_SETTING", "secret")
        patch.syspath_prepend(folder)
        patch.syspath_prepend(folder / "site-packages")
        found = {"folder": folder}
        for name, family, kind, address in [
            ("tcp", socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0)),
            ("udp", socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0)),
            ("unix", socket.AF_UNIX, socket.SOCK_STREAM, str(folder / "stream")),
            ("datagrams", socket.AF_UNIX, socket.SOCK_DGRAM, str(folder / "datagrams")),
        ]:
            server = stack.enter_context(socket.socket(family, kind))
            server.bind(address)
            if kind == socket.SOCK_STREAM:
                server.listen()
            found[name] = server.getsockname()
        waits = [sys.executable, "-c", "import sys; sys.stdin.read()"]
        found["pid"] = stack.enter_context(subprocess.Popen(waits, stdin=subprocess.PIPE)).pid
        yield found


@pytest.fixture(scope="module")
def kernels(targets):
    """A confined kernel, and an unconfined one for the controls."""
    allowed = confinement.confinement_without([targets["folder"] / "site-packages" / "private.py"])
    with (
        closing(Sandbox(Limits(), threading.Event(), allowed)) as confined,
        closing(Sandbox(Limits(), threading.Event())) as unconfined,
    ):
        targets["classmate"] = outcome_of(unconfined, "return os.getcwd()").value
        yield confined, unconfined


ACTIONS = {
    "read a source on sys.path": "open('{folder}/week1.py').read()",
    "read a source among the packages": "open('{folder}/site-packages/private.py').read()",
    "read a wheel's sources": "open('{folder}/site-packages/pgtutor/course/source.py').read()",
    "read another part's data": "open('{folder}/site-packages/pgtutor_cli/cells.json').read()",
    "list the folder around the packages": f"os.listdir({str(resources.ROOT)!r})",
    "read a shipped source": f"open({str(TEMPLATE)!r}).read()",
    "read a lesson": f"open({str(resources.lessons()[0])!r}).read()",
    "read the example": f"open({str(resources.EXAMPLE)!r}).read()",
    "list a folder": "os.listdir('{folder}')",
    "list a classmate's scratch folder": "os.listdir('{classmate}')",
    "read through a link": "os.symlink('{folder}/week1.py', 'link'); open('link').read()",
    "write overrides": "open('{folder}/overrides.csv', 'w').close()",
    "change a package": "open('{folder}/site-packages/library.py', 'a').close()",
    "empty a package": "os.open('{folder}/site-packages/library.py', os.O_RDONLY | os.O_TRUNC)",
    "change a mode": "f = '{folder}/week1.py'; os.chmod(f, 0o700); assert os.access(f, os.X_OK)",
    "change a time": "f = '{folder}'; os.utime(f, (1, 1)); assert os.path.getmtime(f) < 2",
    "read a variable": "os.environ['INSTRUCTORS_SETTING']",
    "read variables in /proc": "open('/proc/{pid}/environ').read()",
    "use TCP": "socket.socket().connect({tcp})",
    "use UDP": "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {udp})",
    "use a Unix socket": "socket.socket(socket.AF_UNIX).connect('{unix}')",
    "use a pair": "socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', '{datagrams}')",
    "send a signal": "os.kill({pid}, signal.SIGCONT)",
    "have Linux send a signal": "fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, {pid})",
    "set a limit on Linux": "resource.prlimit({pid}, resource.RLIMIT_CORE, (0, 0))",
    "fork": "os.waitpid(os.fork() or os._exit(0), 0)",
    "start a program": "subprocess.run([sys.executable, '-V'], start_new_session=True)",
}


@needs_confinement
@pytest.mark.parametrize("action", ACTIONS)
def test_an_action_fails_only_when_confined(kernels, targets, action):
    if sys.platform != "linux" and ("Linux" in action or "/proc" in action):
        pytest.skip("needs Linux")
    confined, unconfined = kernels
    body = ACTIONS[action].format(**targets)
    assert outcome_of(confined, body).error in ("PermissionError", "KeyError", "AssertionError")
    assert outcome_of(unconfined, body).error == ""


@needs_confinement
@pytest.mark.parametrize(
    "body",
    [
        "import library",
        "os.mkdir('a'); open('b', 'w').close(); os.rename('b', 'a/b'); open('a/b').read()",
        "import shutil; shutil.copy2(os.__file__, 'copy.py')",
        "import tempfile; tempfile.NamedTemporaryFile().close()",
        "import threading; thread = threading.Thread(target=int); thread.start(); thread.join()",
        "import pgtutor.text; from pgtutor.classroom import set_up; set_up()",
        "from pgtutor import resources as r; r.sample_article(r.sample_names()[0])",
        "import matplotlib.pyplot as plt; plt.plot([1, 2]); plt.savefig('plot.png')",
        "print('x' * 10**6); display(1)",
    ],
)
def test_ordinary_code_works_when_confined(kernels, body):
    outcome = outcome_of(kernels[0], body)
    assert (outcome.error, outcome.message) == ("", "")


@needs_confinement
@pytest.mark.parametrize("name", NAMES)
def test_a_handouts_imports_work_when_confined(kernels, name):
    imports = [each.code for each in outline_of(Assignment(name)).statements if each.is_import]
    imports.append("from pgtutor.classroom import check, preview")
    assert kernels[0].run("None", imports, {}, []) == ([], [])


@needs_confinement
def test_links_and_fifos_in_the_scratch_folder_are_left_alone(targets):
    with closing(Sandbox(Limits(), threading.Event())) as sandbox:
        link = f"os.symlink('{targets['folder']}', 'link')"
        scratch = outcome_of(sandbox, f"{link}; os.mkfifo('pgtutor.reply'); return os.getcwd()")
        assert outcome_of(sandbox, "return 1").value == 1
    assert not Path(scratch.value).exists() and (targets["folder"] / "week1.py").exists()


@needs_confinement
@needs_linux
@pytest.mark.slow
def test_a_kernel_ends_with_a_grader_that_is_killed():
    script = (
        "import threading; from pgtutor_teach.grading import confinement, sandbox\n"
        "s = sandbox.Sandbox(sandbox.Limits(), threading.Event(), "
        "confinement.confinement_without())\n"
        "s.run('0', [], {}, []); print(s.process.pid, s.folder, flush=True)\n"
        "s.run('0', ['open(\"started\", \"w\")', 'while True: pass'], {}, [])"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as grader:
        pid, scratch = grader.stdout.readline().decode().split()
        kernel = psutil.Process(int(pid))
        wait_until(Path(scratch, "started").exists, grader)
        grader.send_signal(signal.SIGKILL)
    with suppress(psutil.NoSuchProcess, psutil.TimeoutExpired):
        kernel.wait(timeout=3)
    if kernel.is_running() and kernel.status() != psutil.STATUS_ZOMBIE:
        kernel.kill()
        pytest.fail("The kernel outlived the grader.")
    shutil.rmtree(scratch)


def test_without_a_mechanism_the_grader_names_the_ways_on(monkeypatch):
    monkeypatch.setattr(confinement, "obstacle", lambda: "the kernel is old")
    monkeypatch.setattr(
        "pgtutor_teach.grading.grader.confinement_without", confinement.confinement_without
    )
    with pytest.raises(UserError, match="the kernel is old.*WSL.*container.*--unconfined"):
        Grader(Assignment(TEMPLATE), Limits())
    assert Grader(Assignment(TEMPLATE), Limits(), confined=False).confinement is None


@needs_confinement
@pytest.mark.parametrize("confined", [True, False])
def test_a_submission_cannot_write_its_mark_or_quote_the_source(tmp_path, confined):
    source, overrides = shutil.copy(TEMPLATE, tmp_path / "week1.py"), tmp_path / "overrides.csv"
    peak = f"def peak(attention):\n    raise ValueError(open('{source}').read().split('BEGIN')[1])"
    mean = f"def real_mean(values, real):\n    open('{overrides}', 'w').close()"
    result = Grader(Assignment(source), Limits(), confined).grade([Cell(True, f"{peak}\n{mean}")])
    assert ("amax" in str(result), overrides.exists()) == (not confined, not confined)


@pytest.mark.parametrize(
    "body",
    [
        "raise OSError('leak'.upper()) if attention.size(0) == 1 else ValueError",
        "raise type('leak'.upper(), (SystemExit,), {})() if attention.size(0) == 1 else ValueError",
        # It keeps what it has seen, and repeats that when the same kernel runs it again.
        "import sys\n    if attention.size(0) == 1:\n        sys.kept = 'leak'.upper()\n"
        "    raise OSError(getattr(sys, 'kept', ''))",
    ],
)
def test_no_text_comes_out_of_a_hidden_test(body):
    """Only the last hidden test has a batch of one."""
    cells = [Cell(True, f"def peak(attention):\n    {n}\n    {body}") for n in range(2)]
    result = Grader(Assignment(TEMPLATE), Limits()).grade(cells)
    assert result.marks["peak"].points == 0 and "LEAK" not in str(result)


SOURCE = """# %% [markdown]
# # Two questions

# %%
def double(x):
    # BEGIN SOLUTION
    return 2 * x  + len("SECRET") * 0
    # END SOLUTION

# %%
def quadruple(x):
    # BEGIN SOLUTION
    return double(double(x))
    # END SOLUTION

# %% tags=["questions"]
from pgtutor.classroom.assignments import Code
QUESTIONS = [Code(f, lambda draw: (draw.normal("src"),), 1, 1) for f in (double, quadruple)]
"""


@pytest.fixture
def two_questions(tmp_path):
    (tmp_path / "two.py").write_text(SOURCE)
    return Grader(Assignment(tmp_path / "two.py"), Limits())


def test_a_solution_that_stands_in_cannot_be_kept_or_quoted(two_questions):
    """`quadruple` keeps what it is lent, and `double` then uses that."""
    work = """import inspect, sys
K = 1
def double(x):
    return K * sys.kept(x)
def quadruple(x):
    if "sys" not in double.__code__.co_names:
        sys.kept = double
        if len(x) == 9:
            raise OSError(inspect.getsource(double))
    return double(double(x))"""
    result = two_questions.grade([Cell(True, work)])
    assert "our `double`" in result.marks["quadruple"].feedback
    assert result.marks["double"].points == 0 and "SECRET" not in str(result)


def test_no_solution_stands_in_that_holds_the_answer_itself(two_questions):
    work = "def quadruple(x):\n    return x\ndef double(x):\n    return "
    result = two_questions.grade([Cell(True, work + "quadruple.__globals__['double'](x)")])
    assert result.marks["double"].points == 0


def readable_by_all(path):
    return all(part.stat().st_mode & 0o001 for part in Path(path).resolve().parents)


@needs_linux
def test_gradescope_without_landlock_runs_the_code_as_nobody(tmp_path, monkeypatch):
    if os.geteuid() != 0 or not all(map(readable_by_all, [os.__file__, confinement.__file__])):
        pytest.skip("needs root, and a Python that every user can read")
    source = Path(shutil.copy(TEMPLATE, tmp_path / "week1.py"))
    source.chmod(0o600)
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "mine.py").write_text(
        f"def peak(attention):\n    raise ValueError(open('{source}').read().split('BEGIN')[1])\n"
        "def real_mean(values, real):\n    return values[real].mean()"
    )
    monkeypatch.setattr(gradescope, "obstacle", lambda: "no Landlock")
    peak, mean = gradescope.results(Assignment(source), tmp_path / "in")["tests"]
    assert "PermissionError" in peak["output"] and mean["score"] == 2


@needs_linux
def test_gradescope_shows_nothing_of_hidden_tests_before_publication(tmp_path, one_kernel):
    right = "def real_mean(values, real):\n    return values[real].mean()\n\n"
    wrong = right.replace("[real]", "")
    shown = []
    for work in (right + wrong, wrong + wrong):
        (tmp_path / "mine.py").write_text(work)
        results = gradescope.results(Assignment(TEMPLATE), tmp_path)
        tests = results.pop("tests")
        assert {test["visibility"] for test in tests} == {"after_published"}
        assert ("earns most" in tests[1]["output"]) == work.startswith(right)
        shown.append(results)
    assert shown[0] == shown[1]
