"""The wheel and a git address, each in a new environment outside the checkout.

The environments borrow this one's libraries, so that nothing is downloaded.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile

import pytest

from pgtutor import resources

pytestmark = pytest.mark.slow
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index", "--quiet"]


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def wheel(folder):
    run(sys.executable, "-m", "pip", "wheel", *OFFLINE, "--wheel-dir", folder, resources.ROOT)
    (path,) = folder.glob("*.whl")
    with zipfile.ZipFile(path) as archive:
        assert not [name for name in archive.namelist() if "/runs/" in name or "tests/" in name]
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


@pytest.mark.parametrize("source", [wheel, git_address])
def test_an_installed_copy_works_on_its_own(tmp_path, source):
    venv.create(home := tmp_path / "environment", symlinks=os.name != "nt")
    paths = sysconfig.get_paths("venv", {"base": home, "platbase": home})
    (home / paths["purelib"] / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    python = shutil.which("python", path=paths["scripts"])
    run(
        python,
        "-m",
        "pip",
        "install",
        *OFFLINE,
        "--ignore-installed",
        source(tmp_path),
        cwd=tmp_path,
    )
    where = run(python, "-c", "from pgtutor.resources import ROOT; print(ROOT)", cwd=tmp_path)
    assert where.startswith(str(home))

    def pgtutor(line):
        return run(shutil.which("pgtutor", path=paths["scripts"]), *line.split(), cwd=tmp_path)

    shutil.copy(resources.ARTICLES / "ferry-rescue.txt", tmp_path / "a.txt")
    assert "Brekkenshaw" in pgtutor("summarize a.txt --html a.html")
    pgtutor("train --out run --steps 2")
    pgtutor("assign coverage --out handouts --gradescope")
    pgtutor("assign whole-model --out handouts --solutions")  # It is made from the example.
    pgtutor("lab lessons --no-open")
    assert (tmp_path / "run" / "model.safetensors").exists()
    assert len(list((tmp_path / "lessons").glob("*.ipynb"))) == 16
    with zipfile.ZipFile(tmp_path / "handouts-private" / "coverage-autograder.zip") as archive:
        assert not [name for name in archive.namelist() if "course/" in name]
