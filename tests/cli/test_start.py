"""start.py: what it installs, and what it says where nothing can be installed."""

import subprocess
from types import SimpleNamespace

import pytest

import start
from pgtutor import resources


def test_start_chooses_its_command():
    assert start.command_for([]) == ["pgtutor", "lab", str(resources.ROOT / "pgtutor-lessons")]
    pytest_ = ["pytest", *start.TWO_WORKERS]
    assert start.command_for(["test", "-x"]) == [*pytest_, "-m", "not slow", "-x"]
    assert start.command_for(["test", "--all"]) == pytest_
    assert start.command_for(["summarize", "a b.txt"]) == ["pgtutor", "summarize", "a b.txt"]


@pytest.fixture
def pip_calls(tmp_path, monkeypatch):
    """start.py in an empty project on Linux with no card, where PyTorch's index is down."""
    (tmp_path / "requirements.txt").write_text("torch==1\n")
    (tmp_path / "pyproject.toml").write_text('dependencies = ["torch>=0.10"]')
    calls = []
    monkeypatch.setattr(start, "COMPILED", ["torch"])
    monkeypatch.setattr(start, "ROOT", tmp_path)
    monkeypatch.setattr(start, "VENV", tmp_path)
    monkeypatch.setattr(start.platform, "system", lambda: "Linux")
    monkeypatch.setattr(start.shutil, "which", lambda _: None)
    monkeypatch.setattr(start, "builds_of", lambda _: ["1", "2"])

    def pip_install(*arguments, **_):
        calls.append(arguments[0])
        return "--index-url" not in arguments

    monkeypatch.setattr(start, "pip_install", pip_install)
    return calls


def test_start_falls_back_and_installs_again_only_after_a_change(pip_calls, tmp_path):
    start.install("requirements.txt")
    start.install("requirements.txt")
    assert pip_calls == ["torch==1", "-r"]
    (tmp_path / "requirements.txt").write_text("torch==2\n")
    start.install("requirements.txt")
    assert pip_calls[2:] == ["torch==2", "-r"]


def test_a_failed_install_is_tried_again(pip_calls, monkeypatch):
    monkeypatch.setattr(start, "pip_install", lambda *a, **_: False)
    for _ in range(2):
        with pytest.raises(SystemExit, match="Installing requirements.txt failed"):
            start.install("requirements.txt")


def offer(monkeypatch, torch):
    monkeypatch.setattr(start, "builds_of", lambda name: torch if name == "torch" else ["3.0"])


def test_other_versions_are_used_where_the_pins_have_no_build(pip_calls, monkeypatch, capsys):
    offer(monkeypatch, ["3.1"])
    start.install("requirements.txt")
    assert pip_calls == ["torch", "torch"]
    assert "There is no build of torch 1 for Python" in capsys.readouterr().err


@pytest.mark.parametrize("builds", [[], ["0.9"]])
@pytest.mark.parametrize(
    ("system", "machine", "platform", "advice"),
    [
        ("Darwin", "x86_64", "macosx-13.0-x86_64", "On an Intel Mac, use Colab"),
        ("Windows", "ARM64", "win-arm64", "x64"),
        ("Windows", "AMD64", "win32", "64-bit"),
        ("Linux", "x86_64", "linux-x86_64", "Install Python 3.13"),
    ],
)
def test_without_a_build_of_torch_nothing_is_installed(
    pip_calls, monkeypatch, builds, system, machine, platform, advice
):
    offer(monkeypatch, builds)
    monkeypatch.setattr(start, "has_long_paths", lambda: True)
    monkeypatch.setattr(start.platform, "system", lambda: system)
    monkeypatch.setattr(start.platform, "machine", lambda: machine)
    monkeypatch.setattr(start.sysconfig, "get_platform", lambda: platform)
    with pytest.raises(SystemExit, match=f"torch 0.10 or newer has no build.*{advice}"):
        start.install("requirements.txt")
    assert pip_calls == []


def test_an_index_that_is_out_of_reach_is_left_for_pip_to_report(pip_calls, monkeypatch):
    monkeypatch.setattr(start, "builds_of", lambda _: [])
    start.install("requirements.txt")
    assert pip_calls == ["torch==1", "-r"]


def test_pips_list_of_versions_is_read(monkeypatch):
    said = b"torch (2.14.1)\r\nAvailable versions: 2.14.1, 2.13.0+cpu\r\n  LATEST: 2.14.1\r\n"
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: SimpleNamespace(stdout=said))
    assert start.builds_of("torch") == ["2.14.1", "2.13.0"]


def test_every_compiled_library_has_a_pin_and_a_lower_bound(monkeypatch, capsys):
    monkeypatch.setattr(start, "builds_of", lambda _: ["99.0"])
    assert not start.pins_can_work()
    said = capsys.readouterr().err
    assert [name for name in start.COMPILED if name not in said] == []


@pytest.mark.parametrize(("length", "lifted", "refused"), [(67, 0, 0), (68, 0, 1), (68, 1, 0)])
def test_a_path_that_is_too_long_for_windows(monkeypatch, length, lifted, refused):
    monkeypatch.setattr(start.platform, "system", lambda: "Windows")
    monkeypatch.setattr(start, "ROOT", "C" * length)
    monkeypatch.setattr(start, "has_long_paths", lambda: lifted)
    if refused:
        with pytest.raises(SystemExit, match="has 68 characters.*Move the folder"):
            start.refuse_long_path()
    else:
        assert start.refuse_long_path() is None
