"""The wheel and a git address, each in a new environment outside the checkout.

So that nothing is downloaded, an environment borrows libraries from this one: those that pgtutor
declares, and no others. Its Python refuses every address but the loopback.
"""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import sysconfig
import venv
import zipfile
from http.client import HTTPConnection
from importlib import metadata
from pathlib import Path

import pytest
from helpers import wait_until
from packaging.requirements import Requirement

from pgtutor import resources

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(os.name == "nt", reason="needs symbolic links"),
]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index", "--quiet"]
PACKAGES = {"pgtutor", "pgtutor_cli", "pgtutor_exercises", "pgtutor_study", "pgtutor_teach"}
NO_NETWORK = """
import sys

def refuse(event, arguments):
    if event in ("socket.getaddrinfo", "socket.connect"):
        address = arguments if event == "socket.getaddrinfo" else arguments[1]
        if isinstance(address, tuple) and address[0] not in ("127.0.0.1", "::1", "localhost"):
            raise SystemExit(f"The network was used: {address}")

sys.addaudithook(refuse)
"""
JUPYTER = {
    "ServerApp": {"ip": "127.0.0.1", "port": 0},
    "LabApp": {"open_browser": False, "extension_manager": "readonly"},
}


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def wheel(folder):
    run(sys.executable, "-m", "pip", "wheel", *OFFLINE, "--wheel-dir", folder, resources.ROOT)
    (path,) = folder.glob("*.whl")
    return path


def git_address(folder):
    """Of a repository with the files as they are now, committed or not."""
    if not (shutil.which("git") and (resources.ROOT / ".git").exists()):
        pytest.skip("needs a git checkout")
    git = "git", f"--git-dir={folder / 'course.git'}", "-c", "user.name=t", "-c", "user.email=t@t"
    run("git", "init", "--bare", folder / "course.git")
    for step in (["add", "--all"], ["commit", "-m", "Now"]):
        run(*git, f"--work-tree={resources.ROOT}", *step, cwd=resources.ROOT)
    return f"git+{(folder / 'course.git').as_uri()}"


def libraries_for(distribution, extras, found):
    """Add to `found` each (name, extra) that installing `distribution` with `extras` brings."""
    for requirement in map(Requirement, distribution.requires or []):
        marker = requirement.marker
        if marker and not any(marker.evaluate({"extra": extra}) for extra in ("", *extras)):
            continue
        wanted = {(requirement.name, extra) for extra in ("", *requirement.extras)}
        if not wanted <= found:
            found |= wanted
            libraries_for(metadata.distribution(requirement.name), requirement.extras, found)
    return found


class Environment:
    """A virtual environment in `folder`, with pgtutor installed from `source`."""

    def __init__(self, folder, source):
        venv.create(folder, symlinks=True)
        self.python, self.command = folder / "bin" / "python", folder / "bin" / "pgtutor"
        (self.site,) = folder.glob("lib/*/site-packages")
        (self.site / "sitecustomize.py").write_text(NO_NETWORK)
        everything = self.site / "everything.pth"  # for pip and the build backend
        everything.write_text(sysconfig.get_path("purelib"))
        run(self.python, "-m", "pip", "install", *OFFLINE, "--ignore-installed", source)
        everything.unlink()

    def borrow(self, *extras):
        (installed,) = metadata.distributions(name="pgtutor", path=[str(self.site)])
        for name, _ in libraries_for(installed, extras, set()):
            library = metadata.distribution(name)
            for top in {file.parts[0] for file in library.files} - {"..", "__pycache__"}:
                if not (self.site / top).exists():
                    (self.site / top).symlink_to(library.locate_file(top))

    def pgtutor(self, line):
        return run(self.command, *line.split())


@pytest.fixture(params=[wheel, git_address])
def installed(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    return Environment(tmp_path / "environment", request.param(tmp_path))


def test_the_wheel_holds_every_package_with_its_data(tmp_path):
    with zipfile.ZipFile(wheel(tmp_path)) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert {name.partition("/")[0] for name in held} == PACKAGES
    assert not [name for name in held if "/runs/" in name or "tests/" in name]

    def files_in(*folders):
        paths = (path for folder in folders for path in (resources.ROOT / folder).rglob("*"))
        names = {path.relative_to(resources.ROOT).as_posix() for path in paths if path.is_file()}
        return {name for name in names if not {"__pycache__", "runs", "bases"} & {*name.split("/")}}

    course = files_in("data") | {f"notebooks/{lesson.name}" for lesson in resources.lessons()}
    assert files_in(*PACKAGES) - held == set()
    assert {f"pgtutor/course/{name}" for name in course} - held == set()


def test_an_installed_copy_works_on_its_own(installed, monkeypatch):
    installed.borrow()
    where = run(installed.python, "-c", "from pgtutor.resources import ROOT; print(ROOT)")
    assert where.startswith(str(installed.site))
    shutil.copy(resources.ARTICLES / "ferry-rescue.txt", "a.txt")
    assert "Brekkenshaw" in installed.pgtutor("summarize a.txt --html a.html")
    installed.pgtutor("train --out run --steps 2")
    assert Path("run", "model.safetensors").exists()
    installed.pgtutor("lab lessons --no-open")
    assert [p.name for p in sorted(Path("lessons").glob("*.ipynb"))] == [
        lesson.name for lesson in resources.lessons()
    ]
    table = "real_news({'a': 'coverage'}, ['ROUGE-1'], 'See et al.')"
    lesson = f"from pgtutor.classroom import check, real_news, set_up; set_up(); print({table})"
    assert "See et al., a" in run(installed.python, "-c", lesson)

    installed.borrow("lab")
    assert first_lesson_in_jupyterlab(installed, monkeypatch)["cells"]

    assign = [installed.command, "assign", "coverage", "--out", "handouts"]
    assert "pgtutor[teach]" in subprocess.run(assign, capture_output=True, text=True).stderr
    installed.borrow("teach")
    installed.pgtutor("assign coverage --out handouts --gradescope")
    installed.pgtutor("assign whole-model --out handouts --solutions")  # It uses the example.
    with zipfile.ZipFile("handouts-private/coverage-autograder.zip") as archive:
        assert not [name for name in archive.namelist() if "course/" in name]


def first_lesson_in_jupyterlab(installed, monkeypatch):
    """Run `pgtutor lab`, fetch the first lesson from the server that it starts, and stop that."""
    home = Path("jupyter").resolve()
    home.mkdir()
    (home / "jupyter_server_config.json").write_text(json.dumps(JUPYTER))
    for kind in ("CONFIG", "DATA", "RUNTIME"):
        monkeypatch.setenv(f"JUPYTER_{kind}_DIR", str(home))
    monkeypatch.setenv("JUPYTERLAB_DIR", str(Path(sys.prefix, "share", "jupyter", "lab")))

    with subprocess.Popen([installed.command, "lab", "lessons"], start_new_session=True) as lab:
        try:
            wait_until(lambda: list(home.glob("jpserver-*-open.html")), lab)
            server = json.loads(next(home.glob("jpserver-*.json")).read_bytes())
            wait_until(lambda: is_listening(server["port"]), lab)  # The files come first.
            assert b"JupyterLab" in fetch(server, "/lab")
            lesson = fetch(server, f"/api/contents/{resources.lessons()[0].name}")
        finally:
            os.killpg(lab.pid, signal.SIGTERM)
    return json.loads(lesson)["content"]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def fetch(server, path):
    connection = HTTPConnection("127.0.0.1", server["port"], timeout=60)
    connection.request("GET", path, headers={"Authorization": f"token {server['token']}"})
    return connection.getresponse().read()
