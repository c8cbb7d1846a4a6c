"""start.py, and the rules that hold the package together."""

import ast
import re
import subprocess
import sys

import pytest
import torch
from helpers import ragged_batch, small_model
from step_by_step import step_by_step_loss

import start
from pgtutor import resources
from pgtutor.config import Config, TrainingConfig
from pgtutor.mechanisms import PLAIN
from pgtutor.trainer import compute_loss

# A module may import from its own layer's package and from any layer below.
CORE = [
    "trainer",
    "beam_search",
    "model",
    "initialisation",
    "batches",
    "mechanisms",
    "text",
    "config",
]
LAYERS = [
    {"__main__"}, {"cli"}, {"classroom"}, {"study"}, {"api"}, {"summarizer"}, {"show"},
    {"training"}, {"decoding"}, {"metrics"}, {"fast"}, {"extensions"}, {"corpora"},
    {"devices", "resources"}, {"support"}, *({name} for name in CORE),
]  # fmt: skip


def test_imports_run_one_way():
    depth = {name: number for number, layer in enumerate(LAYERS) for name in layer}
    package = resources.ROOT / "pgtutor"
    for path in set(package.rglob("*.py")) - {package / "__init__.py"}:
        own = path.relative_to(package).parts[0].removesuffix(".py")
        tree = ast.parse(path.read_bytes())
        tree.body = [n for n in tree.body if not ast.unparse(n).startswith("if TYPE_CHECKING")]
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "pgtutor":
                used = node.module.split(".")[1:2] or [alias.name for alias in node.names]
                for name in set(used) & set(depth) - {own}:
                    assert depth[name] > depth[own], f"{path} imports {name}"


def test_the_core_loads_nothing_of_the_rest():
    imports = "; ".join(f"import pgtutor.{name}" for name in CORE)
    code = f"import sys; {imports}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {name.split(".")[1] for name in loaded if name.startswith("pgtutor.")} == set(CORE)


def test_the_example_of_the_core_in_the_docs(capsys):
    page = (resources.ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    exec(re.search(r"(?s)```python\n(.*?)```", page)[1], {})
    assert capsys.readouterr().out.endswith("['orla', 'sank', '.']\n")


def test_every_setting_is_documented():
    manual = (resources.ROOT / "docs" / "settings.md").read_text(encoding="utf-8")
    assert [key for key in Config().settings() if f"`{key}`" not in manual] == []


def test_links_in_the_docs_lead_somewhere():
    root = resources.ROOT
    for page in [root / "README.md", *root.glob("docs/*.md"), *root.glob("data/**/*.md")]:
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / link).exists(), f"{page}: {link}"


def test_the_benchmarks_slow_loop_is_the_same_model():
    model, batch = small_model(PLAIN, heads=2), ragged_batch()
    torch.testing.assert_close(
        step_by_step_loss(model, batch), compute_loss(model, batch, TrainingConfig())["nll"]
    )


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
    (tmp_path / "pyproject.toml").write_text("")
    calls = []
    monkeypatch.setattr(start, "ROOT", tmp_path)
    monkeypatch.setattr(start, "VENV", tmp_path)
    monkeypatch.setattr(start.platform, "system", lambda: "Linux")
    monkeypatch.setattr(start.shutil, "which", lambda _: None)
    monkeypatch.setattr(start, "pip_install", lambda *a, **_: calls.append(a[0]) or a[0] == "-r")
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
